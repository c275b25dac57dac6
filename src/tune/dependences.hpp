#pragma once

#include "analysis/iteration.hpp"
#include "tune/nests.hpp"

namespace polyloom::tune {

/// A statement and its loops, outermost first.
struct Placed {
  const Statement* statement = nullptr;
  std::vector<Name> loops;
};

struct Dependences {
  std::vector<Dependence> all;
  NameMap<NameSet> private_to;  ///< For each temporary, the loops that carry none of its values.
};

/// `statements` are in the order in which they run. The kernel has types, and no rules.
[[nodiscard]] Dependences find_dependences(const Kernel& kernel, const IterationSpaces& spaces,
                                           const std::vector<Placed>& statements);

}  // namespace polyloom::tune
