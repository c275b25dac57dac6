#pragma once

#include "polyloom/affine.hpp"

namespace polyloom::poly {

/// `project_out`, of each part.
[[nodiscard]] Set project_union(const Set& set, const NameSet& variables);

/// The same points, without the parts that are empty or lie inside another.
[[nodiscard]] Set without_contained_parts(const Set& set);

}  // namespace polyloom::poly
