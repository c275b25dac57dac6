#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "polyloom/error.hpp"
#include "polyloom/name.hpp"

template <>
struct fmt::formatter<polyloom::Name> {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(polyloom::Name name, fmt::format_context& context) {
    return std::copy(name.str().begin(), name.str().end(), context.out());
  }
};

namespace polyloom {

[[nodiscard]] std::string_view trim(std::string_view text);
/// The trimmed pieces between separators, less the empty ones.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
[[nodiscard]] std::string join(const std::vector<Name>& names, std::string_view separator);
/// "'a', 'b' and 'c'"
[[nodiscard]] std::string quoted_list(const std::vector<Name>& names);

/// Shell-style: `*`, `?` and `[...]`.
[[nodiscard]] bool glob_matches(const std::string& pattern, const std::string& text);
[[nodiscard]] bool is_glob(std::string_view pattern);

/// A fix for a misspelled name: "did you mean 'x'?", or a short list of the known ones.
[[nodiscard]] std::string suggest(Name unknown, const std::vector<Name>& known);

}  // namespace polyloom
