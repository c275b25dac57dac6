#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Makes each of `statements` depend on each of `prerequisites` but itself.
void add_dependencies(Kernel& kernel, const NameSet& statements, const NameSet& prerequisites);

/// Whatever depends on a key, or has `nosync` with it, does so with its values instead.
/// The keys need no longer be statements.
void redirect_dependencies(Kernel& kernel, const NameMap<NameSet>& replacements);

/// Takes a statement out of `loops`. Verification still holds it to the order of its others.
void leave_loops(Statement& statement, const NameSet& loops);

/// Removes statements. What depended on one now depends on what that one depended on.
void remove_statements(Kernel& kernel, const NameSet& ids);

/// Whether all of one group of statements runs before or after all of the other's.
[[nodiscard]] bool are_in_conflicting_groups(const Statement& a, const Statement& b);

/// The statements that one of `ids` depends on, directly or not.
[[nodiscard]] NameSet all_prerequisites(const Kernel& kernel, const NameSet& ids);

/// The statements that depend on one of `ids`, directly or not.
[[nodiscard]] NameSet all_dependents(const Kernel& kernel, const NameSet& ids);

}  // namespace polyloom
