#pragma once

#include "polyloom/affine.hpp"

namespace polyloom::poly {

/// Undoes the splitting of loops, so that ragged tiles add no cases and no floors:
///
///     0 <= inner < 4 and 0 <= 4*outer + inner < n   ->   0 <= inner < n
///
/// The values of `variables` before and after correspond one to one, and each `outer` leaves
/// `variables`. Those in `kept` keep their meaning. Returns whether anything changed.
bool merge_tiles(Conjunction& constraints, NameSet& variables, const NameSet& kept = {});

}  // namespace polyloom::poly
