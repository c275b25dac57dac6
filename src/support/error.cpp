#include "polyloom/error.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace polyloom {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

size_t count_characters(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), continues_character);
}

std::string quote(const Span& span, const std::string& label) {
  // A generated line can be megabytes long, so only this many bytes show on each side.
  constexpr size_t reach = 70;
  const std::string_view text = span.source->text;
  const size_t begin = std::min<size_t>(span.begin, text.size());
  const size_t line_begin = begin == 0 ? 0 : text.rfind('\n', begin - 1) + 1;
  const size_t line_end = std::min(text.find_first_of("\r\n", begin), text.size());

  size_t from = std::max(line_begin, begin - std::min(begin, reach));
  size_t to = std::min(line_end, begin + reach);
  while (from < begin && continues_character(text[from])) ++from;
  while (to < line_end && continues_character(text[to])) ++to;
  const std::string_view cut = from > line_begin ? "..." : "";
  std::string shown =
      fmt::format("{}{}{}", cut, text.substr(from, to - from), to < line_end ? "..." : "");
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char byte) { return byte < ' '; }, ' ');

  const size_t indent = cut.size() + count_characters(text.substr(from, begin - from));
  const size_t end = std::clamp<size_t>(span.end, begin, to);
  const size_t width = std::max<size_t>(count_characters(text.substr(begin, end - begin)), 1);
  const std::string line = std::to_string(1 + std::count(text.begin(), text.begin() + begin, '\n'));
  const size_t column = 1 + count_characters(text.substr(line_begin, begin - line_begin));
  return fmt::format("\n  {}:{}:{}\n  {} | {}\n  {} | {}^{}{}{}", span.source->name, line, column,
                     line, shown, std::string(line.size(), ' '), std::string(indent, ' '),
                     std::string(width - 1, '~'), label.empty() ? "" : " ", label);
}

std::string describe(std::string text, const Error::Details& details) {
  if (details.span) {
    text += quote(details.span, details.label);
  } else if (!details.label.empty()) {
    text += "\n  " + details.label;
  }
  if (!details.fix.empty()) text += "\n  fix: " + details.fix;
  return text;
}

}  // namespace

Error::Error(ErrorKind kind, std::string message, Details details)
    : std::runtime_error(describe(message, details)),
      kind_(kind),
      message_(std::move(message)),
      details_(std::move(details)) {}

}  // namespace polyloom
