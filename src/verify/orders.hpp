#pragma once

#include "analysis/baseline.hpp"
#include "verify/survey.hpp"

namespace polyloom {

/// The pairs in which `a` comes before `b` in the untransformed kernel.
///
/// The loops of both origins decide first, then the loops of both statements that one origin does
/// not mention, and then the dependencies. Iterations of a concurrent loop that an origin does not
/// mention have no order.
[[nodiscard]] Set before_originally(const Survey& survey, const Instance& a, const Instance& b,
                                    Reading reading);

/// The same in the schedule, if all lanes and groups ran in step. Where the real schedule orders
/// two executions, it agrees with this; where it does not, that is a race.
[[nodiscard]] Set before_as_scheduled(const Survey& survey, const Instance& a, const Instance& b);

/// Whether a loop that is not `pinned` is around both, or once was. If not, no schedule changes
/// their order.
[[nodiscard]] bool share_a_free_loop(const Statement& a, const Statement& b, const NameSet& pinned);

/// A cheap proof that the two orders agree on executions with equal `pinned` inames.
[[nodiscard]] bool obviously_in_order(const Survey& survey, const Statement& a, const Statement& b,
                                      const NameSet& pinned);
/// The same for all pairs of `sites`, in linear time.
[[nodiscard]] bool obviously_in_order(const Survey& survey, const Sites& sites,
                                      const NameSet& pinned);

/// The same for the sequential loops alone, as if all lanes and groups had always run in step.
[[nodiscard]] bool obviously_keeps_steps(const Survey& survey, const Sites& sites, NameSet pinned);

/// Groups of `sites` such that any two whose order the schedule can change are in one together.
[[nodiscard]] std::vector<Sites> reorderable_groups(const Survey& survey, const Sites& sites,
                                                    const NameSet& pinned);

}  // namespace polyloom
