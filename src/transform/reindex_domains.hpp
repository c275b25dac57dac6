#pragma once

#include "transform/reindex.hpp"

namespace polyloom {

/// Whether the value of each old iname is just the new iname at the same position.
[[nodiscard]] bool only_renames(const Reindexing& change);

/// The part of `reindex` that concerns domains and the table of inames. `users` are the statements
/// that are about to move to the new inames.
[[nodiscard]] Kernel reindex_domains(const Kernel& kernel, const Reindexing& change,
                                     const Selection& users, bool old_stay);

/// Ties the other loops of `users` to the existing inames `values` as they are tied to its keys.
[[nodiscard]] Kernel relink_domains(const Kernel& kernel, const NameMap<Affine>& values,
                                    const Selection& users);

}  // namespace polyloom
