#pragma once

#include <string>
#include <string_view>

#include "polyloom/array.hpp"

/// NumPy's file format, for little-endian numbers.
namespace polyloom::cli {

/// Errors name the file as `path`.
[[nodiscard]] Array parse_npy(std::string_view bytes, const std::string& path);
[[nodiscard]] Array read_npy(const std::string& path);

/// `array` is dense and on the host, with its last axis fastest.
void write_npy(const std::string& path, const ArrayView& array);

}  // namespace polyloom::cli
