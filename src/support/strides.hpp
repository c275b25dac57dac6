#pragma once

#include <cstdint>
#include <cstdlib>
#include <utility>

namespace polyloom {

/// Whether each axis steps over all that the axes of shorter strides cover, so that no two elements
/// of `size` overlap.
template <class Numbers>
[[nodiscard]] bool are_strides_apart(const Numbers& shape, const Numbers& strides, int64_t size) {
  const auto order = [&](size_t axis) { return std::pair(std::abs(strides[axis]), axis); };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    __int128 covered = size;
    for (size_t other = 0; other < shape.size(); ++other) {
      if (order(other) < order(axis)) covered += __int128{order(other).first} * (shape[other] - 1);
    }
    if (order(axis).first < covered) return false;
  }
  return true;
}

}  // namespace polyloom
