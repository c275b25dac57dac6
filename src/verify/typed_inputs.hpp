#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives plausible types to the inputs that would get theirs from a call.
[[nodiscard]] Kernel with_typed_inputs(const Kernel& kernel);

}  // namespace polyloom
