#pragma once

#include <vector>

#include "analysis/iteration.hpp"
#include "polyloom/schedule.hpp"

namespace polyloom {

/// Launches and loops, outermost first. No value passes between their iterations, or outside them.
using Lifetime = std::vector<const ScheduleNode*>;

/// The temporary's own name, or that of the storage that it shares.
[[nodiscard]] inline Name storage_name(const Variable& temporary) {
  return temporary.base_storage.empty() ? temporary.name : temporary.base_storage;
}

/// The lifetime of each temporary's storage that `nodes` use.
[[nodiscard]] NameMap<Lifetime> find_lifetimes(const Kernel& kernel, const IterationSpaces& spaces,
                                               const std::vector<ScheduleNode>& nodes);

}  // namespace polyloom
