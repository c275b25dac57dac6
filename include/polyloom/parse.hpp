#pragma once

#include <string_view>

#include "polyloom/domain.hpp"
#include "polyloom/expr.hpp"

namespace polyloom {

[[nodiscard]] Expr parse_expr(std::string_view text);

/// A set in isl's syntax: "{[i,j]: 0 <= i < n and 0 <= j <= i}". Its key is left empty.
[[nodiscard]] Domain parse_domain(std::string_view text);

/// Constraints on parameters, bare ("n mod 16 = 0") or as a set ("[n] -> { : n > 0 }").
[[nodiscard]] Conjunction parse_constraints(std::string_view text);

}  // namespace polyloom
