#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives each `l.auto` iname a lane axis that its statements leave free, the first axis to the
/// iname that takes the smallest steps through global memory. An iname that is longer than its axis
/// is split, and one for which no axis is left runs sequentially.
[[nodiscard]] Kernel assign_automatic_axes(Kernel kernel);

}  // namespace polyloom
