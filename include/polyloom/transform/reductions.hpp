#pragma once

#include <optional>
#include <vector>

#include "polyloom/match.hpp"

namespace polyloom {

struct RealizeOptions {
  std::optional<NameSet> statements = {};  ///< Only those of these ids.
  bool force_scan = false;  ///< Each reduction must be a prefix sum, and runs as one.
  Name scan_sweep = {};     ///< The loop that a scan follows, if several could be.
  bool is_final = false;    ///< No transformation follows, so none needs the new loops' order.
};

/// Turns reductions into statements on accumulators.
///
///     y = sum(j, a[j])    ->    acc_j = 0
///                               for j
///                                 acc_j = acc_j + a[j]
///                               y = acc_j
///
/// Over a `l.N` iname the lanes meet in a tree, over a `g.N` iname in a second launch. Reductions
/// that share an iname share its loop where they can. Code generation does this by itself.
[[nodiscard]] Kernel realize_reduction(const Kernel& kernel, const RealizeOptions& options = {});

/// Makes the reduction over `inames` the inner or the outer one of two.
///
///     sum((i,j), e)    ->    sum(i, sum(j, e))    (j inward, or i outward)
[[nodiscard]] Kernel split_reduction_inward(const Kernel& kernel, const std::vector<Name>& inames,
                                            const Match& within = {});
[[nodiscard]] Kernel split_reduction_outward(const Kernel& kernel, const std::vector<Name>& inames,
                                             const Match& within = {});

/// Gives each reduction its own copy of those inames that it shares with another; of `inames` only,
/// if that is not empty. `simul_reduce` stays shared.
[[nodiscard]] Kernel make_reduction_inames_unique(const Kernel& kernel, const NameSet& inames = {},
                                                  const Match& within = {});

}  // namespace polyloom
