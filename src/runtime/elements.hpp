#pragma once

#include "polyloom/array.hpp"

namespace polyloom::runtime {

/// Fills a host array with floating-point numbers in [0, 1), or integers from `first` to `last`.
void fill_randomly(const ArrayView& array, uint64_t seed, int64_t first, int64_t last);

}  // namespace polyloom::runtime
