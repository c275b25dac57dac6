#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// The names that the domains, shapes, strides and offsets of a kernel mention.
[[nodiscard]] NameSet bound_and_layout_names(const Kernel& kernel);
/// Those, and the ones of its assumptions.
[[nodiscard]] NameSet size_names(const Kernel& kernel);

/// The magnitudes that a size has to stay below for loop bounds not to overflow.
struct SizeLimits {
  int64_t narrow;  ///< With indices of 32 bits.
  int64_t wide;
};

/// For each size that is an argument. Those of `n` in `0 <= i < 5*n` are a fifth of the usual.
[[nodiscard]] NameMap<SizeLimits> size_limits(const Kernel& kernel);

}  // namespace polyloom
