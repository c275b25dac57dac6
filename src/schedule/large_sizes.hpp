#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// A scalar of 32 bits may be too short for the size that it names. Its uses get the
/// size itself, which is computed in 64 bits where needed.
///
///     <> j = 44100*i;  y[i] = x[j//48000]    ->    y[i] = x[(44100*i)//48000]
[[nodiscard]] Kernel spell_out_large_sizes(Kernel kernel);

}  // namespace polyloom
