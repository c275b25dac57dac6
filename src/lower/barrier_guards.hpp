#pragma once

#include <vector>

#include "lower/nest.hpp"

namespace polyloom {

/// Cuts each guard that holds barriers into the stretches between them. PoCL 3 loses stores that
/// follow a guarded barrier in a loop. A guard whose body may change its condition stays whole.
[[nodiscard]] std::vector<Nest> with_barriers_unguarded(std::vector<Nest> nests);

}  // namespace polyloom
