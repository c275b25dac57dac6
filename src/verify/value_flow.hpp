#pragma once

#include <optional>

#include "verify/survey.hpp"

namespace polyloom {

/// A read of a temporary that gets its value from other writes than it originally did. In `pairs`
/// the read has no primes, and the write has one.
struct ChangedFlow {
  const Site* write;
  Case pairs;
  bool is_lost;  ///< The write no longer reaches the read; otherwise it newly does.
};

/// Sorts the writes of a temporary into series that differ only in their places and values. Each
/// write of a series hides the ones before it from every read that does not stand between them.
class LastWrites {
 public:
  LastWrites(const Survey& survey, const Sites& writes);

  /// Those that are not hidden from `read`, in the order of the schedule.
  [[nodiscard]] Sites around(const Site& read) const;

 private:
  const Survey& survey_;
  std::vector<Sites> series_;
};

/// Whether one of the first reads among `sites` would, in a plain loop, get entries of a shared
/// temporary that other lanes have yet to write. All its lanes are then taken to run in step.
[[nodiscard]] bool has_read_meant_for_lanes(const Survey& survey, const Sites& sites,
                                            const Sites& writes);

/// Compares which writes reach `read` originally and in the schedule, among those with equal
/// `pinned` inames. Exact, and far more costly than comparing the order of all conflicting pairs.
[[nodiscard]] std::optional<ChangedFlow> find_changed_flow(const Survey& survey, const Site& read,
                                                           const Sites& writes,
                                                           const NameSet& pinned,
                                                           bool runs_in_step = false);

}  // namespace polyloom
