#pragma once

#include <vector>

#include "polyloom/match.hpp"

namespace polyloom {

struct BufferOptions {
  /// What the buffer starts with, and what is stored back. They may name `base`, the array's
  /// element; `store` also `buffer`. Null ones copy.
  Expr init = {};
  Expr store = {};
  bool stores = true;
  StackMatch within = {};
  LoopTag default_tag = {LoopTag::Kind::AutoLocal};
  AddressSpace space = AddressSpace::Auto;
  bool fetch_bounding_box = false;
};

/// Keeps the part of an array that the `sweep` loops touch in a temporary while they run.
///
///     for i, k                      for i
///       y[i] = y[i] + a[i,k]   ->     y_buf = y[i]                      {id=init_y}
///                                     for k: y_buf = y_buf + a[i,k]
///                                     y[i] = y_buf                      {id=store_y}
///
/// Loops that no subscript names are swept too. Only what is written is stored back. Throws if
/// another statement may touch the array in between, or if a subscript is not affine.
[[nodiscard]] Kernel buffer_array(const Kernel& kernel, Name array, const std::vector<Name>& sweep,
                                  const BufferOptions& options = {});

}  // namespace polyloom
