#pragma once

#include <functional>
#include <optional>

#include "polyloom/affine.hpp"
#include "polyloom/expr.hpp"

namespace polyloom {

/// Says which variables are integers that an affine expression may name. Empty admits all.
using NameFilter = std::function<bool(Name)>;

/// Nothing unless `expr` is built from integers, admitted variables, sums, and products, floor
/// divisions and remainders with a constant.
[[nodiscard]] std::optional<Affine> to_affine(const Expr& expr, const NameFilter& admits = {});

/// The points at which `condition` holds, if it is a logical combination of affine comparisons.
[[nodiscard]] std::optional<Set> to_set(const Expr& condition, const NameFilter& admits = {});

/// As a person would write it: positive terms first, `%` where a floor spells one.
[[nodiscard]] Expr to_expr(const Affine& value);
[[nodiscard]] Expr to_expr(const Constraint& constraint);
[[nodiscard]] Expr to_expr(const Conjunction& constraints);
[[nodiscard]] Expr to_expr(const Set& set);

/// Collects like terms in each affine part of an integer expression.
[[nodiscard]] Expr simplify_index(const Expr& expr, const NameFilter& admits = {});

}  // namespace polyloom
