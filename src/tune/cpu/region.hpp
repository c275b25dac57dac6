#pragma once

#include <optional>
#include <vector>

#include "tune/cpu/machine.hpp"
#include "tune/nests.hpp"

namespace polyloom::tune {

/// What every decision about one kernel goes by. `nests` shows the loops before any is split.
struct CpuContext {
  Plan& plan;
  const Nests& nests;
  const CpuModel& cpu;
};

/// Perfectly nested loops that are scheduled together, and whatever the innermost one holds.
struct Region {
  Name root;                     ///< The outermost as written.
  std::vector<Name> band;        ///< In the order that suits memory; the last one is free.
  std::vector<Name> inner = {};  ///< The loops directly inside the band.
  NameSet free = {};             ///< Those of the band that are parallel wherever they go.
  std::vector<Name> tail = {};   ///< Perfectly nested loops that must stay inside the band.
  std::vector<const Computation*> computations = {};
  const Computation* heaviest = nullptr;
  bool has_threads = false;
};

/// The region that starts at `loop`; nothing if none of its perfectly nested loops is free.
[[nodiscard]] std::optional<Region> region_at(const Nests& nests, Name loop);

/// The order in which `loops` walk through the memory of `computations` best, outermost first.
[[nodiscard]] std::vector<Name> by_strides(const Nests& nests,
                                           const std::vector<const Computation*>& computations,
                                           std::vector<Name> loops);

/// The bytes that `reference` touches in all of `computation`, or in its loops from `outer` in.
[[nodiscard]] double bytes_touched(const Nests& nests, const Computation& computation,
                                   const Reference& reference, Name outer = {});

/// Whether the bounds of `loop` depend on another loop from `root` in, or the other way round.
[[nodiscard]] bool is_coupled(const Nests& nests, Name loop, Name root);

}  // namespace polyloom::tune
