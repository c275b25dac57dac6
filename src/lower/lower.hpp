#pragma once

#include "lower/loop_tree.hpp"
#include "polyloom/schedule.hpp"

namespace polyloom {

/// Structured code for a checked schedule, in the form that the kernel's target can run.
[[nodiscard]] LoopTree lower(const Schedule& schedule, const CallPromises& promises);

}  // namespace polyloom
