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
  [[nodiscard]] bool fits(const DType& integer) const { return lies_in(of_type(integer)); }
  [[nodiscard]] bool lies_in(const ValueRange& outer) const {
    return outer.low <= low && high <= outer.high;
  }
  /// With each end moved into `outer`.
  [[nodiscard]] ValueRange within(const ValueRange& outer) const;

  [[nodiscard]] ValueRange operator-() const { return {-high, -low}; }
};

/// On an int32 temporary whose type was inferred from the sizes that it is assigned. Its uses
/// count as sizes. The value lies in `small_size_range`, or may not even fit.
inline const Tag small_size_tag = {"polyloom.small_size"};
inline const Tag large_size_tag = {"polyloom.large_size"};
constexpr ValueRange small_size_range = {-1.05 * narrow_size_limit, 1.05 * narrow_size_limit};

/// The range of an operator of two or more integers, taken from the left, or of a negation.
/// Operators on bits give any value of `type`, if the operands fit it. A choice takes its branches.
[[nodiscard]] ValueRange range_of(ExprKind kind, const ValueRange& a, const ValueRange& b,
                                  const DType& type);

}  // namespace polyloom
