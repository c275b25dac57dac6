#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives 64 bits to each temporary whose inferred int32 may be too short for the sizes that it is
/// assigned. Its uses still count as int32, but can get at all the bits.
[[nodiscard]] Kernel with_wide_sizes(Kernel kernel);

}  // namespace polyloom
