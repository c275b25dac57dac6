#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives a reduction its own copy of each sequential iname whose loop it cannot share with the
/// other reductions and statements that use it, as when one sum needs the result of another.
[[nodiscard]] Kernel separate_reduction_loops(const Kernel& kernel);

}  // namespace polyloom
