#pragma once

#include <vector>

#include "analysis/iteration.hpp"

namespace polyloom {

/// A condition on the value arguments under which these statements take longer than starting a
/// team of threads does. Null if only their data can tell.
[[nodiscard]] Expr is_worth_threads(const Kernel& kernel, const IterationSpaces& spaces,
                                    const std::vector<const Statement*>& statements);

}  // namespace polyloom
