#pragma once

#include <optional>
#include <vector>

#include "analysis/types_ranges.hpp"
#include "polyloom/expr.hpp"

namespace polyloom {

/// Holds any value of any integer type, and what folding a few of them gives.
using WideInteger = __int128;

/// An annotated expression, with what promotion needs to know about it.
struct Typed {
  Expr expr = {};
  DType type = {};  ///< If weak, the type that it has when it stands alone.
  /// Like a number of Python, it adopts the precision of whatever it is combined with.
  bool weak = false;
  WideInteger low = 0;  ///< A weak integer's values lie between these.
  WideInteger high = 0;
  /// An integer made of inames, value arguments and literals. Python would not let it wrap around.
  bool is_size = false;
  ValueRange range = {};  ///< Of such an integer, unless it is a literal.

  [[nodiscard]] bool is_known() const { return type.is_known(); }
  [[nodiscard]] bool is_weak_integer() const { return weak && type.is_integer(); }
  [[nodiscard]] bool is_weak_constant() const {
    return weak && (expr.is(ExprKind::Integer) || expr.is(ExprKind::Real));
  }
  [[nodiscard]] double as_real() const {
    return type.is_integer() ? static_cast<double>(low) : expr->real;
  }
};

[[nodiscard]] inline Typed strong(Expr expr) {
  DType type = expr->type;
  return {std::move(expr), std::move(type)};
}
[[nodiscard]] Typed weak_integer(WideInteger value);
[[nodiscard]] Typed weak_real(double value);
[[nodiscard]] Typed typed_literal(const Expr& literal);
/// Nothing is known about the value of `expr` but that it is weak.
[[nodiscard]] Typed weak_value(Expr expr);

[[nodiscard]] WideInteger lowest_value(const DType& integer);
[[nodiscard]] WideInteger highest_value(const DType& integer);
/// The value of an `Integer` literal, which depends on its type.
[[nodiscard]] WideInteger integer_value(const Expr& literal);
/// Whether a weak integer's values all belong to an integer type.
[[nodiscard]] bool fits(const Typed& weak, const DType& integer);

/// The type of an operation on both, with no expression. Unknown if they cannot be combined.
/// A weak integer that the other's type cannot hold counts with its own type.
[[nodiscard]] Typed combine(const Typed& a, const Typed& b);

[[nodiscard]] inline bool is_size_or_literal(const Typed& value) {
  return value.is_size || (value.expr.is(ExprKind::Integer) && value.type.is_integer());
}

/// Of an integer or a truth value.
[[nodiscard]] ValueRange range_of(const Typed& value);

/// Marks an integer `is_size`. Only int32 is computed again in 64 bits; other types wrap around.
[[nodiscard]] Typed as_size(Typed value, const ValueRange& range);

/// Whether it is an `is_size` value of 32 bits, which may be too few.
[[nodiscard]] bool may_overflow(const Typed& value);

/// `value` as a number or vector of `type`. Literals are converted at once.
[[nodiscard]] Expr convert(const Typed& value, const DType& type);

/// What Python gives for an operator on one or two weak constants, if that is a number.
[[nodiscard]] std::optional<Typed> fold_constants(ExprKind kind, const Typed& a,
                                                  const Typed& b = {});

/// The type of the parts of a complex type; any other type as it is.
[[nodiscard]] DType real_part_type(const DType& type);

}  // namespace polyloom
