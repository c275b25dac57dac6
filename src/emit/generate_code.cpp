#include <algorithm>
#include <atomic>
#include <cstdio>

#include "emit/emit.hpp"
#include "emit/identifiers.hpp"
#include "lower/grid.hpp"
#include "lower/lower.hpp"
#include "polyloom/source_printer.hpp"
#include "schedule/linearize.hpp"
#include "schedule/preprocess.hpp"
#include "support/text.hpp"
#include "verify/callee_parts.hpp"
#include "verify/check.hpp"

namespace polyloom {
namespace {

constexpr std::string_view lane_function_prefixes[] = {
    "get_local_",         "get_global_", "get_enqueued_", "get_sub_group_",   "get_num_sub_groups",
    "get_max_sub_group_", "sub_group_",  "work_group_",   "intel_sub_group_", "async_work_group_"};

/// Whether OpenCL source, with the user's functions in it, may tell one work-item from a group.
/// No variable is spelled like these functions.
bool may_know_lanes(std::string_view source) {
  const auto is_about_lanes = [](std::string_view word) {
    return word == "barrier" ||
           std::ranges::any_of(lane_function_prefixes,
                               [&](std::string_view prefix) { return word.starts_with(prefix); });
  };
  const auto includes_own_file = [](std::string_view line) {
    return line.find("#include") != std::string_view::npos &&
           !line.starts_with("#include <pyopencl-");
  };
  return std::ranges::any_of(identifiers_in(source), is_about_lanes) ||
         std::ranges::any_of(split(source, '\n'), includes_own_file);
}

void print_to_stdout(const std::string& source) {
  fmt::print("{}\n", source);
  std::fflush(stdout);
}

std::atomic<void (*)(const std::string&)> source_printer = print_to_stdout;

}  // namespace

void set_source_printer(void (*print)(const std::string& source)) { source_printer = print; }

GeneratedCode generate_code(const Program& program, Name entrypoint, const CallPromises& promises) {
  Program targeted = program;
  for (const Kernel& kernel : program.kernels) {
    if (kernel.target.language != Target::Language::Default) continue;
    targeted.kernels.edit(
        kernel.name, [](Kernel& edited) { edited.target.language = Target::Language::OpenCL; });
  }
  const Kernel kernel = preprocess_finally(targeted, entrypoint);
  const IterationSpaces spaces(kernel);
  Schedule schedule = linearize(kernel, spaces);
  std::vector<Requirement> requirements = check_schedule(schedule, spaces);
  check_callee_parts(targeted, entrypoint, requirements);
  GeneratedCode code = emit(lower(schedule, spaces, promises));
  if (wants_lane_loops(schedule.kernel.target) && may_know_lanes(code.device_code)) {
    schedule.kernel.target.architecture.clear();
    code = emit(lower(schedule, spaces, promises));
  }
  code.requirements = std::move(requirements);
  if (schedule.kernel.options.write_code) source_printer.load()(code.device_code);
  return code;
}

}  // namespace polyloom
