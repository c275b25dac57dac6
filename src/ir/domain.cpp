#include "polyloom/domain.hpp"

#include <array>
#include <charconv>

#include "support/text.hpp"

namespace polyloom {
namespace {

struct TagSpelling {
  std::string_view text;  ///< A final dot stands before a number.
  LoopTag::Kind kind;
};

// The first spelling that fits a tag is the one that prints.
constexpr auto tag_spellings = [] {
  using enum LoopTag::Kind;
  return std::to_array<TagSpelling>({{"", None},
                                     {"for", Sequential},
                                     {"ord", Ordered},
                                     {"unr", Unroll},
                                     {"unr_hint", UnrollHint},
                                     {"unr_hint.", UnrollHint},
                                     {"ilp", Ilp},
                                     {"ilp.unr", Ilp},
                                     {"ilp.seq", IlpLooped},
                                     {"vec", Vector},
                                     {"l.auto", AutoLocal},
                                     {"l.", Local},
                                     {"g.", Group}});
}();

}  // namespace

std::string to_string(const LoopTag& tag) {
  for (const auto& [text, kind] : tag_spellings) {
    if (kind != tag.kind) continue;
    if (text.ends_with('.')) return fmt::format("{}{}", text, tag.axis);
    if (tag.axis == 0) return std::string(text);
  }
  return "";
}

std::optional<LoopTag> find_loop_tag(std::string_view text) {
  for (const auto& [spelling, kind] : tag_spellings) {
    if (!spelling.ends_with('.')) {
      if (text == spelling) return LoopTag{kind};
    } else if (text.starts_with(spelling)) {
      int axis = -1;
      const char* end = text.data() + text.size();
      const char* stop = std::from_chars(text.data() + spelling.size(), end, axis).ptr;
      if (stop == end && axis >= 0) return LoopTag{kind, axis};
    }
  }
  return std::nullopt;
}

}  // namespace polyloom
