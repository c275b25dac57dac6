#pragma once

#include <vector>

#include "transform/selection.hpp"

namespace polyloom {

/// A one-to-one change of loop variables.
struct Reindexing {
  struct Replaced {
    Name iname;
    Affine value;        ///< In terms of the new inames, parameters and other inames.
    Expr spelling = {};  ///< What statements say in its place, if not `to_expr(value)`.
  };
  std::vector<Replaced> replaced;
  std::vector<Iname> added;      ///< Outermost first. Their `domain` is filled in.
  Conjunction constraints = {};  ///< On the new inames, beside those that the old ones imply.
  bool keeps_replaced = false;   ///< The old inames stay even if no statement uses them any more.
};

/// Carries out `change` in the selected statements: in their expressions, reductions, rules, loops
/// and origins, and in the domains, the priorities and the default order of loops.
///
/// The old inames stay if an unselected statement uses them. Unless each old iname just gets a new
/// name, this refuses a statement or reduction that has only some of them.
[[nodiscard]] Kernel reindex(const Kernel& kernel, const Reindexing& change, Selection selection);

/// Moves the selected statements from each key to its value, which is an iname that exists already.
/// The keys stay in the kernel.
[[nodiscard]] Kernel move_to_inames(const Kernel& kernel, const NameMap<Name>& moves,
                                    Selection selection);

}  // namespace polyloom
