#pragma once

#include <cstdint>
#include <string_view>

namespace polyloom {

[[nodiscard]] uint64_t hash_text(std::string_view text);

/// Order matters.
[[nodiscard]] constexpr uint64_t hash_combine(uint64_t seed, uint64_t value) {
  const uint64_t mixed = (seed ^ value) * 0x9e3779b97f4a7c15ULL + 0x632be59bd9b4e019ULL;
  return mixed ^ (mixed >> 29U);
}

}  // namespace polyloom
