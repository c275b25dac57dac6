#pragma once

#include "polyloom/kernel.hpp"

/// Arithmetic wraps around in the type of its operands. So what a transformation computes with, or
/// puts in place of a variable, must be as wide as what it stands for.
namespace polyloom {

/// Whether `index` is arithmetic on inames, value arguments and integers alone. As a subscript that
/// has its mathematical value, so it may be regrouped and its literals need no types.
[[nodiscard]] bool is_exact_index(const Kernel& kernel, const Expr& index);

/// Whether `value` adopts the precision of what it is combined with, as a literal does.
[[nodiscard]] bool is_weak(const Kernel& kernel, const Expr& value);

/// Whether `value` is known to have `type`, whatever it is combined with.
[[nodiscard]] bool has_type(const Kernel& kernel, const Expr& value, const DType& type);

/// `value` converted to `type`. Where it can, an integer becomes a literal, which is affine.
[[nodiscard]] Expr cast_to(const DType& type, const Expr& value);

/// The integer `value` in a type that also holds the integer type `type`. Unlike a cast this works
/// before types are known, and hides nothing from the analysis of subscripts.
[[nodiscard]] Expr widened(const Kernel& kernel, const Expr& value, const DType& type);

/// The subscript `index`, in a form that offsets and strides can be applied to.
[[nodiscard]] Expr widened_index(const Kernel& kernel, const Expr& index);

/// `expr` with `values` in place of inames, bound ones too. Each has at least an iname's type,
/// except in an exact subscript, which is simplified instead.
[[nodiscard]] Expr substitute_inames(const Kernel& kernel, const Expr& expr,
                                     const NameMap<Expr>& values);

}  // namespace polyloom
