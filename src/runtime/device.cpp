#include "polyloom/device.hpp"

#include <charconv>

#include "runtime/backend.hpp"
#include "runtime/memory.hpp"
#include "runtime/opencl_api.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

int parse_ordinal(std::string_view choice) {
  int ordinal = 0;
  const char* end = choice.data() + choice.size();
  const std::from_chars_result result = std::from_chars(choice.data(), end, ordinal);
  if (!choice.empty() && (result.ec != std::errc() || result.ptr != end)) {
    throw Error(ErrorKind::ArgumentValue,
                fmt::format("a CUDA device is chosen by its number, not by '{}'", choice));
  }
  return ordinal;
}

}  // namespace

Device Device::cpu() {
  static const Device device(runtime::make_cpu_backend(Target::Language::C));
  return device;
}

Device Device::opencl(std::string_view choice) {
  return opencl_queue(runtime::cl::shared_queue(choice));
}

Device Device::opencl_queue(void* queue) { return Device(runtime::make_opencl_backend(queue)); }

Device Device::cuda(int ordinal, void* stream) {
  return Device(runtime::make_cuda_backend(ordinal, stream));
}

Device Device::open(Target::Language language, std::string_view choice) {
  if (language == Target::Language::OpenCL) return opencl(choice);
  if (language == Target::Language::Cuda) return cuda(parse_ordinal(choice));
  if (language == Target::Language::Hip || language == Target::Language::Sycl) {
    throw Error(
        ErrorKind::Unsupported,
        fmt::format("code for the target '{}' can be generated, but not run", to_string(language)),
        {.fix = "build its launcher into a program, or run the kernel on the target 'c'"});
  }
  const bool is_ispc = language == Target::Language::Ispc;
  if (!choice.empty()) {
    throw Error(ErrorKind::ArgumentValue,
                fmt::format("the target '{}' runs on this CPU, not on the device '{}'",
                            is_ispc ? "ispc" : "c", choice),
                {.fix = "choose the target 'opencl' or 'cuda'"});
  }
  return is_ispc ? Device(runtime::make_cpu_backend(language)) : cpu();
}

runtime::Backend& Device::backend() const { return backend_ ? *backend_ : *cpu().backend_; }
Target::Language Device::language() const { return backend().language(); }
std::string Device::name() const { return backend().name(); }
void Device::finish() const { backend().finish(); }

Array Device::allocate(const ArrayView& layout) const {
  Array array = {runtime::at_start(layout)};
  array.memory = backend().memory();
  array.device = backend().ordinal();
  array.owner = backend().allocate(runtime::buffer_size(array));
  array.data = array.owner.get();
  return array;
}

Array Device::upload(const ArrayView& host_array) const {
  if (host_array.memory != Memory::Host) {
    throw Error(ErrorKind::ArgumentType, "the array to upload is not on the host");
  }
  Array array = allocate(host_array);
  runtime::Order order;
  if (array.size() != 0) backend().copy(array, host_array, order);
  return array;
}

Array Device::download(const ArrayView& array) const {
  Array host_array = Array::zeros_like(array);
  if (array.size() == 0) return host_array;
  if (array.memory == Memory::Host) return cpu().upload(array);
  static_cast<void>(backend().locate("array", array));
  finish();
  runtime::Order order;
  backend().copy(host_array, array, order);
  return host_array;
}

}  // namespace polyloom
