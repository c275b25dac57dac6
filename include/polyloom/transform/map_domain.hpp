#pragma once

#include <vector>

#include "polyloom/kernel.hpp"
#include "polyloom/parse.hpp"

namespace polyloom {

/// A relation between present and new inames, which may also name arguments and other inames.
struct InameMap {
  std::vector<Name> old_inames;
  std::vector<Name> new_inames;  ///< Outermost first.
  Conjunction relation;
};

/// A map in isl's syntax: "{[i] -> [a, b]: i = 4a + b and 0 <= b < 4}".
[[nodiscard]] InameMap parse_iname_map(const Text& text);

/// Runs the statements of some loops over the images of their points: shifts, skews, tilings.
///
///     for i, j               {[i] -> [k]: k = i + j}      for k, j
///       y[i,j] = 0                     ->                   y[k - j, j] = 0
///
/// Refuses a map that is not one-to-one on all points of the domain, and a statement that is inside
/// only some of the loops. An order that breaks a dependence is refused when code is generated.
[[nodiscard]] Kernel map_domain(const Kernel& kernel, const InameMap& map);

/// `map_domain` for a relation of equations, each a pair of affine expressions.
[[nodiscard]] Kernel affine_map_inames(const Kernel& kernel, const std::vector<Name>& old_inames,
                                       const std::vector<Name>& new_inames,
                                       const std::vector<std::pair<Expr, Expr>>& equations);

}  // namespace polyloom
