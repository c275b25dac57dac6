#pragma once

#include "analysis/elements.hpp"
#include "analysis/reachability.hpp"
#include "transform/fetch.hpp"

namespace polyloom {

/// Orders a statement that reads ahead of its users against whatever writes the same memory.
/// The kernel, which does not have that statement yet, must outlive this.
class FetchOrder {
 public:
  FetchOrder(const Kernel& kernel, const IterationSpaces& spaces)
      : kernel_(kernel), spaces_(spaces), elements_(kernel, spaces), reachability_(kernel) {}

  /// The loops around all of `uses` in whose iterations what they read is written anew.
  [[nodiscard]] NameSet loops_of_writers(const std::vector<Use>& uses) const;

  /// Gives `fetch` its prerequisites, and makes the writers in `result` wait for it where they
  /// have to. It reads `reads`; the inames `fixed` stand still between it and the uses.
  /// Throws if a write may come between it and a use of the same element.
  void place(Statement& fetch, const NameSet& reads, const NameSet& fixed,
             const std::vector<Use>& uses, Kernel& result) const;

  /// Makes `fetch` wait for the barriers that all of `uses` wait for, and for the earlier users of
  /// the temporary that it overwrites.
  void follow_barriers(Statement& fetch, const NameSet& fixed, const std::vector<Use>& uses) const;

  /// Throws if a fetch for `uses` into the existing `temporary` would overwrite a value that is
  /// still needed, or be overwritten itself. Verification sees to statements in no order with them.
  void require_free(Name temporary, const NameSet& fixed, const std::vector<Use>& uses) const;

  [[nodiscard]] const Elements& elements() const { return elements_; }

 private:
  struct Placement {
    NameSet fixed;
    /// The sequential ones, outermost first, unless verification knows their original order.
    std::vector<Name> new_order = {};
  };

  [[nodiscard]] bool leads_to(const Statement& earlier, const Statement& later) const {
    return reachability_.leads_to(earlier, later);
  }
  [[nodiscard]] bool lanes_wait_for(const Statement& writer, Name variable,
                                    const Statement& reader) const;
  /// Throws if the fetch and `use` may be on different sides of a write to the element they read.
  /// With `writes_first`, the fetch follows `writer` in each iteration of the loops they share.
  void require_same_order(const Statement& writer, Name variable, const Use& use,
                          const Placement& placement, bool writes_first) const;
  [[nodiscard]] NameSet lanes_with_own_copy(const Statement& writer, Name variable) const;
  [[nodiscard]] bool shares_only(const Statement& other, const NameSet& fixed,
                                 const std::vector<Use>& uses) const;
  void place_against(const Statement& writer, Name variable, Statement& fetch,
                     const Placement& placement, const std::vector<Use>& uses,
                     Kernel& result) const;

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  Elements elements_;
  Reachability reachability_;
};

}  // namespace polyloom
