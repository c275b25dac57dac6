#pragma once

#include <optional>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// The values that `index` takes over `points`.
struct IndexRange {
  Affine index;
  Conjunction points;
  NameSet swept;  ///< The variables that range over `points`; the others are held fixed.
};

/// One expression, in the variables held fixed, that bounds all the ranges from above (or below),
/// wherever `context` holds and the range is not empty. Nothing if there is no such bound.
/// With `prefer_constant`, a constant bound wins over a tighter one that is not constant.
[[nodiscard]] std::optional<Affine> upper_bound_of(const std::vector<IndexRange>& ranges,
                                                   const Conjunction& context,
                                                   bool prefer_constant = false);
[[nodiscard]] std::optional<Affine> lower_bound_of(const std::vector<IndexRange>& ranges,
                                                   const Conjunction& context,
                                                   bool prefer_constant = false);

/// Gives each variable whose shape is `Auto` the bounding box of its accesses, laid out by its
/// `order` unless it has layouts. Arguments count from 0; temporaries also get a base. An argument
/// with an index that is not affine gets `Shape::Unknown`. Free if no shape is `Auto`.
[[nodiscard]] Kernel infer_shapes(Kernel kernel);

}  // namespace polyloom
