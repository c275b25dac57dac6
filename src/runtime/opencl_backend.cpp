#include <algorithm>
#include <mutex>

#include "ir/walk.hpp"
#include "runtime/backend.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/memory.hpp"
#include "runtime/opencl_api.hpp"
#include "support/text.hpp"

namespace polyloom::runtime::cl {
namespace {

using Owned = std::shared_ptr<void>;

constexpr std::string_view pocl = "Portable Computing Language";

std::string platform_of(Handle device) {
  return query_text(api().platform_info, query<Handle>(api().device_info, device, device_platform),
                    platform_name);
}

/// The time that PoCL's optimizer takes is cubic in the loads of one statement: minutes past this.
bool has_huge_statement(const Kernel& kernel) {
  constexpr size_t most_loads = 1000;
  return std::any_of(kernel.statements.begin(), kernel.statements.end(), [](const Statement& each) {
    size_t loads = 0;
    for_each_node(each.value,
                  [&](const Expr& node) { loads += node.is(ExprKind::Subscript) ? 1 : 0; });
    return loads > most_loads;
  });
}

Owned own(Handle handle, const Import<Status(Handle)>& release) {
  return {handle, [release](Handle owned) {
            if (owned != nullptr) release(owned);
          }};
}

/// The events that the next command of a call waits for.
class WaitList {
 public:
  explicit WaitList(const Order& order) : last_(order.last.get()), first_(order.first) {}

  [[nodiscard]] Count size() const {
    return last_ != nullptr ? 1 : static_cast<Count>(first_.size());
  }
  [[nodiscard]] const Handle* data() const {
    if (last_ != nullptr) return &last_;
    return first_.empty() ? nullptr : first_.data();
  }

 private:
  Handle last_;
  std::span<void* const> first_;
};

struct OpenCLModule final : Module {
  [[nodiscard]] const GridLimits* limits(size_t /*function*/) const override {
    return &grid_limits;
  }

  Owned program;
  std::vector<Owned> kernels;
  GridLimits grid_limits;
  std::mutex arguments_mutex;  ///< A `cl_kernel` holds its arguments until it is queued.
};

/// Builds programs for one device.
struct Builder {
  Handle context;
  Handle device;
  const GeneratedCode& code;
  std::vector<std::string> flags;

  [[nodiscard]] Status build(const Owned& program) const {
    return api().build_program(program.get(), 1, &device, join(flags, " ").c_str(), nullptr,
                               nullptr);
  }

  [[nodiscard]] Owned from_source() const {
    const char* text = code.device_code.c_str();
    Status status = 0;
    Owned program =
        own(api().program_from_source(context, 1, &text, nullptr, &status), api().release_program);
    check(status, "create a program");
    status = build(program);
    if (status == 0) return program;
    size_t size = 0;
    api().build_info(program.get(), device, program_build_log, 0, nullptr, &size);
    std::string log(size, '\0');
    api().build_info(program.get(), device, program_build_log, size, log.data(), nullptr);
    throw compile_error("OpenCL", code.kernel, fmt::format("{}\n(status {})", log.c_str(), status));
  }

  /// Null if the driver no longer takes it.
  [[nodiscard]] Owned from_binary(const std::string& binary) const {
    const char* bytes = binary.data();
    const size_t size = binary.size();
    Status status = 0;
    const Owned program =
        own(api().program_from_binary(context, 1, &device, &size, &bytes, nullptr, &status),
            api().release_program);
    return status == 0 && build(program) == 0 ? program : nullptr;
  }

  /// Empty if the context has several devices.
  [[nodiscard]] static std::string binary_of(const Owned& program) {
    if (query<Count>(api().program_info, program.get(), program_num_devices) != 1) return {};
    std::string binary(query<size_t>(api().program_info, program.get(), program_binary_sizes),
                       '\0');
    char* bytes = binary.data();
    check(api().program_info(program.get(), program_binaries, sizeof bytes, &bytes, nullptr),
          "read a binary");
    return binary;
  }

