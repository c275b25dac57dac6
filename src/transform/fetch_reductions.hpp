#pragma once

#include "analysis/iteration.hpp"

namespace polyloom {

/// Gives the reductions in the statement `id` a domain of their own, if other statements still use
/// their loops or if their bounds name swept inames, which now have the values `swept`.
///
/// They came from a place within `around`, in the kernel that `spaces` describes. The loops keep
/// their names unless another statement uses them. A sum stays in the loop that computes its terms.
[[nodiscard]] Kernel give_own_reductions(Kernel kernel, const IterationSpaces& spaces, Name id,
                                         const NameSet& around, const NameMap<Affine>& swept);

}  // namespace polyloom
