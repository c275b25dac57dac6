#include "polyloom/target.hpp"

#include <algorithm>
#include <array>

namespace polyloom {
namespace {

// In the order of `Target::Language`.
constexpr auto language_names =
    std::to_array<std::string_view>({"default", "c", "opencl", "cuda", "ispc", "hip", "sycl"});

}  // namespace

std::string to_string(Target::Language language) {
  return std::string(language_names.at(static_cast<size_t>(language)));
}

std::optional<Target::Language> find_language(std::string_view name) {
  const auto* found = std::find(language_names.begin(), language_names.end(), name);
  if (found == language_names.end()) return std::nullopt;
  return static_cast<Target::Language>(found - language_names.begin());
}

}  // namespace polyloom
