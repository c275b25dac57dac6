#pragma once

#include <vector>

#include "lower/grid.hpp"
#include "lower/loop_tree.hpp"
#include "polyloom/schedule.hpp"

namespace polyloom {

/// How a launch keeps track of its asynchronous copies.
///
/// Each channel records at run time which of its stages are under way. A wait does nothing unless
/// its stage is, so it is right however the loops around the copies are cut, guarded or unrolled.
struct CopyProtocol {
  /// A call of one of the dialect's recipes: the addresses of `state`, and then `values`.
  struct Step {
    Name recipe;
    std::vector<Name> state = {};
    std::vector<Affine> values = {};
  };

  std::vector<Storage> state;
  NameMap<Step> steps;   ///< By the name of the barrier that stands for it in the schedule.
  NameMap<Step> copies;  ///< By statement. Its target, source and count come first.
};

/// Adds to `launch` the steps that start, and wait for, its asynchronous copies. Like barriers,
/// they are reached by all lanes of their scope. `spills` are the temporaries kept in global
/// memory.
[[nodiscard]] CopyProtocol place_waits(const Kernel& kernel, const IterationSpaces& spaces,
                                       const Grid& grid, const NameSet& spills,
                                       ScheduleNode& launch);

}  // namespace polyloom
