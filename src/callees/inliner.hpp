#pragma once

#include "callees/fit.hpp"

namespace polyloom::callees {

inline constexpr size_t max_inlined_statements = 500'000;

/// Adds the statements of `callee`, whose rules are expanded, to `caller` in the place of `call`.
void inline_call(Caller& caller, const Statement& call, const Kernel& callee, Fit fit);

}  // namespace polyloom::callees
