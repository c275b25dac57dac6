#pragma once

#include <algorithm>

#include "polyloom/variable.hpp"

namespace polyloom {

/// On a value argument that was given a Python number: like a literal, it takes the precision of
/// whatever it is combined with.
inline const Tag weak_tag = {"polyloom.weak"};
/// On a weak integer that an unsigned type of its own width can hold too.
inline const Tag non_negative_tag = {"polyloom.non_negative"};
/// On an int32 whose magnitude is below `short_limit`, so that a size plus a few such fits 32 bits.
inline const Tag short_tag = {"polyloom.short"};
constexpr int64_t short_limit = int64_t{1} << 24;

[[nodiscard]] inline bool has_tag(const Variable& variable, const Tag& tag) {
  return std::find(variable.tags.begin(), variable.tags.end(), tag) != variable.tags.end();
}

}  // namespace polyloom
