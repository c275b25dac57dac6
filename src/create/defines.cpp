#include <algorithm>

#include "create/steps.hpp"
#include "support/text.hpp"

namespace polyloom::create {
namespace {

/// `line` with `value` for each `word` and `${word}`.
std::string replace_word(std::string_view line, const std::string& word, const std::string& value) {
  std::string result;
  size_t done = 0;
  for (size_t at = line.find(word); at != std::string_view::npos;
       at = line.find(word, at + word.size())) {
    const std::string_view before = line.substr(0, at);
    const std::string_view after = line.substr(at + word.size());
    const bool is_braced = before.ends_with("${") && after.starts_with('}');
    if ((!before.empty() && syntax::is_word_character(before.back())) ||
        (!after.empty() && syntax::is_word_character(after.front()))) {
      continue;
    }
    result += line.substr(done, at - (is_braced ? 2 : 0) - done);
    const bool is_negative_base =
        value.starts_with('-') && trim(after.substr(is_braced ? 1 : 0)).starts_with("**");
    result += is_negative_base ? "(" + value + ")" : value;
    done = at + word.size() + (is_braced ? 1 : 0);
    if (result.size() > max_text_bytes) break;
  }
  return result += line.substr(done);
}

void check_expanded_size(size_t bytes) {
  if (bytes <= max_text_bytes) return;
  throw Error(ErrorKind::Limit,
              fmt::format("the defines expand to more than {} bytes", max_text_bytes));
}

std::vector<std::string> line_variants(std::string_view line, const MakeKernelOptions& options) {
  std::vector<std::string> variants{std::string(line)};
  for (const auto& [word, values] : options.defines) {
    if (!syntax::is_identifier(word.str())) {
      throw Error(ErrorKind::General, fmt::format("cannot define '{}': it is not a name", word));
    }
    std::vector<std::string> next;
    size_t bytes = 0;
    for (std::string& variant : variants) {
      if (replace_word(variant, word.str(), "").size() == variant.size()) {
        next.push_back(std::move(variant));
        continue;
      }
      for (const std::string& value : values) {
        next.push_back(replace_word(variant, word.str(), value));
        check_expanded_size(bytes += next.back().size() + 1);
      }
    }
    variants = std::move(next);
  }
  return variants;
}

}  // namespace

Text with_defines(const Text& text, const MakeKernelOptions& options) {
  if (options.defines.empty()) return text;
  std::string result;
  for (std::string_view rest = text.view(); !rest.empty();) {
    const size_t length = std::min(rest.find('\n'), rest.size());
    for (const std::string& line : line_variants(rest.substr(0, length), options))
      (result += line) += '\n';
    check_expanded_size(result.size());
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return result;
}

}  // namespace polyloom::create
