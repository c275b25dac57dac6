#pragma once

#include <string>
#include <vector>

#include "polyloom/transform/rename_inames.hpp"

namespace polyloom {

/// The kernel at position `to` uses what the one at `from` wrote to `variable`.
struct DataFlow {
  Name variable;
  size_t from = 0;
  size_t to = 0;
};

struct FuseOptions {
  std::vector<std::string> suffixes = {};  ///< One per kernel, for temporaries whose names clash.
  std::vector<DataFlow> data_flow = {};
};

/// One kernel, `a_and_b`, that does the work of all. Arguments of the same name are one argument,
/// and loops of the same name one loop. Temporaries, rules and statements are renamed apart.
///
/// Beside `data_flow`, a reader waits for the only writer of an argument if that is in an earlier
/// kernel. Refuses if shared arguments or loops differ. A shared loop in which a consumer would
/// overtake its producer is refused when code is generated.
[[nodiscard]] Kernel fuse_kernels(const std::vector<Kernel>& kernels,
                                  const FuseOptions& options = {});

/// Fuses the entrypoints, and keeps the callees.
[[nodiscard]] Program fuse_kernels(const std::vector<Program>& programs,
                                   const FuseOptions& options = {});

/// Parts `candidates` into batches that `rename_inames_in_batch` can fuse without breaking a
/// dependence, named `prefix`, `prefix_0`, ... Each loop joins the earliest batch that it may.
/// Loops of a batch have the same bounds and tag, and the same loops around them.
/// Refuses candidates that nest in each other.
[[nodiscard]] InameBatches get_kennedy_unweighted_fusion_candidates(
    const Kernel& kernel, const NameSet& candidates, const std::string& prefix = "ifused");

}  // namespace polyloom
