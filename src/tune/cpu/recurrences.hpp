#pragma once

#include "tune/cpu/region.hpp"

/// Loops that carry dependences, yet have independent work in them.
namespace polyloom::tune {

/// Sets one iteration apart where only that ties a loop's others together, as the row and column
/// of the pivot do in `a[i,j] = min(a[i,j], a[i,k] + a[k,j])`.
void isolate_pivots(Plan& plan, const CpuModel& cpu);

/// Whether `loop` and the only loop inside it both carry dependences at constant distances.
[[nodiscard]] bool is_wavefront(const Nests& nests, Name loop);

/// Runs several rows of such a nest at once, each a few steps behind the one above, so that their
/// chains of dependent operations overlap.
void shape_wavefront(const CpuContext& context, Name loop);

}  // namespace polyloom::tune
