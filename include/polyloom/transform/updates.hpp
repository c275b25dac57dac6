#pragma once

#include <vector>

#include "polyloom/match.hpp"

namespace polyloom {

/// Takes the matching updates out of the loops `inames`, which become those of a reduction.
///
///     for k
///       c[i] = c[i] + a[i,k]    ->    c[i] = c[i] + sum(k, a[i,k])
///
/// Sums, differences, products, `min` and `max` qualify; rounding may change. Refuses if a term may
/// read what those loops update, or if another statement in them shares a variable with the update.
[[nodiscard]] Kernel update_to_reduction(const Kernel& kernel, const std::vector<Name>& inames,
                                         const Match& within = {});

}  // namespace polyloom
