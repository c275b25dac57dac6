#include "polyloom/auto_schedule.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "support/text.hpp"
#include "tune/schedulers.hpp"

namespace polyloom {
namespace {

/// One of the program's kernels that the entrypoint calls; empty if there is none.
Name find_callee(const Program& program) {
  Name callee;
  for (const Statement& statement : program.entrypoint().statements) {
    if (statement.value.is(ExprKind::Call) && program.kernels.contains(statement.value->name))
      callee = statement.value->name;
  }
  return callee;
}

Name find_hardware_loop(const Program& program) {
  for (const Kernel& kernel : program.kernels) {
    for (const Iname& iname : kernel.inames) {
      if (iname.tag.is_hardware()) return iname.name;
    }
  }
  return {};
}

void schedule_for_target(tune::Plan& plan) {
  const Target::Language language = plan.kernel().target.language;
  if (language == Target::Language::C || language == Target::Language::Default)
    return plan.run_optimistically(tune::schedule_for_cpu);
  if (language != Target::Language::Ispc) return tune::schedule_for_gpu(plan);
  plan.note(fmt::format("there is no scheduler for the target '{}'", to_string(language)));
}

}  // namespace

AutoSchedule plan_schedule(const Program& program, const ScheduleOptions& options) {
  tune::Plan plan(program, options);
  if (const Name loop = find_hardware_loop(program); !loop.empty()) {
    plan.note(fmt::format("it has a schedule already: loop '{}' runs in parallel", loop));
    return std::move(plan).finish();
  }
  for (Name callee = find_callee(program); !callee.empty(); callee = find_callee(plan.program()))
    plan.apply("inline_callable_kernel", {callee});
  schedule_for_target(plan);
  return std::move(plan).finish();
}

Program auto_schedule(const Program& program, const SizeHints& parameters) {
  return plan_schedule(program, {parameters}).program;
}

std::string schedule_of(const Program& program, StepSyntax syntax) {
  const std::string steps = tune::recorded_steps(program.entrypoint());
  if (steps.empty()) {
    const AutoSchedule at_large_sizes = plan_schedule(program, {});
    return "# The kernel is unchanged.\n" +
           (at_large_sizes.steps.empty()
                ? at_large_sizes.text
                : "# it was not scheduled, or was too small to gain at the sizes given\n");
  }
  if (syntax == StepSyntax::KernelFile) return steps;
  std::string text;
  for (std::string& line : split(steps, '\n')) {
    if (!line.starts_with('#')) {
      line.insert(line.find('(') + 1, line.ends_with("()") ? "knl" : "knl, ");
      text += "knl = lp.";
    }
    text += line + "\n";
  }
  return text;
}

}  // namespace polyloom
