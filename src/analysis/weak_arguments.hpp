#pragma once

#include <algorithm>

#include "polyloom/variable.hpp"

namespace polyloom {

/// On a value argument that was given a Python number: like a literal, it takes the precision of
/// whatever it is combined with.
inline const Tag weak_tag = {"polyloom.weak"};
/// On a weak integer that an unsigned type of its own width can hold too.
inline const Tag non_negative_tag = {"polyloom.non_negative"};

[[nodiscard]] inline bool has_tag(const Variable& variable, const Tag& tag) {
  return std::find(variable.tags.begin(), variable.tags.end(), tag) != variable.tags.end();
}

}  // namespace polyloom
