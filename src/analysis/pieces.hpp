#pragma once

#include "ir/affine_expr.hpp"

namespace polyloom {

/// The cases in which `variable` has the value of `expr`, if that is affine in each of a few, as
/// `abs(i - 1)`, `clamp(i, 0, n)` and `i - 1 if i > 0 else n` are. None otherwise.
[[nodiscard]] Set piecewise_values(const Expr& expr, Name variable, const NameFilter& admits);

}  // namespace polyloom
