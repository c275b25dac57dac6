#pragma once

#include "tune/nests.hpp"
#include "tune/plan.hpp"

namespace polyloom::tune::gpu {

/// Statements that run on one grid. It points into the `Nests` that it was found in.
struct Launch {
  std::vector<Name> host = {};      ///< The loops around it, which the host runs.
  std::vector<Name> parallel = {};  ///< The loops that may span groups, outermost first.
  NameSet statements = {};
  std::vector<const Computation*> computations = {};  ///< The one with the most work first.
  Name barrier = {};  ///< A global one that the kernel has before it.

  /// The loops of `computation` that run inside a group, outermost first.
  [[nodiscard]] std::vector<Name> inner_loops(const Computation& computation) const;
  /// What comments and choices call it.
  [[nodiscard]] std::string name() const { return computations.front()->statement.str(); }
};

/// In the order in which they run.
[[nodiscard]] std::vector<Launch> find_launches(const Nests& nests);

/// Puts global barriers between the launches, and what they hand on into global memory.
void separate_launches(Plan& plan, const Nests& nests, const std::vector<Launch>& launches);

/// Computes scalars where they are used if they would else take a launch of their own.
void inline_lone_scalars(Plan& plan);

/// The temporary arrays that each iteration of the parallel loops has to itself.
[[nodiscard]] std::vector<Name> private_arrays(const Nests& nests, const Launch& launch);

/// The product of the loops' lengths.
[[nodiscard]] double points_of(const Nests& nests, const std::vector<Name>& loops);

/// Whether the iterations of `loop` may run at the same time.
[[nodiscard]] bool is_independent(const Nests& nests, Name loop);

}  // namespace polyloom::tune::gpu
