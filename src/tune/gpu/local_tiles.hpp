#pragma once

#include "tune/gpu/phases.hpp"

namespace polyloom::tune::gpu {

/// What a group reads of one array, to be kept in local memory.
struct LocalTile {
  Name array;
  NameSet readers;
  std::vector<Name> sweep;
  std::vector<Name> outer;
  int64_t lanes = 1;
  int64_t size = 1;               ///< Of an element, in bytes.
  int64_t width = 1;              ///< So many neighbours in the array make an aligned access.
  int64_t row_stride = 1;         ///< In the array, of what are to be neighbours in local memory.
  bool is_read_across = false;    ///< The lanes of a warp read different rows.
  bool is_read_by_words = false;  ///< No lane reads neighbours in one access.
};

/// Adds the prefetch, lays out its temporaries without bank conflicts, and spreads the copies over
/// the lanes of `l.0`. Returns the new statements.
NameSet add_local_tile(Plan& plan, const LocalTile& tile);

}  // namespace polyloom::tune::gpu
