#pragma once

#include <map>
#include <optional>
#include <string>

namespace polyloom::tune {

using Choices = std::map<std::string, int64_t>;

/// The best schedule so far for one kernel, call and device. See docs/tuning.md for the format.
struct Winner {
  std::string kernel = {};
  std::string device = {};
  std::string call = {};
  double seconds = 0;
  bool is_finished = false;  ///< Else its search was cut short.
  Choices choices = {};
  std::string steps = {};
};

/// Nothing if there is no such file. Throws if it is damaged or of a later release.
[[nodiscard]] std::optional<Winner> read_winner(const std::string& path);

/// Replaces the file at once or not at all. Returns whether it did.
[[nodiscard]] bool write_winner(const std::string& path, const Winner& winner);

/// Renames the file to one that nothing overwrites, and returns that.
std::string set_aside(const std::string& path);

[[noreturn]] void reject_winner(const std::string& path, const std::string& reason);

/// "a=1, b=2"
[[nodiscard]] std::string to_string(const Choices& choices);

}  // namespace polyloom::tune
