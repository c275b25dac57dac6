#include "polyloom/launcher.hpp"

#include "bindings.hpp"

namespace polyloom::python {
namespace {

nb::tuple launcher_fields(const Program& program, Name entrypoint, Name name, bool is_private,
                          bool checks_overlap) {
  const Launcher launcher = [&] {
    const nb::gil_scoped_release unlocked;
    return make_launcher(generate_code(program, entrypoint), {name, is_private, checks_overlap});
  }();
  nb::list parameters;
  for (const auto& [argument, type, spelled] : launcher.parameters) {
    parameters.append(nb::make_tuple(to_python(argument.str()), type, spelled));
  }
  nb::dict files;
  for (const auto& [suffix, text] : launcher.files()) files[suffix.c_str()] = to_python(text);
  return nb::make_tuple(launcher.name, parameters, files);
}

const Bindings launcher_bindings([](nb::module_& core) { core.def("launcher", launcher_fields); });

}  // namespace
}  // namespace polyloom::python
