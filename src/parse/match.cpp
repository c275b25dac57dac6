#include "parse/match.hpp"

#include <algorithm>
#include <array>

#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

class MatchParser {
 public:
  explicit MatchParser(syntax::Lexer& lexer) : lexer_(lexer) {}

  Match combination(Match::Kind kind) {
    const bool is_or = kind == Match::Kind::Or;
    const auto part = [&] { return is_or ? combination(Match::Kind::And) : term(); };
    Match result{kind};
    result.operands.push_back(part());
    while (lexer_.accept(is_or ? "or" : "and")) result.operands.push_back(part());
    return result.operands.size() == 1 ? std::move(result.operands[0]) : std::move(result);
  }

 private:
  Match term() {
    constexpr std::array<std::pair<std::string_view, Match::Kind>, 6> keys{{
        {"id", Match::Kind::Id},
        {"tag", Match::Kind::Tag},
        {"writes", Match::Kind::Writes},
        {"reads", Match::Kind::Reads},
        {"iname", Match::Kind::Iname},
        {"in_kernel", Match::Kind::InKernel},
    }};
    const syntax::Descent descent(lexer_, depth_);
    if (lexer_.accept("not")) {
      Match negation{Match::Kind::Not};
      negation.operands.push_back(term());
      return negation;
    }
    if (lexer_.at("(")) {
      const syntax::Token open = lexer_.next();
      Match inner = combination(Match::Kind::Or);
      lexer_.close(open);
      return inner;
    }
    for (const auto& [key, kind] : keys) {
      if (!lexer_.accept(key)) continue;
      lexer_.expect(":");
      return {kind, {std::string(lexer_.pattern("a name or a glob"))}};
    }
    lexer_.fail("expected a term that selects statements",
                "start with id:, tag:, writes:, reads:, iname: or in_kernel:");
  }

  syntax::Lexer& lexer_;
  int depth_ = 0;
};

bool name_matches(const Tag& pattern, Name name) {
  return pattern.text == name.str() ||
         (is_glob(pattern.text) && glob_matches(pattern.text, name.str()));
}

bool any_name_matches(const Tag& pattern, const NameSet& names) {
  return std::any_of(names.begin(), names.end(),
                     [&](Name name) { return name_matches(pattern, name); });
}

/// Evaluates the logic of `match`, and leaves the terms about one statement or use to `holds`.
template <class Holds>
bool evaluate_match(const Match& match, const Kernel& kernel, const Holds& holds) {
  const auto part = [&](const Match& operand) { return evaluate_match(operand, kernel, holds); };
  switch (match.kind) {
    case Match::Kind::All:
      return true;
    case Match::Kind::InKernel:
      return name_matches(match.pattern, kernel.name);
    case Match::Kind::And:
      return std::all_of(match.operands.begin(), match.operands.end(), part);
    case Match::Kind::Or:
      return std::any_of(match.operands.begin(), match.operands.end(), part);
    case Match::Kind::Not:
      return std::none_of(match.operands.begin(), match.operands.end(), part);
    default:
      return holds(match);
  }
}

bool frame_matches(const Match& match, const Kernel& kernel, const StackMatch::Frame& frame) {
  return evaluate_match(match, kernel, [&](const Match& term) {
    return (term.kind == Match::Kind::Id && name_matches(term.pattern, frame.rule)) ||
           (term.kind == Match::Kind::Tag && any_name_matches(term.pattern, frame.tags));
  });
}

}  // namespace

bool Match::matches(const Kernel& kernel, const Statement& statement) const {
  return evaluate_match(*this, kernel, [&](const Match& term) {
    switch (term.kind) {
      case Kind::Id:
        return name_matches(term.pattern, statement.name);
      case Kind::Writes:
        return any_name_matches(term.pattern, written_names(statement));
      case Kind::Reads:
        return any_name_matches(term.pattern, read_names(statement));
      case Kind::Iname:
        return any_name_matches(term.pattern, statement.within);
      default:
        return std::any_of(statement.tags.begin(), statement.tags.end(), [&](const Tag& tag) {
          return tag.user || term.pattern.user ? tag == term.pattern
                                               : glob_matches(term.pattern.text, tag.text);
        });
    }
  });
}

bool StackMatch::matches(const Kernel& kernel, const Statement& statement,
                         const std::vector<Frame>& stack) const {
  if (levels.empty()) return true;
  // The path is the statement, then the frames. `reached[n]` says whether the levels so far can
  // match its first n steps; what lies deeper than the last level does not matter.
  std::vector<bool> reached(stack.size() + 2);
  reached[0] = true;
  for (const std::optional<Match>& level : levels) {
    std::vector<bool> next(reached.size());
    for (size_t n = 0; n < reached.size(); ++n) {
      if (!level) {
        next[n] = reached[n] || (n > 0 && next[n - 1]);
      } else if (n > 0 && reached[n - 1]) {
        next[n] = n == 1 ? level->matches(kernel, statement)
                         : frame_matches(*level, kernel, stack[n - 2]);
      }
    }
    reached = std::move(next);
  }
  return std::find(reached.begin(), reached.end(), true) != reached.end();
}

Match syntax::read_match(Lexer& lexer) { return MatchParser(lexer).combination(Match::Kind::Or); }

Match parse_match(std::string_view text) {
  if (trim(text).empty()) return {};
  syntax::Lexer lexer(Text(text).span("<match>"), syntax::Lexer::Mode::Expression);
  Match match = syntax::read_match(lexer);
  lexer.expect_end();
  return match;
}

StackMatch parse_stack_match(std::string_view text) {
  if (trim(text).empty()) return {};
  syntax::Lexer lexer(Text(text).span("<match>"), syntax::Lexer::Mode::Expression);
  StackMatch match;
  do {
    match.levels.push_back(lexer.accept("...") ? std::nullopt
                                               : std::optional(syntax::read_match(lexer)));
  } while (lexer.accept(">"));
  lexer.expect_end();
  return match;
}

}  // namespace polyloom
