#pragma once

#include <memory_resource>

#include "call_tensors.hpp"

namespace polyloom::python {

/// An executor, and what its calls from Python remember. The GIL guards it.
struct CallSite {
  CallSite(Executor for_kernel, nb::object queue);

  Executor executor;
  nb::object default_queue;
  /// The slot of each keyword. The name of an array with separate axes gives `~first_slot`.
  nb::dict slots;

  struct Output {
    nb::object name;
    size_t slot = 0;
  };
  std::vector<Output> outputs;
  std::vector<std::pair<DType, nb::object>> dtypes;  ///< Of each slot's latest allocation.

  nb::object queue;  ///< The latest, for which `queue_device` stands.
  Device queue_device;
};

/// One call with loopy's convention: `(event, outputs) = executor(queue, **arguments)`.
class PythonCall final : private Allocator {
 public:
  explicit PythonCall(CallSite& site);

  void take_queue(nb::handle queue);
  void take_keyword(nb::handle name, nb::handle value);
  [[nodiscard]] nb::object run();

 private:
  enum class Origin : uint8_t { None, Host, OpenCL, Image, Tensor };
  struct Held {
    nb::object object;
    Origin origin = Origin::None;
  };

  void take_option(nb::handle name, nb::handle value);
  void take_parts(size_t first_slot, nb::handle parts);
  void take_argument(size_t slot, nb::handle value);
  [[nodiscard]] bool view_argument(size_t slot);
  [[nodiscard]] bool has(Origin origin) const {
    return (origins_ >> static_cast<unsigned>(origin) & 1U) != 0;
  }
  [[nodiscard]] Device choose_device();
  [[nodiscard]] Origin output_origin() const;

  ArrayView output(size_t slot, const ArrayView& layout, int64_t bytes) override;
  std::optional<ArrayView> temporary(int64_t bytes) override;

  [[nodiscard]] nb::object publish(const Event& event);
  [[nodiscard]] nb::object result_of(size_t slot) const;

  CallSite& site_;
  const std::vector<Slot>& slots_;
  alignas(16) std::byte stack_[4096];
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::vector<CallArgument> arguments_;
  std::pmr::vector<Held> held_;
  unsigned origins_ = 0;  ///< A bit for each kind of array that was passed.

  nb::object queue_;
  nb::handle allocator_;
  std::optional<bool> out_host_;
  std::pmr::vector<nb::object> events_;
  Tensors tensors_;
  std::vector<nb::object> temporaries_;
};

}  // namespace polyloom::python
