#pragma once

#include <vector>

#include "polyloom/schedule.hpp"

namespace polyloom {

/// Nests the statements in their sequential loops, each opened once, in an order that keeps the
/// dependencies. Where those leave a choice, higher priority goes first, then the earlier
/// statement.
[[nodiscard]] std::vector<ScheduleNode> order_statements(const Kernel& kernel);

}  // namespace polyloom
