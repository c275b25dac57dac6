#include <cstdio>

#include "emit/emit.hpp"
#include "lower/lower.hpp"
#include "schedule/preprocess.hpp"
#include "support/text.hpp"
#include "verify/check.hpp"

namespace polyloom {

GeneratedCode generate_code(const Program& program, Name entrypoint, const CallPromises& promises) {
  Program targeted = program;
  for (const Kernel& kernel : program.kernels) {
    if (kernel.target.language != Target::Language::Default) continue;
    targeted.kernels.edit(
        kernel.name, [](Kernel& edited) { edited.target.language = Target::Language::OpenCL; });
  }
  const Schedule schedule = linearize(preprocess_finally(targeted, entrypoint));
  std::vector<Requirement> requirements = check_schedule(schedule);
  GeneratedCode code = emit(lower(schedule, promises));
  code.requirements = std::move(requirements);
  if (schedule.kernel.options.write_code) {
    fmt::print("{}\n", code.device_code);
    std::fflush(stdout);
  }
  return code;
}

}  // namespace polyloom
