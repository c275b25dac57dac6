#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Whether the arguments `written` and `read` may be the very same array, with the result that
/// separate arrays would give. False if that cannot be proved.
[[nodiscard]] bool is_safe_in_place(const Kernel& kernel, Name written, Name read);

}  // namespace polyloom
