#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "polyloom/code.hpp"
#include "polyloom/device.hpp"

namespace polyloom {

/// A number passed by value. It is converted to the argument's type if that can hold it.
struct Scalar {
  DType type = int64;
  int64_t integer = 0;  ///< For bool and integer types; the bits of a uint64.
  double real = 0;
  double imaginary = 0;
  bool is_weak = false;  ///< A Python number, whose type is only a kind.

  Scalar() = default;
  template <class T>
  requires std::is_arithmetic_v<T> Scalar(T value) : type(dtype_of<T>()) {
    if constexpr (std::is_integral_v<T>) {
      integer = static_cast<int64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
    } else {
      real = value;
    }
  }
};

/// Nothing, a number or an array. A host array without axes can stand for a value of any type.
using CallArgument = std::variant<std::monostate, Scalar, ArrayView>;
using NamedArguments = std::vector<std::pair<Name, CallArgument>>;

/// One argument of a call.
struct Slot {
  Name name;
  /// The kernel's argument. An array `a` with separate axes has the slots `a_s0`, `a_s1`, ...
  Name variable;
  Dims part = {};         ///< Its index on the separate axes,
  Dims part_counts = {};  ///< and their extents.
  DType type = {};        ///< Unknown if the call decides.
  Variable::Role role = Variable::Role::Array;
  bool is_input = true;  ///< An array that the caller must supply.
  bool is_output = false;
  bool is_written = false;
  bool is_size = false;  ///< A value that domains, shapes, strides or offsets name.
};

/// Supplies the memory that a call needs. It must start on a multiple of 16 bytes.
class Allocator {
 public:
  virtual ~Allocator() = default;
  /// `layout`, with `data` at `bytes` bytes of new memory on the host or the call's device.
  [[nodiscard]] virtual ArrayView output(size_t slot, const ArrayView& layout, int64_t bytes) = 0;
  /// Device memory for a global temporary. Without it, the executor allocates and frees its own.
  [[nodiscard]] virtual std::optional<ArrayView> temporary(int64_t /*bytes*/) {
    return std::nullopt;
  }
};

/// For calls that are given all of their outputs.
class NoAllocator final : public Allocator {
 public:
  [[nodiscard]] ArrayView output(size_t /*slot*/, const ArrayView& /*layout*/,
                                 int64_t /*bytes*/) override {
    throw Error(ErrorKind::ArgumentValue, "an output is missing, and this call allocates none");
  }
};

/// On OpenCL, `get()` is the `cl_event` that marks the end of a call. Null elsewhere.
using Event = std::shared_ptr<void>;

/// Runs a kernel:
///
///     const Executor multiply(kernel);
///     const Array c = multiply({{"a", view_of(a, {n, n})}, {"b", view_of(b, {n, n})}}).at("c");
///
/// Types and sizes come from the arguments. Code is generated and compiled once for each
/// combination of types, device and `CallPromises`. Every check comes before any output is touched.
/// Host arrays are copied to and from a device, and the call waits for that; otherwise a call on a
/// device returns once the work is queued. Several threads may call one executor at once.
class Executor {
 public:
  explicit Executor(Program program, Name entrypoint = {});

  /// Returns the outputs by name. Missing ones are allocated: on the device if an argument is
  /// there, else on the host.
  NameMap<Array> operator()(const NamedArguments& arguments, const Device& device = {}) const;

  /// The quickest way to call: one argument per slot, and on the CPU no allocation once it is warm.
  /// `wait_for` holds `cl_event`s.
  Event run(std::span<const CallArgument> arguments, const Device& device, Allocator& allocator,
            std::span<void* const> wait_for = {}) const;

  /// What each slot would be in a call: the values of the sizes, and arrays without data. Arrays
  /// given here only suggest types and sizes, and any may be missing.
  [[nodiscard]] std::vector<CallArgument> describe(const NamedArguments& arguments,
                                                   const Device& device = {}) const;

  [[nodiscard]] const Program& program() const;
  [[nodiscard]] const Kernel& kernel() const;
  [[nodiscard]] const std::vector<Slot>& slots() const;
  [[nodiscard]] std::optional<size_t> find_slot(Name name) const;
  /// Throws an error with a suggestion if there is no such slot.
  [[nodiscard]] size_t slot_of(Name name) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace polyloom
