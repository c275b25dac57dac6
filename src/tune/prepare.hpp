#pragma once

#include <functional>

#include "tune/nests.hpp"
#include "tune/plan.hpp"

/// Steps that bring loops into a form which is easy to schedule, on any target. Each leaves out
/// what is refused. Call them inside `Plan::attempt`, which verifies them.
namespace polyloom::tune {

/// Expands the rules, and gives a reduction its own inames where other loops have the same.
void separate_reductions(Plan& plan);

/// Whether to part the body of a loop into these runs of statements, which is known to be legal.
using DistributionTest =
    std::function<bool(const Nests&, const Loop&, const std::vector<NameSet>& parts)>;

/// Gives the parts of each loop's body their own loops, inner loops first, where `wanted`.
void distribute_loops(Plan& plan, const DistributionTest& wanted);

/// Whether a loop holds nests of their own that would be better apart: one that reuses data across
/// the loop, or one that could run in parallel where the whole cannot.
[[nodiscard]] bool frees_a_nest(const Nests& nests, const Loop& loop,
                                const std::vector<NameSet>& parts);

/// Turns loops that only accumulate into an element into reductions, and first computes the scalars
/// in them where they are used.
void fold_updates(Plan& plan);

/// All of the above, with `frees_a_nest`, as one attempt.
void prepare_nests(Plan& plan);

}  // namespace polyloom::tune
