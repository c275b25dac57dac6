#pragma once

#include <vector>

#include "analysis/iteration.hpp"

namespace polyloom {

/// A condition on the value arguments under which these statements take longer than starting a
/// team of threads does. Null if only their data can tell.
[[nodiscard]] Expr is_worth_threads(const Kernel& kernel, const IterationSpaces& spaces,
                                    const std::vector<const Statement*>& statements,
                                    const NameSet& host_inames);

/// Whether some groups have far more to do than others, as in a triangle or a sparse matrix.
[[nodiscard]] bool has_uneven_groups(const Kernel& kernel, const IterationSpaces& spaces,
                                     const std::vector<const Statement*>& statements);

}  // namespace polyloom
