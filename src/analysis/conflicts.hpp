#pragma once

#include "analysis/accesses.hpp"

namespace polyloom {

/// Which pairs of statement instances a question is about.
struct InstancePairs {
  NameSet same;  ///< Sequential inames that are equal in both.
  /// If set, a sequential iname that is smaller in the first instance than in the second.
  Name carried_by = {};
  /// Local: different lanes of one group. Global: different groups.
  Scope across = Scope::Local;
};

/// Whether two such instances may touch the same element; true if that cannot be ruled out.
///
/// An iname on a hardware axis has the value `IterationSpaces::range(iname).first` plus the index
/// on that axis. A statement with no iname on some axis runs on every index of it if it writes
/// private memory (or local memory, for a group axis), and else only on index 0.
[[nodiscard]] bool may_conflict(const Kernel& kernel, const IterationSpaces& spaces,
                                const Access& first, const Access& second,
                                const InstancePairs& pairs);

}  // namespace polyloom
