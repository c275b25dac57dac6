#include "tune/search/winner_file.hpp"

#include <charconv>
#include <filesystem>
#include <random>

#include "runtime/files.hpp"
#include "support/text.hpp"

namespace polyloom::tune {
namespace {

constexpr int winner_version = 1;

template <class Number>
Number number_in(std::string_view text, const std::string& path) {
  Number number = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc() || end != text.data() + text.size()) {
    reject_winner(path, "it has text where a number should be");
  }
  return number;
}

Choices choices_in(const std::string& text, const std::string& path) {
  Choices choices;
  for (const std::string& entry : split(text, ',')) {
    const size_t equals = entry.rfind('=');
    choices[entry.substr(0, equals)] = number_in<int64_t>(entry.substr(equals + 1), path);
  }
  return choices;
}

/// Only letters, digits and punctuation on one line, whatever a driver calls its device.
std::string on_one_line(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

}  // namespace

std::optional<Winner> read_winner(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return std::nullopt;
  const std::optional<std::string> text = runtime::read_file(path);
  if (!text) reject_winner(path, "it cannot be read");

  const std::vector<std::string> lines = split(*text, '\n');
  const auto steps = std::find(lines.begin(), lines.end(), "steps:");
  const auto field = [&](const std::string& title) {
    for (auto line = lines.begin(); line != steps; ++line) {
      if (line->starts_with(title + ":")) return std::string(trim(line->substr(title.size() + 1)));
    }
    reject_winner(path, fmt::format("it has no '{}'", title));
  };
  if (const int version = number_in<int>(field("version"), path); version != winner_version) {
    throw Error(
        ErrorKind::Unsupported,
        fmt::format("the tuning file '{}' has version {}, and this release reads version {}", path,
                    version, winner_version),
        {.fix = "use a newer release, or retune, which sets the file aside"});
  }
  if (steps == lines.end() || lines.back() != "end") reject_winner(path, "its end is missing");
  Winner winner{field("kernel"),
                field("device"),
                field("call"),
                number_in<double>(field("seconds"), path),
                field("search") == "finished",
                choices_in(field("choices"), path)};
  for (auto line = steps + 1; line + 1 != lines.end(); ++line) winner.steps += *line + "\n";
  return winner;
}

bool write_winner(const std::string& path, const Winner& winner) {
  std::string text = fmt::format(
      "# The fastest schedule that Polyloom's autotune found.\nversion: {}\nkernel: {}\ndevice: "
      "{}\n"
      "call: {}\nseconds: {:.4g}\nsearch: {}\nchoices: {}\nsteps:\n",
      winner_version, winner.kernel, on_one_line(winner.device), winner.call, winner.seconds,
      winner.is_finished ? "finished" : "interrupted", to_string(winner.choices));
  for (const std::string& line : split(winner.steps, '\n')) text += "  " + line + "\n";
  std::error_code failure;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), failure);
  const std::string draft = fmt::format("{}.{:08x}", path, std::random_device()());
  const bool is_written = runtime::write_file(draft, text + "end\n");
  if (is_written) std::filesystem::rename(draft, path, failure);
  if (is_written && !failure) return true;
  std::filesystem::remove(draft, failure);
  return false;
}

std::string set_aside(const std::string& path) {
  std::error_code failure;
  std::string aside;
  for (int number = 1; aside.empty() || std::filesystem::exists(aside, failure); ++number) {
    aside = fmt::format("{}.old{}", path, number);
  }
  std::filesystem::rename(path, aside, failure);
  if (failure) reject_winner(path, "it cannot be renamed: " + failure.message());
  return aside;
}

void reject_winner(const std::string& path, const std::string& reason) {
  throw Error(ErrorKind::General, fmt::format("the tuning file '{}' is damaged: {}", path, reason),
              {.fix = "repair it, or retune, which sets the file aside"});
}

std::string to_string(const Choices& choices) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : choices) parts.push_back(fmt::format("{}={}", name, value));
  return join(parts, ", ");
}

}  // namespace polyloom::tune
