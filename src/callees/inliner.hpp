#pragma once

#include "callees/fit.hpp"

namespace polyloom::callees {

/// Refuses a `call` that takes its caller to too many statements.
void check_inlined_size(size_t statements, const Statement& call);

/// Adds the statements of `callee`, whose rules are expanded, to `caller` in the place of `call`.
void inline_call(Caller& caller, const Statement& call, const Kernel& callee, Fit fit);

}  // namespace polyloom::callees
