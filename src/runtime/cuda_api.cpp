#include "runtime/cuda_api.hpp"

#include "runtime/backend.hpp"
#include "runtime/disk_cache.hpp"
#include "support/text.hpp"

namespace polyloom::runtime::cuda {
namespace {

struct Nvrtc {
  Library library;

  Import<Status(int*, int*)> version{library, "nvrtcVersion"};
  Import<const char*(Status)> error_string{library, "nvrtcGetErrorString"};
  Import<Status(Handle*, const char*, const char*, int, const char* const*, const char* const*)>
      create{library, "nvrtcCreateProgram"};
  Import<Status(Handle*)> destroy{library, "nvrtcDestroyProgram"};
  Import<Status(Handle, int, const char* const*)> compile{library, "nvrtcCompileProgram"};
  Import<Status(Handle, size_t*)> log_size{library, "nvrtcGetProgramLogSize"};
  Import<Status(Handle, char*)> log{library, "nvrtcGetProgramLog"};
  Import<Status(Handle, size_t*)> cubin_size{library, "nvrtcGetCUBINSize"};
  Import<Status(Handle, char*)> cubin{library, "nvrtcGetCUBIN"};
};

std::string describe_status(const Api& driver, Status status) {
  const char* text = nullptr;
  driver.error_string(status, &text);
  return text == nullptr ? fmt::format("error {}", status) : text;
}

std::string run_nvrtc(const Nvrtc& nvrtc, const GeneratedCode& code,
                      const std::vector<std::string>& flags) {
  Handle program = nullptr;
  Status status =
      nvrtc.create(&program, code.device_code.c_str(), "kernel.cu", 0, nullptr, nullptr);
  if (status != 0) throw compile_error("NVRTC", code.kernel, nvrtc.error_string(status));
  const std::shared_ptr<void> owner(program, [&](Handle owned) { nvrtc.destroy(&owned); });
  const auto fetch = [&](const auto& get_size, const auto& get_bytes) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    if (size > 0) get_bytes(program, bytes.data());
    return bytes;
  };

  std::vector<const char*> words;
  words.reserve(flags.size());
  for (const std::string& flag : flags) words.push_back(flag.c_str());
  status = nvrtc.compile(program, static_cast<int>(words.size()), words.data());
  if (status == 0) return fetch(nvrtc.cubin_size, nvrtc.cubin);

  const std::string log =
      fmt::format("{}\n({})", fetch(nvrtc.log_size, nvrtc.log).c_str(), nvrtc.error_string(status));
  throw compile_error("NVRTC", code.kernel, log);
}

}  // namespace

const Api& api() {
  static const Api loaded = [] {
    const Api driver{Library({"libcuda.so.1"}, "the NVIDIA driver",
                             "install it, or use the target 'c' or 'opencl'")};
    if (const Status status = driver.init(0); status != 0) {
      throw Error(ErrorKind::Toolchain, "CUDA could not start: " + describe_status(driver, status));
    }
    return driver;
  }();
  return loaded;
}

void check(Status status, const char* action) {
  if (status == 0) return;
  const bool is_limit = status == error_out_of_memory || status == error_launch_out_of_resources;
  throw Error(is_limit ? ErrorKind::Limit : ErrorKind::Toolchain,
              fmt::format("CUDA could not {}: {}", action, describe_status(api(), status)));
}

std::string compile_cubin(const GeneratedCode& code, int architecture, int driver_major) {
  static const Nvrtc nvrtc{Library(
      {fmt::format("libnvrtc.so.{}", driver_major), fmt::format("libnvrtc.so.{}", driver_major - 1),
       "libnvrtc.so", "/usr/local/cuda/lib64/libnvrtc.so"},
      "NVRTC", "install the CUDA toolkit, or add its library folder to LD_LIBRARY_PATH")};
  int major = 0;
  int minor = 0;
  nvrtc.version(&major, &minor);
  std::vector<std::string> flags = {fmt::format("--gpu-architecture=sm_{}", architecture),
                                    "--std=c++17", "--device-as-default-execution-space"};
  for (std::string& flag : user_flags(code.kernel)) flags.push_back(std::move(flag));
  return cached_build({fmt::format("NVRTC {}.{}", major, minor), flags, code.device_code},
                      [&] { return run_nvrtc(nvrtc, code, flags); });
}

}  // namespace polyloom::runtime::cuda