  [[nodiscard]] Owned program() const {
    const auto text = [&](uint32_t property) {
      return query_text(api().device_info, device, property);
    };
    const std::string platform = platform_of(device);
    // PoCL has a disk cache of its own, and asking it for a binary compiles each kernel twice.
    if (platform == pocl) return from_source();

    Owned built;
    const std::string toolchain = fmt::format("{}\n{}\n{}\n{}", platform, text(device_name),
                                              text(device_version), text(driver_version));
    const std::string binary = cached_build({toolchain, flags, code.device_code},
                                            [&] { return binary_of(built = from_source()); });
    if (!built) built = from_binary(binary);
    return built ? built : from_source();
  }
};

/// The last axis is the width, or holds the channels if there is a vector axis.
std::pair<ImageFormat, ImageDescription> describe_image(Name argument, const ArrayView& pixels) {
  const DType channel = pixels.type.element();
  const size_t rank = pixels.shape.size();
  const int lanes = pixels.type.lanes;
  if ((channel != float32 && channel != int32 && channel != uint32) || rank < 1 || rank > 3 ||
      lanes == 3 || lanes > 4) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("the array '{}' cannot become an image", argument),
                {.fix = "use 1 to 3 axes and 1, 2 or 4 channels of float32, int32 or uint32"});
  }
  ImageFormat format = {channels_r, channel_float};
  if (lanes > 1) format.channels = lanes == 2 ? channels_rg : channels_rgba;
  if (channel == int32) format.channel_type = channel_signed_int32;
  if (channel == uint32) format.channel_type = channel_unsigned_int32;
  ImageDescription description;
  description.type =
      std::array{mem_object_image1d, mem_object_image2d, mem_object_image3d}[rank - 1];
  for (size_t axis = 0; axis < rank; ++axis) {
    description.extents[axis] = static_cast<size_t>(pixels.shape[rank - 1 - axis]);
  }
  return {format, description};
}

class OpenCLBackend final : public Backend {
 public:
  OpenCLBackend(Handle queue, Handle context, Handle device)
      : Backend(Target::Language::OpenCL, Memory::OpenCL, {context, device}),
        context_(context),
        device_(device) {
    check(api().retain_queue(queue), "retain the queue");
    queue_ = own(queue, api().release_queue);
  }

  [[nodiscard]] std::string name() const override {
    return query_text(api().device_info, device_, device_name);
  }

  [[nodiscard]] std::string architecture() const override {
    const bool is_gpu = (property<Flags>(device_type) & device_type_gpu) != 0;
    return !is_gpu && platform_of(device_) == pocl ? "cpu" : "";
  }

  std::shared_ptr<Module> build(const GeneratedCode& code,
                                const std::vector<Name>& functions) override {
    Builder builder = {context_, device_, code, {"-w"}};
    if ((property<Flags>(device_single_fp_config) & fp_correctly_rounded_divide_sqrt) != 0) {
      builder.flags.emplace_back("-cl-fp32-correctly-rounded-divide-sqrt");
    }
    if ((property<Flags>(device_type) & device_type_gpu) == 0 && has_huge_statement(code.kernel)) {
      builder.flags.emplace_back("-cl-opt-disable");
    }
    if (code.device_code.find("#include <pyopencl-") != std::string::npos) {
      // Some drivers keep the quotes around a folder that has no space.
      const std::string folder = pyopencl_headers();
      const char* quote = folder.find(' ') == std::string::npos ? "" : "\"";
      builder.flags.push_back(fmt::format("-I {0}{1}{0}", quote, folder));
    }
    for (std::string& flag : user_flags(code.kernel)) builder.flags.push_back(std::move(flag));

    auto module = std::make_shared<OpenCLModule>();
    module->program = builder.program();
    module->grid_limits = grid_limits();
    for (const Name function : functions) {
      Status status = 0;
      module->kernels.push_back(
          own(api().create_kernel(module->program.get(), function.str().c_str(), &status),
              api().release_kernel));
      check(status, "create a kernel");
      check_local_memory(function, module->kernels.back().get());
    }
    return module;
  }

  void launch(Module& module, const Launch& launch, Order& order) override {
    auto& built = static_cast<OpenCLModule&>(module);
    Handle kernel = built.kernels[launch.function].get();
    std::array<size_t, 3> lanes = {};
    std::array<size_t, 3> total = {};
    for (size_t axis = 0; axis < 3; ++axis) {
      lanes[axis] = static_cast<size_t>(launch.grid.lanes[axis]);
      total[axis] = lanes[axis] * static_cast<size_t>(launch.grid.groups[axis]);
    }
    const WaitList waits(order);
    const std::lock_guard lock(built.arguments_mutex);
    for (Count i = 0; i < launch.values.size(); ++i) {
      const void* value = launch.values[i];
      check(launch.passing[i].is_shared_pointer
                ? api().set_shared_argument(kernel, i, *static_cast<const Handle*>(value))
                : api().set_argument(kernel, i, launch.passing[i].size, value),
            "pass an argument");
    }
    Handle event = nullptr;
    check(api().enqueue_kernel(queue_.get(), kernel, 3, nullptr, total.data(), lanes.data(),
                               waits.size(), waits.data(), &event),
          "launch the kernel");
    order.last = own(event, api().release_event);
  }

  std::shared_ptr<void> allocate(int64_t bytes) override {
    Status status = 0;
    Handle buffer =
        api().create_buffer(context_, mem_read_write, static_cast<size_t>(bytes), nullptr, &status);
    check(status, "allocate an array");
    return own(buffer, api().release_memory);
  }

