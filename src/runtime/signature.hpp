#pragma once

#include "polyloom/executor.hpp"

namespace polyloom::runtime {

/// What the sizes and addresses of a call let the generated code assume.
struct Needs {
  CallPromises promises = {.small_arrays = true, .aligned_arrays = true, .disjoint_arrays = true};
  bool wide_indices = false;  ///< A loop variable or size may not fit 32 bits.
  friend bool operator==(const Needs&, const Needs&) = default;
};

/// What an argument adds to its declaration.
struct Choice {
  DType type = {};
  bool has_offset = false;       ///< It starts inside an OpenCL buffer, which takes no arithmetic.
  bool includes_offset = false;  ///< It starts its buffer, so its declared offset lies inside it.
  bool shows_extents = false;    ///< Of axes that were declared without one.
  bool is_weak = false;
  bool is_non_negative = false;
  bool is_short = false;
  friend bool operator==(const Choice&, const Choice&) = default;
};

/// The arguments of a kernel as its callers see them.
class Signature {
 public:
  explicit Signature(const Kernel& kernel);

  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] std::optional<size_t> find(Name name) const;

  /// The size that stands for the number of elements of an array without a shape; else empty.
  [[nodiscard]] Name count_of(Name array) const;

  /// Throws if an argument is a number for an array, or the reverse, or a missing input.
  void check_kinds(std::span<const CallArgument> arguments) const;
  [[nodiscard]] Choice choice(size_t slot, const CallArgument& argument,
                              Target::Language language) const;
  [[nodiscard]] Choice choice(size_t slot, const Scalar& scalar) const;
  /// `kernel` with the choices, one per slot, entered in its arguments.
  [[nodiscard]] Kernel specialize(Kernel kernel, const std::vector<Choice>& choices,
                                  bool wide_indices) const;

 private:
  void add_slots(const Variable& variable, Slot slot);

  std::vector<Slot> slots_;
  NameMap<size_t> positions_;
  NameMap<Name> counts_;
  NameSet shiftable_;
  NameSet open_;  ///< The arrays that have an axis without an extent.
};

[[noreturn]] void throw_missing(Name argument, const std::string& why = {});
[[noreturn]] void throw_read_only(Name argument);

}  // namespace polyloom::runtime
