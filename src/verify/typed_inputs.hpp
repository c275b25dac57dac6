#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives plausible types to the inputs that would get theirs from a call.
[[nodiscard]] Kernel with_typed_inputs(const Kernel& kernel);
/// The same, by the uses in `inlined`, which has the bodies of the kernel's callees.
[[nodiscard]] Kernel with_typed_inputs(const Kernel& kernel, const Kernel& inlined);

}  // namespace polyloom
