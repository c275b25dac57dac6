#pragma once

#include <string>
#include <string_view>

#include "polyloom/fields.hpp"
#include "polyloom/parse.hpp"

/// A saved program is a header, then the fields of each struct in order.
///
/// Integers are zigzag varints; texts and lists have their length in front; a name is its text
/// the first time, and its number after that. The first value of each struct is preceded by the
/// names of its fields, so a release that adds a field still reads older data, leaving that field
/// at its default. Enumerators are saved by number: add new ones at the end. Any other change
/// needs a new `version`, and a reader for the old one.
namespace polyloom::saved {

inline constexpr std::string_view magic = "polyloom";
inline constexpr char version = 1;
inline constexpr int deepest = 4 * max_nesting;

/// `body` behind the magic word, the version and a checksum.
[[nodiscard]] std::string with_header(std::string_view body);

}  // namespace polyloom::saved
