#pragma once

#include "verify/survey.hpp"

namespace polyloom {

/// The inames whose iterations each have the temporary of `sites` to themselves: each writes what
/// it reads, and no other iteration touches its copy meanwhile. Their order does not matter.
[[nodiscard]] NameSet independent_inames(const Survey& survey, const Sites& sites);

/// A cheap proof that a read and a write with equal `pinned` inames use the same copy of a
/// temporary that exists per lane, per group or per privatized iteration.
[[nodiscard]] bool obviously_one_copy(const Survey& survey, const Sites& sites,
                                      const NameSet& pinned);

/// Whether the same loops of the untransformed kernel, outside all others, make up `inames`.
[[nodiscard]] bool are_outer_loops(const Sites& sites, const NameSet& inames);

/// Whether a write leaves nothing of the old value of what `read` reads in that element.
[[nodiscard]] bool replaces(const Site& write, const Site& read);
/// The same for all of it or for one member.
[[nodiscard]] bool replaces_some(const Site& write, const Site& read);

}  // namespace polyloom
