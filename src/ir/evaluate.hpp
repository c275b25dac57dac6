#pragma once

#include <optional>

#include "polyloom/expr.hpp"

namespace polyloom {

/// A binary operator on integers; nothing if it is not one, divides by zero or overflows.
[[nodiscard]] std::optional<int64_t> apply_operator(ExprKind kind, int64_t a, int64_t b);

/// The value of an integer or logical expression; nothing if it needs a name that is not in
/// `values`, is of another type, divides by zero or overflows.
[[nodiscard]] std::optional<int64_t> evaluate(const Expr& expr,
                                              const NameMap<int64_t>& values = {});

}  // namespace polyloom
