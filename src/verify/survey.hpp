#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <vector>

#include "analysis/cells.hpp"
#include "analysis/conflicts.hpp"
#include "analysis/reachability.hpp"
#include "polyloom/verify.hpp"
#include "verify/meetings.hpp"
#include "verify/timeline.hpp"

namespace polyloom {

/// How the concurrent loops of the untransformed kernel are taken to run.
enum class Reading : uint8_t {
  Sequential,
  /// All iterations of a loop reach a barrier that the user wrote in it before any goes on.
  AtBarriers,
  /// The same holds between any two statements, for the iterations that run together.
  Lockstep,
};

/// What all the checks of one schedule share: its accesses, and what was found about them.
class Survey {
 public:
  enum class Mode : uint8_t { Throw, Report };
  enum class Aspect : uint8_t { Order, Bounds };

  Survey(const Schedule& schedule, const IterationSpaces& known, Mode mode);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const Kernel& kernel;
  const IterationSpaces spaces;
  const Conflicts conflicts;
  const Elements& elements;
  const Meetings meetings;
  const Reachability reachability;
  const Timeline timeline;
  Reading reading = Reading::Sequential;  ///< The one that kept order is being checked against.

  /// All accesses. Those of variables that nothing writes have no `subscripts`.
  [[nodiscard]] const std::deque<Site>& sites() const { return sites_; }
  /// The accesses of each piece of storage that is written, in the order of the schedule.
  [[nodiscard]] const std::vector<Sites>& storages() const { return storages_; }

  /// Calls `is_last` on the pairs of `sites` with a write that may touch one element, the earlier
  /// one first, and tells whether it stopped the search. A write is also paired with itself.
  /// `matters`, if given, is a cheaper test that a pair must pass first.
  bool search_pairs(
      const Sites& sites, const std::function<bool(const Site&, const Site&)>& is_last,
      const std::function<bool(const Statement&, const Statement&)>& matters = {}) const;

  /// Throws `error`, or reports it against `sites`.
  void refuse(Aspect aspect, const Sites& sites, bool is_proved, const Error& error);
  /// Whether `check` refuses nothing. It leaves no trace in the report.
  [[nodiscard]] bool passes(const std::function<void()>& check);
  /// Reports a doubt that does not stop code from being generated.
  void doubt(Aspect aspect, const Sites& sites, const std::string& explanation);

  [[nodiscard]] const LoopTag& tag_of(Name iname) const { return kernel.inames.at(iname).tag; }
  [[nodiscard]] bool is_reporting() const { return mode_ == Mode::Report; }
  [[nodiscard]] Verification report() const;

 private:
  void record(Aspect aspect, const Sites& sites, Verdict verdict, const std::string& explanation);

  Mode mode_;
  std::deque<Site> sites_;
  std::vector<Sites> storages_;
  std::unordered_map<const Site*, AccessReport> findings_;
  bool is_accepted_ = true;
};

/// `sites`, cut wherever `are_parted` holds for two neighbours.
[[nodiscard]] std::vector<Sites> runs_of(
    const Sites& sites, const std::function<bool(const Statement&, const Statement&)>& are_parted);

/// The points for which some values of `variables` lie in `set`.
[[nodiscard]] Set projected(const Set& set, const NameSet& variables);

/// Whether the user has said that these accesses need no barrier and no dependency.
[[nodiscard]] bool are_nosync(const Site& a, const Site& b);

}  // namespace polyloom
