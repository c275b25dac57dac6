#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Leaves `loops` to the reductions in `users`, and moves all else in them to copies that run
/// first.
///
///     for j                          for j_0
///       <> t = x[j]           ->       <> t = x[j_0]
///       f[j] = 2*t                     f[j_0] = 2*t
///     y = sum(j, f[j])               y = sum(j, f[j])
///
/// Throws if the users read anything that is written in those loops, other than `stored`.
[[nodiscard]] Kernel run_producers_first(const Kernel& kernel, const NameSet& loops,
                                         const NameSet& users, const NameSet& stored);

}  // namespace polyloom
