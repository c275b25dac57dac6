#pragma once

#include <cmath>
#include <cstdint>

namespace polyloom {

/// The bits of the nearest float16.
[[nodiscard]] inline uint16_t to_half(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::fabs(value);
  if (std::isnan(value)) return 0x7e00;
  if (size >= 65520) return static_cast<uint16_t>(sign | 0x7c00);
  const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
  // A significand that rounds up to 2 carries into the exponent.
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<uint16_t>(sign | ((exponent + 14) * 1024 + significand));
}

}  // namespace polyloom
