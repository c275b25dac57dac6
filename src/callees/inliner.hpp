#pragma once

#include "callees/call.hpp"

namespace polyloom::callees {

inline constexpr size_t max_inlined_statements = 500'000;

/// Whether a part must be provably large enough for the callee's array, or only possibly.
enum class Fit : uint8_t { Proved, Possible };

/// Adds the statements of `callee`, whose rules are expanded, to `caller` in the place of `call`.
void inline_call(Caller& caller, const Statement& call, const Kernel& callee, Fit fit);

}  // namespace polyloom::callees
