#pragma once

#include "bindings.hpp"

namespace polyloom::python {

/// Converts a pymbolic tree or a number. Its rarer nodes are left to `polyloom._expressions`, and
/// typed numbers to `polyloom._literals`.
[[nodiscard]] Expr expr_from_pymbolic(nb::handle node);

}  // namespace polyloom::python