  std::shared_ptr<void> make_image(Name argument, const ArrayView& host_array) override {
    const auto [format, description] = describe_image(argument, host_array);
    const Array pixels = Array::zeros(host_array.type, host_array.shape);
    copy_elements(pixels, host_array);
    Status status = 0;
    Handle image = api().create_image(context_, mem_read_only | mem_copy_host_ptr, &format,
                                      &description, pixels.data, &status);
    check(status, "create an image");
    return own(image, api().release_memory);
  }

  [[nodiscard]] Place locate(Name argument, const ArrayView& array) const override {
    if (array.memory == Memory::Cuda) reject_memory(argument, array);
    if (array.memory == Memory::OpenCLShared) {
      return {context_, reinterpret_cast<intptr_t>(array.data)};
    }
    if (query<Handle>(api().memory_info, array.data, mem_context) != context_) {
      throw Error(ErrorKind::ArgumentValue,
                  fmt::format("'{}' belongs to another OpenCL context than the queue", argument));
    }
    auto* parent = query<Handle>(api().memory_info, array.data, mem_associated_memobject);
    const bool is_read_only =
        (query<Flags>(api().memory_info, array.data, mem_flags) & mem_read_only) != 0;
    if (parent == nullptr) return {array.data, 0, is_read_only};
    return {parent, static_cast<int64_t>(query<size_t>(api().memory_info, array.data, mem_offset)),
            is_read_only};
  }

  void copy(const ArrayView& to, const ArrayView& from, Order& order) override {
    if (from.memory != Memory::Host && from.memory != Memory::OpenCL) {
      throw Error(ErrorKind::Unsupported,
                  "an image or an array in shared virtual memory cannot be copied for a call",
                  {.fix = "pass arrays that do not overlap, or use buffers"});
    }
    const ByteRange range = byte_range(from);
    const auto size = static_cast<size_t>(range.end - range.begin);
    const auto source = static_cast<size_t>(range.begin);
    const auto target = static_cast<size_t>(byte_range(to).begin);
    const WaitList waits(order);
    Handle event = nullptr;
    if (to.memory == Memory::Host) {
      check(api().enqueue_read(queue_.get(), from.data, 1, source, size,
                               static_cast<std::byte*>(to.data) + target, waits.size(),
                               waits.data(), nullptr),
            "copy an array from the device");
      return;
    }
    if (from.memory == Memory::Host) {
      check(api().enqueue_write(queue_.get(), to.data, 1, target, size, byte_at(from, range.begin),
                                waits.size(), waits.data(), &event),
            "copy an array to the device");
    } else {
      check(api().enqueue_copy(queue_.get(), from.data, to.data, source, target, size, waits.size(),
                               waits.data(), &event),
            "copy an array");
    }
    order.last = own(event, api().release_event);
  }

  void mark_end(Order& order) override {
    if (order.last) return;
    const WaitList waits(order);
    Handle event = nullptr;
    check(api().enqueue_marker(queue_.get(), waits.size(), waits.data(), &event), "queue a marker");
    order.last = own(event, api().release_event);
  }

  void finish() override { check(api().finish(queue_.get()), "finish its work"); }

 private:
  template <class T>
  [[nodiscard]] T property(uint32_t which) const {
    return query<T>(api().device_info, device_, which);
  }

  [[nodiscard]] GridLimits grid_limits() const {
    GridLimits limits = {static_cast<int64_t>(property<size_t>(device_max_work_group_size))};
    const auto lanes = property<std::array<size_t, 16>>(device_max_work_item_sizes);
    for (size_t axis = 0; axis < 3; ++axis) {
      limits.largest.lanes[axis] = static_cast<int64_t>(lanes[axis]);
      limits.largest.groups[axis] = INT64_MAX / limits.group_size;
    }
    return limits;
  }

  void check_local_memory(Name function, Handle kernel) const {
    uint64_t used = 0;
    check(api().group_info(kernel, device_, kernel_local_mem_size, sizeof used, &used, nullptr),
          "answer a query");
    const auto available = property<uint64_t>(device_local_mem_size);
    if (used <= available) return;
    throw Error(ErrorKind::Limit,
                fmt::format("kernel '{}' needs {} bytes of local memory, but {} has {}", function,
                            used, name(), available),
                {.fix = "use smaller tiles"});
  }

  Handle context_;
  Handle device_;
  Owned queue_;
};

}  // namespace
}  // namespace polyloom::runtime::cl

namespace polyloom::runtime {

std::shared_ptr<Backend> make_opencl_backend(void* queue) {
  return std::make_shared<cl::OpenCLBackend>(
      queue, cl::query<cl::Handle>(cl::api().queue_info, queue, cl::queue_context),
      cl::query<cl::Handle>(cl::api().queue_info, queue, cl::queue_device));
}

}  // namespace polyloom::runtime
