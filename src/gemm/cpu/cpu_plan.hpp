#pragma once

#include "gemm/plan.hpp"

namespace polyloom::gemm {

/// Threads share out the elements, and compute one product after the other in vector registers.
/// It takes any operation and applies to any call.
[[nodiscard]] Plan cpu_plan(const Problem& problem);

}  // namespace polyloom::gemm
