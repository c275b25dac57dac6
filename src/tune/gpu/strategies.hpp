#pragma once

#include "tune/gpu/gpu_model.hpp"
#include "tune/gpu/launches.hpp"

/// The ways to run a launch. `nests` are those in which it was found.
namespace polyloom::tune::gpu {

enum class Tiles : uint8_t {
  Staged,  ///< Operands may pass through local memory.
  Direct,
  Points,  ///< Each lane has one iteration.
};

/// Each lane takes a tile of the parallel loops, and runs the inner loops for it.
void map_tiles(Plan& plan, const GpuModel& gpu, const Nests& nests, const Launch& launch,
               Tiles kind);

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
