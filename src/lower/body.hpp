#pragma once

#include <vector>

#include "analysis/sizes.hpp"
#include "lower/copy_waits.hpp"
#include "lower/nest.hpp"
#include "lower/storage.hpp"

namespace polyloom {

/// What is decided about a launch before its code is written.
struct LaunchPlan {
  const ScheduleNode& launch;
  const Grid& grid;
  const NameMap<Lifetime>& lifetimes;
  const StoragePlan& storage;
  const CopyProtocol& copies;
  NameSet host_inames;
  const NameMap<SizeLimits>& size_limits;
  DType loop_type;
  Expr is_worth_threads;  ///< Null if it is not known.
  bool has_uneven_groups = false;
};

/// The body of a launch's function: `nests` unrolled, vectorized and with flat, typed accesses.
[[nodiscard]] Node build_body(const Kernel& kernel, const IterationSpaces& spaces,
                              const CallPromises& promises, const LaunchPlan& plan,
                              const std::vector<Nest>& nests);

}  // namespace polyloom
