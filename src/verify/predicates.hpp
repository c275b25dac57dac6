#pragma once

#include <vector>

#include "polyloom/statement.hpp"

namespace polyloom {

/// Whether one list holds the negation of a member of the other.
[[nodiscard]] bool contradict(const std::vector<Expr>& a, const std::vector<Expr>& b);

/// Whether at least one of `statements` runs whenever the predicates `known` hold, as the branches
/// of an `if` and its `else` do. Predicates are compared as written.
[[nodiscard]] bool one_must_run(const std::vector<const Statement*>& statements,
                                const std::vector<Expr>& known);

}  // namespace polyloom
