#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Adds the dependencies that put each statement wholly before or wholly after every group that it
/// conflicts with.
[[nodiscard]] Kernel keep_conflicting_groups_apart(Kernel kernel);

}  // namespace polyloom
