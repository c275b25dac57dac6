#pragma once

#include <optional>

#include "analysis/instances.hpp"

namespace polyloom {

/// The operator of `x = x op value`, if it is associative and commutative, `value` does not read
/// `x`, and `access` is one of the two `x`.
[[nodiscard]] std::optional<ExprKind> update_operator(const Kernel& kernel, const Access& access);

/// Whether both belong to updates with one operator, which may therefore run in either order.
[[nodiscard]] bool updates_commute(const Kernel& kernel, const Access& a, const Access& b);

/// The pairs in which two writes to one element may store different values.
[[nodiscard]] Set storing_different_values(const Kernel& kernel, const Elements& elements,
                                           const Instance& a, const Instance& b);

}  // namespace polyloom
