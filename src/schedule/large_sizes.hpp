#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// A temporary of 32 bits may be too short for the size that it is assigned. A use in the same
/// iteration gets the size itself, which is computed in 64 bits where needed:
///
///     <> j = 44100*i;  y[i] = x[j//48000]    ->    y[i] = x[(44100*i)//48000]
///
/// An array with other uses is stored in 64 bits.
[[nodiscard]] Kernel keep_large_sizes(Kernel kernel);

}  // namespace polyloom
