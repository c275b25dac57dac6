#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Runs a loop as three, each with a copy of its body.
///
///     for j          for j_before:  j_before < k
///       ...    ->    for j:         j = k
///                    for j_after:   j_after > k
///
/// `pivot` is affine in parameters and in the loops around `iname`. This helps where all iterations
/// but one are independent. Refuses a loop that a reduction runs over.
[[nodiscard]] Kernel partition_iname(const Kernel& kernel, Name iname, const Expr& pivot);

}  // namespace polyloom
