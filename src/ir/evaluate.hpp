#pragma once

#include <optional>

#include "polyloom/expr.hpp"

namespace polyloom {

/// The value of an integer or logical expression; nothing if it needs a name that is not in
/// `values`, is of another type, divides by zero or overflows.
[[nodiscard]] std::optional<int64_t> evaluate(const Expr& expr,
                                              const NameMap<int64_t>& values = {});

}  // namespace polyloom
