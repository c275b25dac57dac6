#include "bindings.hpp"

namespace polyloom::python {
namespace {

const Bindings kernel_bindings([](nb::module_& core) {
  nb::class_<Expr>(core, "Expr");
  nb::class_<Kernel>(core, "Kernel");
  nb::class_<Program>(core, "Program");
});

}  // namespace
}  // namespace polyloom::python
