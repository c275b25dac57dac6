#pragma once

#include "tune/gpu/gpu_model.hpp"
#include "tune/gpu/launches.hpp"

/// The ways to run a launch. `nests` are those in which it was found.
namespace polyloom::tune::gpu {

/// Each lane takes a tile of the parallel loops, and runs the inner loops for it. With `is_plain`,
/// that tile is one point and no local memory is used.
void map_tiles(Plan& plan, const GpuModel& gpu, const Nests& nests, const Launch& launch,
               bool is_plain);

/// Several lanes share each iteration of the parallel loops, and divide the inner loops among them.
void map_rows(Plan& plan, const GpuModel& gpu, const Nests& nests, const Launch& launch);

/// Whether `map_rows` should be faster than `map_tiles`.
[[nodiscard]] bool prefers_rows(const GpuModel& gpu, const Nests& nests, const Launch& launch);

/// Whether `computation` touches new memory at nearly each point, so that tiles save no traffic.
[[nodiscard]] bool is_streaming(const Nests& nests, const Launch& launch,
                                const Computation& computation);

/// Gives long reductions with few results a first launch, in which groups reduce their parts.
void split_long_reductions(Plan& plan, const GpuModel& gpu);

}  // namespace polyloom::tune::gpu
