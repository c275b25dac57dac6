#include "analysis/types_ranges.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/types_values.hpp"

namespace polyloom {
namespace {

double magnitude(const ValueRange& range) { return std::max(-range.low, range.high); }

/// For an operation that is monotonic in each operand. The cap keeps infinities out.
template <class Operation>
ValueRange at_corners(const ValueRange& a, const ValueRange& b, const Operation& operation) {
  constexpr double cap = 1e30;
  const auto [low, high] = std::minmax({operation(a.low, b.low), operation(a.low, b.high),
                                        operation(a.high, b.low), operation(a.high, b.high)});
  return ValueRange{low, high}.within({-cap, cap});
}

}  // namespace

ValueRange ValueRange::of_type(const DType& integer) {
  return {static_cast<double>(lowest_value(integer)), static_cast<double>(highest_value(integer))};
}

ValueRange ValueRange::within(const ValueRange& outer) const {
  return {std::clamp(low, outer.low, outer.high), std::clamp(high, outer.low, outer.high)};
}

ValueRange range_of(ExprKind kind, const ValueRange& a, const ValueRange& b, const DType& type) {
  using enum ExprKind;
  const ValueRange count = b.within({0, 100});
  switch (kind) {
    case Negate:
      return -a;
    case Sum:
      return {a.low + b.low, a.high + b.high};
    case Product:
      return at_corners(a, b, std::multiplies());
    case FloorDivide:
    case Quotient:
      if (b.low < 1) return {-magnitude(a), magnitude(a)};
      return at_corners(a, b, [](double x, double y) { return std::floor(x / y); });
    case Remainder:
    case Residue:
      return {std::min(b.low + 1, 0.0), std::max(b.high - 1, 0.0)};
    case ShiftLeft:
      return at_corners(a, count, [](double x, double y) { return x * std::exp2(y); });
    case ShiftRight:
      return at_corners(a, count, [](double x, double y) { return std::floor(x / std::exp2(y)); });
    case Power: {
      const double most = std::min(std::pow(std::max(magnitude(a), 1.0), count.high), 1e30);
      return {a.low < 0 ? -most : 0, most};
    }
    case Minimum:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Maximum:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Conditional:
    case Lanes:
      return {std::min(a.low, b.low), std::max(a.high, b.high)};
    case BitAnd:
      if (b.low >= 0) return {0, b.high};
      [[fallthrough]];
    default:
      return ValueRange::of_type(a.fits(type) && b.fits(type) ? type : int64);
  }
}

}  // namespace polyloom
