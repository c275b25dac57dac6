#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Decides where each temporary with `AddressSpace::Auto` lives: global if groups hand elements to
/// each other, else local if it is written at indices that lanes choose, else private.
[[nodiscard]] Kernel infer_address_spaces(const Kernel& kernel);

}  // namespace polyloom
