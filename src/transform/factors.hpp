#pragma once

#include <algorithm>

#include "analysis/types.hpp"

namespace polyloom {

/// Whether any grouping of the factors of `product` computes in the same type.
[[nodiscard]] inline bool may_regroup_factors(const TypeScope& types, const Expr& product) {
  const DType type = types.type_of(product);
  const auto has_type = [&](const Expr& factor) {
    const bool is_weak =
        !factor->type.is_known() &&
        (factor.is(ExprKind::Integer) || (factor.is(ExprKind::Real) && type.is_float()));
    return is_weak || types.type_of(factor) == type;
  };
  return type.is_known() &&
         std::all_of(product->operands.begin(), product->operands.end(), has_type);
}

}  // namespace polyloom
