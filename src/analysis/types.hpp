#pragma once

#include <vector>

#include "analysis/types_ranges.hpp"
#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives each untyped temporary and written argument the promotion of what is stored in it, as far
/// as the known types and functions decide. Untyped size parameters become `index_type`,
/// which gets 64 bits if the constant bounds of a loop need them.
[[nodiscard]] Kernel infer_types(Kernel kernel);

/// The same when no call can give more types: what is computed only from itself and literals gets
/// their type, and anything else that is still untyped is an error.
[[nodiscard]] Kernel complete_types(Kernel kernel);

/// Throws an error that names the variables still without a type, and how to give them one.
void require_types(const Kernel& kernel);

/// The type that NumPy gives to arithmetic on both, except that int32 with float32 is float32.
/// Unknown if there is none.
[[nodiscard]] DType promote(const DType& a, const DType& b);

/// As the `integer` of a `Sum` that is an offset, says that it is annotated already.
inline constexpr int64_t annotated_offset = 1;

/// As the `integer` of a `Cast`, says that lowering made it, so that it is not meant to cut a
/// value.
inline constexpr int64_t value_keeping_cast = 1;
[[nodiscard]] Expr cast_of_index(const DType& type, Expr index);

/// Whether `reduction` is a `min`, `max`, `argmin` or `argmax`.
[[nodiscard]] bool picks_a_term(const Expr& reduction);

/// The types of expressions in a kernel, which must outlive the scope.
class TypeScope {
 public:
  struct Declared {
    DType type;
    ValueRange range;
  };

  explicit TypeScope(const Kernel& kernel) : kernel_(kernel) {}

  /// Adds a name that the kernel does not know, or overrides the type of one that it does.
  void declare(Name name, const DType& type, const ValueRange& range = {}) {
    declared_[name] = {type, range};
  }

  /// Of a loop bound.
  [[nodiscard]] ValueRange range_of(const Expr& bound) const;

  /// Unknown if it depends on an untyped variable, or on an unknown name or function. Weak
  /// literals alone give int32 or float64.
  [[nodiscard]] DType type_of(const Expr& expr) const;
  /// For each result, its range if it is a formula of sizes of type int32.
  [[nodiscard]] std::vector<std::optional<ValueRange>> size_ranges(const Expr& expr) const;
  /// One type per result of a call or reduction; a single unknown one if `type_of` is unknown.
  [[nodiscard]] std::vector<DType> result_types(const Expr& expr) const;

  /// `expr` with a type on every node and a `Cast` for every conversion, so that the operands of
  /// an operator have the type that it computes in. An access that already has a type keeps it.
  /// If `destination` is known, the result is converted to it last.
  ///
  /// Arithmetic on weak literals is folded, float16 is computed in float32, and the calls and
  /// members that spell an operator or a lane become one. Offsets of `Linear` are signed and have
  /// 32 bits or more, as do the terms of their sums and products: put a `Cast` around an index
  /// whose own arithmetic may wrap.
  [[nodiscard]] Expr annotate(const Expr& expr, const DType& destination = {}) const;
  /// The same for the offset of a `Linear`.
  [[nodiscard]] Expr annotate_offset(const Expr& offset) const;

  /// The same for a bound or guard, which means its mathematical value: each unsigned or narrow
  /// variable is first widened to a signed type.
  [[nodiscard]] Expr annotate_bound(const Expr& expr, const DType& destination = {}) const;

 private:
  const Kernel& kernel_;
  NameMap<Declared> declared_;
};

/// Whether the target computes `annotated`, some of whose accesses are vectors of `lanes` lanes,
/// as vectors. If not, or if that would read memory that a condition guards, go lane by lane.
[[nodiscard]] bool has_vector_form(const Expr& annotated, int64_t lanes, const Target& target);

}  // namespace polyloom
