#pragma once

#include "lower/lifetimes.hpp"

namespace polyloom {

/// Tells whether what a `vec` lane outside the domain would compute can never be seen.
class IdleLanes {
 public:
  IdleLanes(const Kernel& kernel, const IterationSpaces& spaces, const NameMap<Lifetime>& lifetimes)
      : kernel_(kernel), spaces_(spaces), lifetimes_(lifetimes) {}

  /// Whether `statement` writes each lane's own copy of a temporary, and a lane that the domain
  /// leaves out here is left out of every use of that copy.
  [[nodiscard]] bool stay_idle(const Statement& statement, Name lane) const;

 private:
  [[nodiscard]] const NameSet& loops_around_all_uses(Name temporary) const;

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  const NameMap<Lifetime>& lifetimes_;
  mutable NameMap<NameSet> common_loops_;
};

}  // namespace polyloom
