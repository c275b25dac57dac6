#include "polyloom/kernel_file.hpp"

#include "polyloom/transformation.hpp"
#include "structs.hpp"

namespace polyloom::python {
namespace {

nb::tuple fields_of_file(const KernelFile& file) {
  return nb::make_tuple(file.transformed, file.untransformed, to_python(file.parameters),
                        to_python(file.fixed_parameters));
}

const Bindings kernel_file_bindings([](nb::module_& core) {
  core.def("parse_kernel_file", [](const std::string& name, const std::string& text) {
    return fields_of_file(parse_kernel_file({name, text}));
  });
  core.def("read_kernel_file",
           [](const std::string& path) { return fields_of_file(read_kernel_file(path)); });
  core.def("transformation_reference", transformation_reference);
});

}  // namespace
}  // namespace polyloom::python
