#include "call_arrays.hpp"
#include "polyloom/parse.hpp"
#include "polyloom/pictures.hpp"
#include "structs.hpp"

namespace polyloom::python {
namespace {

template <class Value>
NameMap<Value> sizes_from(const nb::dict& given) {
  NameMap<Value> sizes;
  for (const auto [name, value] : given) from_python(value, sizes[convert<Name>(name)]);
  return sizes;
}

template <class T>
nb::object optional_object(const std::optional<T>& value) {
  return value ? nb::cast(*value) : nb::none();
}

/// An entry of `strides` is an integer, an expression or None.
nb::object stride_to_python(const Expr& stride) {
  return stride.is(ExprKind::Integer) ? to_python(stride->integer) : to_python(stride);
}

nb::tuple strides_to_python(const Strides& strides) {
  nb::list pairs;
  for (const auto& [axis, stride] : strides)
    pairs.append(nb::make_tuple(axis, stride_to_python(stride)));
  return nb::tuple(pairs);
}

const char* direction_to_python(AccessDirection direction) {
  return direction == AccessDirection::Load ? "load" : "store";
}

const char* granularity_to_python(Granularity granularity) {
  return granularity == Granularity::Lane ? "workitem" : "subgroup";
}

CountOptions count_options_from(const nb::dict& given) {
  CountOptions options;
  from_python(given["subgroup_size"], options.subgroup_size);
  from_python(given["entrypoint"], options.entrypoint);
  from_python(given["subscripts"], options.count_subscripts);
  if (!given["within"].is_none()) from_python(given["within"], options.within);
  options.redundancy = static_cast<Redundancy>(convert<int64_t>(given["redundancy"]));
  return options;
}

/// Each text is one part of a union; their variables correspond by position.
Count count_union(const Kernel& kernel, nb::handle texts) {
  Set set;
  std::vector<Name> variables;
  for (const std::string& text : convert<std::vector<std::string>>(texts)) {
    const Domain domain = parse_domain(text);
    if (set.empty()) variables = domain.inames;
    NameMap<Affine> renaming;
    for (size_t axis = 0; axis < variables.size(); ++axis) {
      renaming.emplace(domain.inames.at(axis), Affine(variables[axis]));
    }
    set.push_back(domain.constraints);
    for (Constraint& constraint : set.back())
      constraint.value = constraint.value.substitute(renaming);
  }
  return count_points(set, NameSet(variables), kernel.assumptions);
}

void bind_counts(nb::module_& core) {
  nb::class_<Count>(core, "Count")
      .def(nb::init<int64_t>())
      .def("parameters", &Count::parameters)
      .def("data_symbols", &Count::data_symbols)
      .def("is_exact", &Count::is_exact)
      .def("certain", &Count::certain)
      .def("evaluate",
           [](const Count& self, const nb::dict& digits) {
             return self.evaluate_digits(sizes_from<std::string>(digits));
           })
      .def("add", [](const Count& a, const Count& b) { return a + b; })
      .def("multiply", [](const Count& a, const Count& b) { return a * b; })
      .def("equals", [](const Count& a, const Count& b) { return a == b; })
      .def("formula", to_formula)
      .def("__str__", [](const Count& self) { return to_string(self); });
  core.def("count_union", count_union);
  core.def("canonical_stride", [](nb::handle stride) {
    return stride_to_python(canonical_stride(convert<Expr>(stride)));
  });

  core.def("count_operations", [](const Program& program, const nb::dict& options) {
    nb::list all;
    for (const auto& [key, count] : count_operations(program, count_options_from(options))) {
      all.append(nb::make_tuple(key.type, key.name, granularity_to_python(key.granularity), count));
    }
    return all;
  });
  core.def("count_accesses", [](const Program& program, const nb::dict& options) {
    nb::list all;
    for (const auto& [key, count] : count_accesses(program, count_options_from(options))) {
      all.append(nb::make_tuple(to_python(key.space), key.type, strides_to_python(key.lane_strides),
                                strides_to_python(key.group_strides),
                                direction_to_python(key.direction), key.variable, key.tags,
                                granularity_to_python(key.granularity), count));
    }
    return all;
  });
  core.def("count_synchronization", [](const Program& program, Name entrypoint) {
    const Synchronization steps = count_synchronization(program, entrypoint);
    return nb::make_tuple(steps.launches, steps.local_barriers, steps.global_barriers);
  });
}

void bind_footprints(nb::module_& core) {
  nb::class_<AccessFootprint>(core, "Footprint")
      .def("key",
           [](const AccessFootprint& self) {
             return nb::make_tuple(self.variable,
                                   self.direction == AccessDirection::Load ? "read" : "write");
           })
      .def("is_known", [](const AccessFootprint& self) { return !self.uncountable; })
      .def_ro("is_exact", &AccessFootprint::is_exact)
      .def("require_known", &AccessFootprint::require_known)
      .def("count", &AccessFootprint::count)
      .def("bytes", &AccessFootprint::bytes)
      .def("without_strides", &AccessFootprint::without_strides)
      .def("__str__", [](const AccessFootprint& self) { return to_string(self); });
  core.def("gather_footprints", [](const Program& program, Name entrypoint) {
    nb::list all;
    for (AccessFootprint& footprint : gather_footprints(program, entrypoint))
      all.append(std::move(footprint));
    return all;
  });
}

/// A machine crosses as (name, float32 rate, float64 rate, bandwidth).
CostReport make_cost_report(const Program& program, Name entrypoint, const nb::dict& sizes,
                            nb::handle machine, nb::handle seconds) {
  CostOptions options{
      sizes_from<int64_t>(sizes), {}, convert<std::optional<double>>(seconds), entrypoint};
  if (!machine.is_none()) {
    options.machine = {convert<std::string>(machine[0]), convert<double>(machine[1]),
                       convert<double>(machine[2]), convert<double>(machine[3])};
  }
  return cost_report(program, options);
}

nb::tuple measure_device(nb::handle queue, nb::handle target, const std::string& choice) {
  const Device device = queue.is_none() ? Device::open(convert<Target>(target).language, choice)
                                        : device_of_queue(queue);
  const Machine machine = [&] {
    const nb::gil_scoped_release others_may_run;
    return measure_machine(device);
  }();
  return nb::make_tuple(to_python(machine.name), machine.float32_flops, machine.float64_flops,
                        machine.bandwidth);
}

void bind_cost_reports(nb::module_& core) {
  nb::class_<CostReport>(core, "CostReport")
      .def("totals",
           [](const CostReport& self) {
             const Synchronization& steps = self.synchronization;
             return nb::make_tuple(
                 self.flops, self.bytes_requested, optional_object(self.bytes_touched),
                 optional_object(self.least_traffic), self.local_bytes_requested, self.local_memory,
                 steps.local_barriers, steps.global_barriers, steps.launches);
           })
      .def("html", [](const CostReport& self) { return to_python(to_html(self)); })
      .def("json", [](const CostReport& self) { return to_json(self); })
      .def("__str__", [](const CostReport& self) { return to_python(to_string(self)); });
  core.def("cost_report", make_cost_report, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg().none());
  core.def("measure_machine", measure_device, nb::arg().none(), nb::arg(), nb::arg());
}

void bind_pictures(nb::module_& core) {
  core.def("roofline_svg", [](const nb::dict& given) {
    std::vector<std::pair<std::string, CostReport>> reports;
    for (const auto [label, report] : given) {
      reports.emplace_back(convert<std::string>(label), nb::cast<const CostReport&>(report));
    }
    return roofline_svg(reports);
  });
  core.def("footprint_svg", [](const Program& program, Name entrypoint, const nb::dict& sizes) {
    return footprint_svg(gather_footprints(program, entrypoint), sizes_from<int64_t>(sizes));
  });
  core.def("dependency_graph_dot", [](const Kernel& kernel, bool loop_clusters, bool use_ids) {
    return to_python(dependency_graph_dot(kernel, {loop_clusters, use_ids}));
  });
  core.def("program_html", [](const Program& program) { return to_python(to_html(program)); });
}

const Bindings counting_bindings([](nb::module_& core) {
  bind_counts(core);
  bind_footprints(core);
  bind_cost_reports(core);
  bind_pictures(core);
});

}  // namespace
}  // namespace polyloom::python
