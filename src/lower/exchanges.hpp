#pragma once

#include "polyloom/schedule.hpp"

namespace polyloom {

/// Readies shuffles and matrix instructions for the target. Where it has none, each lane puts its
/// operands in local memory, and after a barrier reads those of the others.
[[nodiscard]] Schedule with_exchanges(Schedule schedule);

}  // namespace polyloom
