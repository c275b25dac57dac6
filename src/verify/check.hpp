#pragma once

#include <vector>

#include "polyloom/schedule.hpp"
#include "polyloom/verify.hpp"

namespace polyloom {

/// Throws if the schedule has a race, broken dependence or access out of bounds.
/// Returns what is left to check at each call, the assumptions included.
[[nodiscard]] std::vector<Requirement> check_schedule(const Schedule& schedule);

/// The same checks, with a verdict for each access.
[[nodiscard]] Verification verify_schedule(const Schedule& schedule);

}  // namespace polyloom
