#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyloom/code.hpp"

namespace polyloom {

struct Schedule;

/// From best to worst.
enum class Verdict : uint8_t { Proved, Unknown, Violated };

/// What is known about one read or write.
struct AccessReport {
  Name statement;
  Expr access;
  bool is_write = false;
  /// It is in no race, and keeps its order from the untransformed kernel.
  Verdict order = Verdict::Proved;
  /// It stays inside its array in every call that meets the requirements.
  Verdict bounds = Verdict::Proved;
  /// Of each verdict but `Proved`, with the witness if there is one.
  std::vector<std::string> explanations = {};
};

struct Verification {
  std::vector<AccessReport> accesses;     ///< In the order of the schedule.
  std::vector<Requirement> requirements;  ///< What each call checks.
  bool is_accepted = true;                ///< Whether the checks let code be generated.

  /// The worst of all.
  [[nodiscard]] Verdict verdict() const;
};

/// Runs the checks that generating code runs, but reports on every access instead of throwing at
/// the first fault. Arguments need no types. A kernel that cannot be scheduled still throws.
[[nodiscard]] Verification verify(const Program& program, Name entrypoint = {});
/// The same for a schedule that is at hand.
[[nodiscard]] Verification verify_schedule(const Schedule& schedule);

/// Declares that no two entries of each of the index arrays `arrays` are equal, so that writes
/// through them cannot collide. Calls do not check this.
[[nodiscard]] Kernel assume_distinct(Kernel kernel, const std::vector<Name>& arrays);

/// "proved", "unknown" or "violated".
[[nodiscard]] std::string to_string(Verdict verdict);
/// A table of the accesses, then the explanations and requirements.
[[nodiscard]] std::string to_string(const Verification& verification);

}  // namespace polyloom
