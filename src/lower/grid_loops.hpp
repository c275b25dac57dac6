#pragma once

#include "lower/grid.hpp"
#include "polyloom/schedule.hpp"

namespace polyloom {

/// The body of a launch for a target without a grid: each axis becomes a loop over its variable.
/// Lane loops end at each barrier, which leaves the barriers with nothing to do.
[[nodiscard]] std::vector<ScheduleNode> with_grid_loops(const Kernel& kernel,
                                                        const IterationSpaces& spaces,
                                                        const Grid& grid,
                                                        std::vector<ScheduleNode> body);

/// The statements under `nodes`, in order. Of barriers, only those that the user wrote.
[[nodiscard]] std::vector<const Statement*> statements_under(
    const Kernel& kernel, const std::vector<ScheduleNode>& nodes);

}  // namespace polyloom
