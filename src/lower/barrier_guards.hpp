#pragma once

#include <vector>

#include "lower/nest.hpp"

namespace polyloom {

/// Cuts each guard that holds barriers into the stretches between them. PoCL 3 loses stores that
/// follow a guarded barrier in a loop. Conditions that read temporaries may change, and stay whole.
[[nodiscard]] std::vector<Nest> with_barriers_unguarded(const Kernel& kernel,
                                                        std::vector<Nest> nests);

}  // namespace polyloom
