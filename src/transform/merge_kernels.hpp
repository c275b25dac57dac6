#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Adds the arguments, loops and settings of `other` to `fused`, as one wherever both have them.
/// Refuses those that differ.
void merge_declarations(Kernel& fused, const Kernel& other);

/// Refuses unless each statement of `part` runs over the same points in `fused`.
void require_same_points(const Kernel& part, const Kernel& fused);

}  // namespace polyloom
