#pragma once

#include <map>

#include "polyloom/gemm.hpp"
#include "polyloom/kernel.hpp"

namespace polyloom::gemm {

/// One way to carry out an operation: a kernel of one launch, made with a `Builder`.
///
/// A call takes the first plan that applies, for as many elements as it can, and then chooses again
/// for the rest. A plan applies if
///  - each argument with an `alignment` has it, with its offset,
///  - the call has no flags, or the kernel has the argument `flags`, and
///  - at least `least_batch` and `batch_multiple` elements are left.
///
/// A launch covers so few elements that 32-bit indices do.
struct Plan {
  Name name;  ///< Such as "portable". It ends the name of the kernel.
  Kernel kernel;
  int64_t batch_multiple = 1;  ///< `batch` is always a multiple of this.
  int64_t least_batch = 1;
  int64_t threads_per_product = 1;
  int64_t products_per_group = 1;

  [[nodiscard]] bool always_applies() const;
};

/// Choices that a model makes unless they are given, by name. For benchmarks and tests.
class Settings {
 public:
  Settings() = default;
  explicit Settings(std::map<std::string, int64_t> given)
      : unread_(given), given_(std::move(given)) {}

  [[nodiscard]] int64_t get(const std::string& name, int64_t modelled);
  /// Throws if one was given that no plan asked for.
  void check_all_read() const;

 private:
  std::map<std::string, int64_t> unread_;
  std::map<std::string, int64_t> given_;
};

/// What to plan for. The operation is checked and its result is dense and not transposed. Its
/// matrices are called A, B, C, ... and its coefficients alpha, alpha1, ... and beta, so a plan may
/// use any other lower-case name but `batch`, `flags`, `has_flags` and `multiprocessors`.
/// Tests run a GPU's plans on other devices, so a plan goes by the machine's numbers and not by its
/// language.
struct Problem {
  Operation operation;
  Machine machine;
  Name name;  ///< Of the launcher.
};

/// The problem of a checked operation. Its arguments are renamed in their order.
[[nodiscard]] Problem problem_of(const Operation& operation, const Machine& machine, Name name);
/// What `problem_of` calls the matrix or coefficient `argument`.
[[nodiscard]] Name planned_name(const Operation& operation, Name argument);

/// The plans to try, best first. The last one always applies.
[[nodiscard]] std::vector<Plan> choose_plans(const Problem& problem, Settings& settings);

/// A thread for each row of the result. It takes any single product and applies to any call.
[[nodiscard]] Plan portable_plan(const Problem& problem);

/// A copy-scale-add, entry by entry. It applies to any call.
[[nodiscard]] Plan copy_plan(const Problem& problem);

/// Whether kernels have an argument for the matrix: not if it is known or has no entries.
[[nodiscard]] inline bool is_in_memory(const Matrix& matrix) {
  return !matrix.has_values() && matrix.volume() > 0;
}

/// Whether kernels get a call's offset as an argument. Otherwise it is added to the pointer.
[[nodiscard]] inline bool takes_offset(const Matrix& matrix, const Machine& machine) {
  return matrix.addressing == Addressing::PointerBased ||
         machine.language == Target::Language::OpenCL;
}
[[nodiscard]] inline Name offset_of(Name array) { return array.str() + "_offset"; }

[[nodiscard]] constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
[[nodiscard]] constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace polyloom::gemm
