#pragma once

#include "polyloom/affine.hpp"

namespace polyloom::poly {

/// `project_out`, of each part.
[[nodiscard]] Set project_union(const Set& set, const NameSet& variables);

}  // namespace polyloom::poly
