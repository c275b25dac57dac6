#pragma once

#include <vector>

#include "polyloom/code.hpp"
#include "polyloom/schedule.hpp"

namespace polyloom {

/// Throws if the schedule has a proved race, broken dependence or access out of bounds.
/// Returns what is left to check at each call, the assumptions included.
[[nodiscard]] std::vector<Requirement> check_schedule(const Schedule& schedule);

}  // namespace polyloom
