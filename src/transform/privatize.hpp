#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives `temporary` a new fastest axis. For a `vec` iname it holds the lanes of a vector type,
/// where the target has one.
void append_axis(Variable& temporary, const Affine& extent, LoopTag tag, const Target& target);

/// Gives each `ilp` and `vec` iteration its own copy of the private and local temporaries that only
/// statements within that loop use.
[[nodiscard]] Kernel privatize_interleaved(const Kernel& kernel);

}  // namespace polyloom
