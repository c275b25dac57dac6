#pragma once

#include <optional>
#include <vector>

#include "analysis/iteration.hpp"

namespace polyloom {

/// One read or write of an argument or temporary.
struct Access {
  const Statement* statement = nullptr;
  Expr expr;  ///< A variable, subscript or linear subscript.
  bool is_write = false;
  NameSet inames = {};  ///< The statement's, and those of enclosing reductions and sub-arrays.
  std::vector<std::optional<Affine>> indices = {};  ///< Nothing where an index is not affine.
  /// Where the affine parts of the predicates and enclosing conditionals let it happen.
  Set condition = {{}};
  bool condition_is_exact = true;  ///< False if data also decides whether it happens.
};

/// The accesses of a statement whose rules are expanded, reads first. Value arguments are left
/// out; the temporaries that bound its loops count as read. Names that the kernel does not
/// declare are left out too.
[[nodiscard]] std::vector<Access> accesses_of(const Kernel& kernel, const IterationSpaces& spaces,
                                              const Statement& statement);

/// The points of `access.inames` at which it happens, with the assumptions.
[[nodiscard]] Set points_of(const Access& access, const Kernel& kernel,
                            const IterationSpaces& spaces);

}  // namespace polyloom
