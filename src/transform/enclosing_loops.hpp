#pragma once

#include "analysis/iteration.hpp"

namespace polyloom {

/// `outer`, and those sequential loops of `nest` that a new statement within `outer` has to be in
/// as well: other statements or the priorities keep them outside, or their order may matter.
/// Loops in `swept` are never added.
[[nodiscard]] NameSet with_enclosing_loops(const Kernel& kernel, NameSet outer, const NameSet& nest,
                                           const NameSet& swept);

/// Whether the loops `inner` have an iteration in each one of `outer`.
[[nodiscard]] bool never_empty(const IterationSpaces& spaces, const NameSet& outer,
                               const NameSet& inner);

[[nodiscard]] NameSet sequential_inames(const Kernel& kernel, const NameSet& inames);
[[nodiscard]] NameSet group_inames(const Kernel& kernel, const NameSet& inames);

}  // namespace polyloom
