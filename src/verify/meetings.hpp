#pragma once

#include "analysis/conflicts.hpp"
#include "analysis/recent.hpp"

namespace polyloom {

/// What two accesses have in common whenever they touch one element, whatever the schedule. Races
/// and kept order both need that, and many pairs are spelled alike, so each is worked out once.
/// The sites must outlive it.
class Meetings {
 public:
  Meetings(const Kernel& kernel, const IterationSpaces& spaces, const Conflicts& conflicts)
      : kernel_(kernel), spaces_(spaces), conflicts_(conflicts) {}

  /// A proof that no executions of the two touch one element. It is only tried where it is likely.
  [[nodiscard]] bool are_ruled_out(const Site& a, const Site& b) const;

  /// Inames that are equal in any such executions, as quotients and remainders in the subscripts
  /// tell. `Elements::pinned_by` finds the plainer cases.
  [[nodiscard]] NameSet equal_inames(const Site& a, const Site& b) const;

 private:
  struct Verdict {
    const Site* a = nullptr;
    const Site* b = nullptr;
    bool is_ruled_out = false;
  };
  struct Told {
    const Site* site = nullptr;
    NameSet inames;
  };
  [[nodiscard]] const NameSet& told_by(const Site& site) const;

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  const Conflicts& conflicts_;
  mutable std::optional<RecentAnswers<Verdict>> verdicts_;
  mutable std::optional<RecentAnswers<Told>> told_;
};

}  // namespace polyloom
