#pragma once

#include <optional>
#include <vector>

#include "analysis/instances.hpp"

namespace polyloom {

/// Which pairs of statement instances a question is about.
struct InstancePairs {
  NameSet same;  ///< Sequential inames that are equal in both.
  /// If set, a sequential iname that is smaller in the first instance than in the second.
  Name carried_by = {};
  /// Local: different lanes of one group. SubGroup: those that differ on `l.1` or `l.2`.
  /// Global: different groups.
  Scope across = Scope::Local;
};

/// Whether each index of the hardware axis `axis` has a copy of `variable` to itself.
[[nodiscard]] bool is_replicated(const Variable& variable, const LoopTag& axis);

/// Finds accesses by different lanes or groups to one element. Make one per pass; the kernel must
/// outlive it.
///
/// An iname on a hardware axis has the value `IterationSpaces::range(iname).first` plus the index
/// on that axis. A statement with no iname on some axis runs on every index of it if it writes
/// private memory (or local memory, for a group axis), and else only on index 0.
class Conflicts {
 public:
  Conflicts(const Kernel& kernel, const IterationSpaces& spaces);

  /// Whether two such instances may touch the same element, so that their order matters; true if
  /// that cannot be ruled out. Atomic updates with one operator do not conflict.
  [[nodiscard]] bool may_conflict(const Site& first, const Site& second,
                                  const InstancePairs& pairs) const;

  /// A cheap proof, linear in their number, that no two of `sites` conflict: they have
  /// subscripts in common that keep each lane (or group) to its own elements, or are all atomic
  /// updates with one operator.
  [[nodiscard]] bool keep_to_themselves(const std::vector<const Site*>& sites, Scope across) const;

  /// A cheap proof that the two conflict with the same accesses, unless a statement waives that.
  [[nodiscard]] bool are_alike(const Site& a, const Site& b) const;
  /// A cheap proof that one lane (or group) runs any two instances with equal `pinned` inames.
  [[nodiscard]] bool obviously_together(const Statement& a, const Statement& b,
                                        const NameSet& pinned, Scope across) const;
  /// A cheap proof that no such pair touches one element.
  [[nodiscard]] bool obviously_apart(const Site& first, const Site& second,
                                     const InstancePairs& pairs) const;
  /// Sets whose intersection holds the pairs.
  [[nodiscard]] std::vector<Set> select(const Instance& a, const Instance& b,
                                        const InstancePairs& pairs) const;

  /// The hardware axes that may have more than one index, in any launch.
  [[nodiscard]] const std::vector<LoopTag>& axes() const { return axes_; }
  /// Empty if the statement has none there.
  [[nodiscard]] Name iname_on(const Statement& statement, const LoopTag& axis) const;
  [[nodiscard]] bool runs_on_every_index(const Statement& statement, const LoopTag& axis) const;
  /// Where `instance` runs on `axis`. Adds to `bounds` what is known of a variable that it makes.
  [[nodiscard]] Affine index_on(const Instance& instance, const LoopTag& axis,
                                Conjunction& bounds) const;

  [[nodiscard]] Instance instance(const Site& site, int primes) const {
    return {kernel_, spaces_, site, primes};
  }
  [[nodiscard]] const Elements& elements() const { return elements_; }

 private:
  [[nodiscard]] bool subscript_gives_index(const std::vector<const Site*>& sites, size_t subscript,
                                           const LoopTag& axis) const;

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  Elements elements_;
  std::vector<LoopTag> axes_;
};

/// Whether the user has accepted the races of this statement.
[[nodiscard]] bool races_are_silenced(const Kernel& kernel, const Statement& statement);
/// What `silenced_warnings` must match for that.
[[nodiscard]] std::string race_warning_id(Name statement);

}  // namespace polyloom
