#pragma once

#include "polyloom/gemm.hpp"

namespace polyloom::gemm {

/// Throws unless `name` can stand in C source. `what` is such as "a matrix".
void check_identifier(Name name, std::string_view what);

}  // namespace polyloom::gemm
