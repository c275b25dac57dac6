#pragma once

#include <string>

#include "analysis/functions.hpp"
#include "emit/expressions.hpp"

namespace polyloom {

/// Defines a generator such as "philox4x32_f32" as a function of a counter and a key, and returns
/// its name. Real numbers lie in [0, 1).
[[nodiscard]] std::string random_function(const Builtin& generator, Library& library,
                                          ExprPrinter& printer);

/// Defines the function that adds one to a counter, whose first lane is the lowest.
[[nodiscard]] std::string next_counter_function(const DType& counter, Library& library,
                                                ExprPrinter& printer);

}  // namespace polyloom
