#pragma once

#include <vector>

#include "analysis/iteration.hpp"
#include "polyloom/schedule.hpp"
#include "polyloom/verify.hpp"

namespace polyloom {

/// Throws if the schedule has a race, broken dependence or access out of bounds.
/// Returns what is left to check at each call, the assumptions included.
[[nodiscard]] std::vector<Requirement> check_schedule(const Schedule& schedule,
                                                      const IterationSpaces& spaces);
[[nodiscard]] inline std::vector<Requirement> check_schedule(const Schedule& schedule) {
  return check_schedule(schedule, IterationSpaces(schedule.kernel));
}

}  // namespace polyloom
