#pragma once

#include <vector>

#include "analysis/accesses.hpp"

namespace polyloom {

/// What holds whenever the access happens: its statement's predicates, and the conditions that
/// choose its part of an expression.
[[nodiscard]] std::vector<Expr> conditions_of(const Access& access);

/// Whether one list holds the negation of a member of the other.
[[nodiscard]] bool contradict(const std::vector<Expr>& a, const std::vector<Expr>& b);

/// Whether at least one of `statements` runs whenever the predicates `known` hold, as the branches
/// of an `if` and its `else` do. Predicates are compared as written.
[[nodiscard]] bool one_must_run(const std::vector<const Statement*>& statements,
                                const std::vector<Expr>& known);

}  // namespace polyloom
