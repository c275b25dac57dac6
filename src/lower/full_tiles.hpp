#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "polyloom/affine.hpp"

namespace polyloom {

/// The least and greatest value that a variable takes within one tile, if they are known there.
using TileExtent = std::function<std::optional<std::pair<Affine, Affine>>(Name)>;

/// The bounds on the loop `tile` under which no statement's points cut its tile short.
/// Without a `tile`, the conditions on all variables that have one value within it.
[[nodiscard]] Conjunction where_tiles_are_full(Name tile, const std::vector<const Set*>& statements,
                                               const TileExtent& extent_of);

}  // namespace polyloom
