#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Typical values of integer arguments. They steer choices, and never limit the sizes of a call.
using SizeHints = NameMap<int64_t>;

/// A number that a scheduler picked, such as the length of a tile, and others that would work.
struct Choice {
  std::string name;
  int64_t value = 0;
  std::vector<int64_t> alternatives = {};
};

struct ScheduleOptions {
  SizeHints parameters = {};
  std::map<std::string, int64_t> choices = {};  ///< By name; they replace the scheduler's own.
};

struct AutoSchedule {
  Program program;
  std::vector<std::string> steps;  ///< As a kernel file spells them; none if nothing would help.
  std::vector<Choice> choices;
  std::string text;  ///< The steps, with the reasons as `#` comments.
};

/// Schedules the entrypoint for its target, from a model of the machine. Nothing is compiled or
/// run. A kernel that is wrong as it stands is an error; one that cannot be improved comes back
/// unchanged, and `schedule_of` says why.
[[nodiscard]] AutoSchedule plan_schedule(const Program& program, const ScheduleOptions& options);

/// The program of `plan_schedule`.
[[nodiscard]] Program auto_schedule(const Program& program, const SizeHints& parameters = {});

enum class StepSyntax : uint8_t {
  Python,      ///< `knl = lp.split_iname(knl, "i", 16)`
  KernelFile,  ///< `split_iname("i", 16)`
};

/// The steps that scheduled this program, one to a line, with the reasons as `#` comments. If there
/// are none, the reasons why `auto_schedule` leaves it unchanged.
[[nodiscard]] std::string schedule_of(const Program& program,
                                      StepSyntax syntax = StepSyntax::Python);

}  // namespace polyloom
