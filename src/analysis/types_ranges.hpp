#pragma once

#include "polyloom/expr.hpp"

namespace polyloom {

/// Sizes and loop variables of 32 bits stay below this, which leaves room for a sum of two of them
/// and a constant. A call with larger ones gets 64-bit indices.
constexpr int64_t narrow_size_limit = 1'000'000'000;

/// Holds the values that an integer would have if nothing wrapped around.
struct ValueRange {
  double low = -narrow_size_limit;
  double high = narrow_size_limit;

  [[nodiscard]] static ValueRange of_type(const DType& integer);
  [[nodiscard]] bool fits(const DType& integer) const;
  /// With each end moved into `outer`.
  [[nodiscard]] ValueRange within(const ValueRange& outer) const;

  [[nodiscard]] ValueRange operator-() const { return {-high, -low}; }
};

/// The range of an operator of two or more integers, taken from the left, or of a negation.
/// Operators on bits give any value of `type`.
[[nodiscard]] ValueRange range_of(ExprKind kind, const ValueRange& a, const ValueRange& b,
                                  const DType& type);

}  // namespace polyloom
