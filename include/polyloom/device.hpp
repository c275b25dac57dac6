#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "polyloom/array.hpp"
#include "polyloom/target.hpp"

namespace polyloom {

namespace runtime {
class Backend;
}

/// Where kernels run: this CPU, an OpenCL queue, or a stream of a CUDA device. Copies are cheap.
///
/// Drivers are loaded on first use; a missing one is an `Error` of kind `Toolchain`.
class Device {
 public:
  /// No choice: each call picks a device from the kernel's target and the arrays.
  Device() = default;

  [[nodiscard]] static Device cpu();
  /// `choice` is "PLATFORM:DEVICE" in numbers, or part of a name. By default the first GPU, or else
  /// the first device. The same device gives the same context and queue.
  [[nodiscard]] static Device opencl(std::string_view choice = {});
  /// The caller's `cl_command_queue`, which is retained.
  [[nodiscard]] static Device opencl_queue(void* queue);
  /// The device's primary context, which the CUDA runtime uses too, and the caller's `CUstream`.
  [[nodiscard]] static Device cuda(int ordinal = 0, void* stream = nullptr);
  /// One of the above. For CUDA, `choice` is the ordinal.
  [[nodiscard]] static Device open(Target::Language language, std::string_view choice = {});

  explicit operator bool() const { return backend_ != nullptr; }
  [[nodiscard]] Target::Language language() const;
  [[nodiscard]] std::string name() const;

  /// Uninitialized memory on this device, with the type, shape and strides of `layout`.
  [[nodiscard]] Array allocate(const ArrayView& layout) const;
  /// These two keep the strides, and wait until the copy is done.
  [[nodiscard]] Array upload(const ArrayView& host_array) const;
  [[nodiscard]] Array download(const ArrayView& array) const;
  /// Waits for everything that has been started on the queue or stream.
  void finish() const;

  [[nodiscard]] runtime::Backend& backend() const;

 private:
  explicit Device(std::shared_ptr<runtime::Backend> backend) : backend_(std::move(backend)) {}

  std::shared_ptr<runtime::Backend> backend_;
};

/// Takes OpenCL's functions from this shared library, or from those that it links, instead of the
/// system's loader. It has no effect once OpenCL is in use.
void prefer_opencl_library(const std::string& path);

}  // namespace polyloom
