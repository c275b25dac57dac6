#pragma once

#include <vector>

#include "gemm/chain/sparsity.hpp"
#include "gemm/plan.hpp"

namespace polyloom::gemm {

/// Rows of a product that are computed in tiles of one shape, each of which stays in registers.
struct Band {
  /// Where they are no multiple of the lanes, the band is one tile high, and its last vector
  /// overlaps the one before.
  Range rows;
  int64_t lanes = 1;
  int64_t vectors = 1;  ///< In one column of a tile.
  int64_t columns = 1;  ///< Of a tile. The last may have fewer.

  [[nodiscard]] int64_t height() const { return lanes * vectors; }
  [[nodiscard]] int64_t tile_rows() const { return divide_up(rows.size(), height()); }
};

/// The lanes of the widest vector of `type` that the machine has and that fits in `length`.
[[nodiscard]] int64_t widest_lanes(const Machine& machine, const DType& type, int64_t length);

/// One or two bands that cover `rows` of `left*right` in the fewest cycles, if each tile skips the
/// inner indices that add nothing to it.
[[nodiscard]] std::vector<Band> choose_bands(const Machine& machine, const DType& type,
                                             const Sparsity& left, const Sparsity& right,
                                             Range rows, Range columns);

}  // namespace polyloom::gemm
