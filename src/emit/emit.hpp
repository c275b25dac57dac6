#pragma once

#include "lower/loop_tree.hpp"

namespace polyloom {

/// Prints a lowered kernel in its target's language. Fills in all but the requirements; names in
/// `host` stay the kernel's own, except that `function` is the name in the source.
[[nodiscard]] GeneratedCode emit(const LoopTree& tree);

}  // namespace polyloom
