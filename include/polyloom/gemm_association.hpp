#pragma once

#include <cstdint>
#include <string>

#include "polyloom/gemm.hpp"

namespace polyloom::gemm {

/// The order in which the factors of each term are multiplied.
struct Association {
  std::string formula;  ///< Such as "K*(I*S) + (L*I)*T", without coefficients.
  /// For one element, of entries that may differ from zero and that reach the result. Products of
  /// shared matrices alone are not counted, and those that terms have in common count once.
  int64_t multiplications = 0;
};

[[nodiscard]] Association cheapest_association(const Operation& operation);

}  // namespace polyloom::gemm
