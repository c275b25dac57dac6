#pragma once

#include "runtime/memory.hpp"
#include "runtime/plan.hpp"

namespace polyloom::runtime {

/// The arguments of a call, matched with a plan.
class Binding {
 public:
  /// Solves the sizes, in place of those of any earlier call. It keeps both references.
  void match(const Plan& plan, std::span<const CallArgument> arguments);

  [[nodiscard]] const Plan& plan() const { return *plan_; }
  /// The integer in each cell that has one.
  [[nodiscard]] std::span<int64_t> values() { return values_; }
  [[nodiscard]] std::span<const int64_t> values() const { return values_; }
  /// Null if the caller left it out.
  [[nodiscard]] const ArrayView* given(const ArrayPlan& array) const {
    return std::get_if<ArrayView>(&arguments_[array.slot]);
  }

  /// Throws unless the types, shapes, strides, offsets and requirements are all met.
  void check() const;
  /// The array that the kernel expects, without data.
  [[nodiscard]] ArrayView layout(const ArrayPlan& array) const;
  [[nodiscard]] int64_t bytes_of(const TemporaryPlan& temporary) const;
  /// Sets `small_arrays` and `wide_indices`.
  void measure(Needs& needs) const;

 private:
  /// Where a cell's value came from: one of these, or the number of an array.
  static constexpr size_t unknown = SIZE_MAX;
  static constexpr size_t from_caller = SIZE_MAX - 1;
  static constexpr size_t by_default = SIZE_MAX - 2;

  void set(size_t cell, int64_t value, size_t origin);
  void take_integers();
  bool solve(const Equation& equation, bool even_if_doubtful);
  void choose_layout(const ArrayPlan& array);
  void require_known(const Formula& formula) const;

  /// For a requirement whose condition does not hold.
  void check_closely(const Requirement& requirement, const RequirementPlan& planned) const;
  void check_type(const ArrayPlan& array, const ArrayView& view) const;
  void check_shape(const ArrayPlan& array, const ArrayView& view) const;
  void check_strides(const ArrayPlan& array, const ArrayView& view) const;
  void check_offset(const ArrayPlan& array, const ArrayView& view) const;
  [[nodiscard]] int64_t stride_in_bytes(const ArrayPlan& array, const AxisPlan& axis) const;
  /// "n = 4 by the shape of 'a', m = 3"
  [[nodiscard]] std::string explain(const std::vector<const Formula*>& formulas) const;

  const Plan* plan_ = nullptr;
  std::span<const CallArgument> arguments_;
  std::vector<int64_t> values_;
  std::vector<size_t> origins_;
  size_t unknown_sizes_ = 0;
};

}  // namespace polyloom::runtime
