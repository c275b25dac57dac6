#include "polyloom/autotune.hpp"

#include "call_arrays.hpp"

namespace polyloom::python {
namespace {

/// A `Tuner` or an `Examiner`, and the arrays that it reads.
template <class Core>
struct WithArguments {
  HostArguments arguments;
  Core core;
};

/// `choice` is None, text or a pyopencl queue.
Device device_for(const Program& program, nb::handle choice) {
  if (choice.is_none()) return {};
  if (!nb::isinstance<nb::str>(choice)) return device_of_queue(choice);
  return Device::open(program.entrypoint().target.language, nb::cast<std::string>(choice));
}

template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

nb::tuple measured(const Examiner& examiner, const std::string& steps) {
  const Measurement result = unlocked([&] { return examiner.measure(steps); });
  return nb::make_tuple(result.seconds, result.failure);
}

void bind_examiner(nb::module_& core) {
  using Held = WithArguments<Examiner>;
  nb::class_<Held>(core, "Examiner")
      .def(
          "__init__",
          [](Held* self, const Program& program, const nb::dict& parameters, nb::handle device) {
            HostArguments arguments = take_host_arguments(parameters);
            Examiner examiner(program, arguments.values, device_for(program, device));
            new (self) Held{std::move(arguments), std::move(examiner)};
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("measure",
           [](const Held& self, const std::string& steps) { return measured(self.core, steps); });
}

void bind_tuner(nb::module_& core) {
  using Held = WithArguments<Tuner>;
  nb::class_<Held>(core, "Tuner")
      .def(
          "__init__",
          [](Held* self, const Program& program, const nb::dict& parameters, nb::handle device,
             double budget, const std::string& folder, bool retunes) {
            HostArguments arguments = take_host_arguments(parameters);
            Tuner tuner(program, arguments.values,
                        {budget, device_for(program, device), folder, retunes});
            new (self) Held{std::move(arguments), std::move(tuner)};
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("propose",
           [](Held& self) -> nb::object {
             const std::optional<Candidate> next = unlocked([&] { return self.core.propose(); });
             return next ? nb::object(nb::make_tuple(next->number, next->steps)) : nb::none();
           })
      .def("measure",
           [](const Held& self, const std::string& steps) {
             return measured(self.core.examiner(), steps);
           })
      .def("record",
           [](Held& self, size_t number, double seconds, const std::string& failure) {
             self.core.record(number, {seconds, failure});
           })
      .def("progress", [](const Held& self) { return self.core.progress(); })
      .def("finish", [](Held& self, bool is_interrupted) {
        return unlocked([&] { return self.core.finish(is_interrupted).program; });
      });
}

const Bindings autotune_bindings([](nb::module_& core) {
  bind_examiner(core);
  bind_tuner(core);
});

}  // namespace
}  // namespace polyloom::python
