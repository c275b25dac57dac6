#pragma once

#include <cstdint>
#include <limits>

/// 64-bit arithmetic that throws instead of wrapping. The most negative value counts as overflow,
/// so negation is always safe.
namespace polyloom::poly {

/// Throws an `Error` of kind `Limit`.
[[noreturn]] void throw_overflow();

[[nodiscard]] inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum) || sum == std::numeric_limits<int64_t>::min()) {
    throw_overflow();
  }
  return sum;
}

[[nodiscard]] inline int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product == std::numeric_limits<int64_t>::min()) {
    throw_overflow();
  }
  return product;
}

/// These three need a positive divisor.
[[nodiscard]] constexpr int64_t divide_down(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
[[nodiscard]] constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}
[[nodiscard]] constexpr int64_t residue(int64_t value, int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

}  // namespace polyloom::poly
