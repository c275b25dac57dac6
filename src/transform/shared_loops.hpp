#pragma once

#include <vector>

#include "analysis/accesses.hpp"
#include "transform/selection.hpp"

namespace polyloom {

/// The sets of loops that are open at once in a statement: its own loops first, then those around
/// the operand of each reduction and sub-array.
[[nodiscard]] std::vector<NameSet> nests_of(const Kernel& kernel, const Statement& statement);

/// The loops on numbered hardware axes that selected statements are in or reduce over.
[[nodiscard]] NameSet hardware_loops_of(const Kernel& kernel, const Selection& selection);

/// Whether `a`, after the substitution `values`, and `b` hold the same points under `assumptions`.
[[nodiscard]] bool are_same_points(const Set& a, const NameMap<Affine>& values, const Set& b,
                                   const Conjunction& assumptions);

/// Whether two of `accesses`, one a write, may touch one element in different iterations of
/// `iname` and the same iteration of the loops `outside`. Gives one of the two, or else null.
[[nodiscard]] const Access* find_carried_dependence(const Kernel& kernel,
                                                    const IterationSpaces& spaces,
                                                    const std::vector<Access>& accesses,
                                                    const NameSet& outside, Name iname);

/// Adds the tags of `source`, which is being fused into it, to the loop `iname`.
void inherit_tags(Kernel& kernel, Name iname, const Iname& source);

}  // namespace polyloom
