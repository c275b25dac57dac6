#include "bindings.hpp"
#include "polyloom/schedule.hpp"
#include "polyloom/verify.hpp"

namespace polyloom::python {
namespace {

/// The fields of `polyloom._verification.AccessReport`, in order.
nb::object report_to_python(const AccessReport& report) {
  nb::list explanations;
  for (const std::string& explanation : report.explanations) explanations.append(explanation);
  return nb::make_tuple(report.statement, to_string(report.access), report.is_write,
                        to_string(report.order), to_string(report.bounds), nb::tuple(explanations));
}

nb::object verify_from_python(const Program& program, Name entrypoint) {
  const Verification verification = [&] {
    const nb::gil_scoped_release unlocked;
    return verify(program, entrypoint);
  }();
  nb::list accesses;
  for (const AccessReport& each : verification.accesses) accesses.append(report_to_python(each));
  nb::list requirements;
  for (const Requirement& each : verification.requirements) requirements.append(each.description);
  return nb::make_tuple(to_string(verification.verdict()), verification.is_accepted, accesses,
                        requirements, to_string(verification));
}

/// The reports on the accesses, if generating code would refuse `schedule`.
nb::list faults_of(const Schedule& schedule) {
  const Verification verification = [&] {
    const nb::gil_scoped_release unlocked;
    return verify_schedule(schedule);
  }();
  nb::list accesses;
  if (verification.is_accepted) return accesses;
  for (const AccessReport& each : verification.accesses) accesses.append(report_to_python(each));
  return accesses;
}

const Bindings verification_bindings([](nb::module_& core) {
  core.def("verify", verify_from_python);
  core.def("faults_of", faults_of);
});

}  // namespace
}  // namespace polyloom::python
