#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "polyloom/executor.hpp"

namespace polyloom {

struct Measurement {
  double seconds = 0;   ///< Of one call.
  std::string failure;  ///< Why the schedule is dropped; empty if it is right.
};

/// Builds, checks and times schedules of one kernel, on copies of its arguments. Several threads
/// may use one at once.
class Examiner {
 public:
  /// `arguments` are sizes, other values and host arrays, which must outlive this. The other
  /// arrays are random.
  Examiner(const Program& program, NamedArguments arguments, const Device& device = {});

  /// `steps` are spelled as in a kernel file. Throws only if the plain kernel cannot run.
  [[nodiscard]] Measurement measure(const std::string& steps) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

struct TuneOptions {
  double budget_seconds = 30;  ///< No candidate but the first starts later than this.
  Device device = {};
  std::string folder = {};  ///< For the winners; by default "tuned" in `cache_folder()`.
  bool retunes = false;     ///< Search even if a winner is stored.
};

struct Candidate {
  size_t number = 0;
  std::string steps;
};

struct Tuned {
  Program program;  ///< `schedule_of` shows its steps, and what else was tried.
  double seconds = 0;
  std::string path;  ///< Of the stored winner; empty if there is none.
  bool is_reused = false;
};

/// A search among the schedules that `plan_schedule` gives for other choices. It hands out
/// candidates, and takes their measurements in any order and from any process. Each new best is
/// stored at once.
class Tuner {
 public:
  /// Throws if the stored winner is damaged or of a later release, and leaves it as it is.
  Tuner(const Program& program, const NamedArguments& arguments, const TuneOptions& options = {});

  /// Nothing if the budget is spent, or if there is none until more are recorded.
  [[nodiscard]] std::optional<Candidate> propose();
  /// Warns of a candidate that is dropped.
  void record(size_t number, const Measurement& measurement);
  [[nodiscard]] const Examiner& examiner() const;
  /// One line, with a bar.
  [[nodiscard]] std::string progress() const;

  /// Times the best few again, one at a time. After an interrupt it takes the best as it stands,
  /// and a later search goes on from there.
  [[nodiscard]] Tuned finish(bool is_interrupted = false);

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// Runs a `Tuner` in this thread. `goes_on` gets the progress after each candidate, and may
/// interrupt the search.
[[nodiscard]] Tuned autotune(const Program& program, const NamedArguments& arguments,
                             const TuneOptions& options = {},
                             const std::function<bool(const std::string&)>& goes_on = {});

/// `auto_schedule` for the sizes and types of a call.
[[nodiscard]] Program auto_schedule_for(const Program& program, const NamedArguments& arguments,
                                        const Device& device = {});

/// Such as "1.250 ms".
[[nodiscard]] std::string show_duration(double seconds);

}  // namespace polyloom
