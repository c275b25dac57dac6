#include <algorithm>

#include "parse/expression.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace syntax {
namespace {

/// Takes an opening parenthesis if its match ends the text: "(n, m)", but not "(n + 1)*2, m".
std::optional<Token> enclosing_parenthesis(Lexer& lexer) {
  if (!lexer.at("(")) return std::nullopt;
  const Lexer::Position start = lexer.position();
  lexer.next();
  while (lexer.position().open_brackets > 0 && !lexer.at(Token::Kind::End)) lexer.next();
  const bool encloses_all = lexer.at(Token::Kind::End);
  lexer.return_to(start);
  return encloses_all ? std::optional(lexer.next()) : std::nullopt;
}

struct AxisTag {
  Name axis;
  AxisLayout layout;
  Variable::Order order = Variable::Order::Default;  ///< If set, the level is yet to be chosen.
  bool is_optional = false;
  Token token;
};

std::optional<int> nesting_level(std::string_view word) {
  const bool is_level = word.size() >= 2 && word.size() <= 4 && word[0] == 'N' &&
                        word.find_first_not_of("0123456789", 1) == std::string_view::npos;
  return is_level ? std::optional(std::stoi(std::string(word.substr(1)))) : std::nullopt;
}

void read_padding(Lexer& lexer, AxisLayout& layout) {
  if (!lexer.at("(")) return;
  const Token open = lexer.next();
  lexer.expect("pad");
  lexer.expect("=");
  layout.pad_to = lexer.integer();
  if (layout.pad_to < 1) lexer.fail_at(open, "padding must be at least 1");
  lexer.close(open);
}

AxisTag read_axis_tag(Lexer& lexer, const std::vector<Axis>& axes) {
  AxisTag tag;
  const auto is_named = [&](const Axis& axis) { return lexer.at(axis.name.str()); };
  if (lexer.peek_second().text == ":" && std::any_of(axes.begin(), axes.end(), is_named)) {
    tag.axis = lexer.name("an axis");
    lexer.next();
  }
  tag.token = lexer.peek();
  const std::string& word = lexer.name("an axis tag").str();
  const std::optional<int> level = nesting_level(word);
  // In "N0:stride:n" the stride says it all.
  if (word == "stride" || (level && lexer.accept(":"))) {
    if (level) lexer.expect("stride");
    lexer.expect(":");
    tag.layout.kind =
        lexer.accept("auto") ? AxisLayout::Kind::AutoStride : AxisLayout::Kind::Stride;
    if (tag.layout.kind == AxisLayout::Kind::Stride)
      tag.layout.stride = ExprParser(lexer).expression();
  } else if (word == "sep" || word == "vec") {
    tag.layout.kind = word == "sep" ? AxisLayout::Kind::Separate : AxisLayout::Kind::Vector;
  } else if (word == "ptr") {
    tag.layout.kind = AxisLayout::Kind::Pointer;
  } else if (level || word == "c" || word == "C" || word == "f" || word == "F") {
    tag.layout.level = level.value_or(0);
    if (!level)
      tag.order = word == "c" || word == "C" ? Variable::Order::C : Variable::Order::Fortran;
    read_padding(lexer, tag.layout);
  } else {
    lexer.fail_at(
        tag.token, fmt::format("unknown axis tag '{}'", word),
        "choose from c, f, N0, N1, ..., stride:expression, stride:auto, sep, vec and ptr");
  }
  tag.is_optional = lexer.accept("?");
  return tag;
}

/// One tag per axis; an axis that named tags leave out keeps its layout.
std::vector<AxisTag> in_axis_order(const Lexer& lexer, std::vector<AxisTag> tags,
                                   const std::vector<Axis>& axes) {
  if (tags.empty() || tags[0].axis.empty()) {
    for (const AxisTag& tag : tags) {
      if (!tag.axis.empty()) lexer.fail_at(tag.token, "name the axis of every tag, or of none");
    }
    if (tags.size() > axes.size())
      std::erase_if(tags, [](const AxisTag& tag) { return tag.is_optional; });
    if (tags.size() != axes.size()) {
      lexer.fail(
          fmt::format("the array has {} axes, but there are {} tags", axes.size(), tags.size()));
    }
    return tags;
  }
  std::vector<AxisTag> ordered(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) ordered[i].layout = axes[i].layout;
  for (const AxisTag& tag : tags) {
    if (tag.axis.empty()) lexer.fail_at(tag.token, "name the axis of every tag, or of none");
    for (size_t i = 0; i < axes.size(); ++i) {
      if (axes[i].name == tag.axis) ordered[i] = tag;
    }
  }
  return ordered;
}

/// Numbers the nested axes from 0 without gaps. Each `c` goes inside, and each `f` outside, the
/// axes with explicit levels and those before it. Tags by name may shift the levels of the others.
void choose_levels(const Lexer& lexer, std::vector<AxisTag>& tags) {
  const bool is_by_name =
      std::any_of(tags.begin(), tags.end(), [](const AxisTag& tag) { return !tag.axis.empty(); });
  std::vector<AxisTag*> fastest_first;
  for (AxisTag& tag : tags) {
    if (tag.layout.kind == AxisLayout::Kind::Nested && tag.order == Variable::Order::Default) {
      fastest_first.push_back(&tag);
    }
  }
  std::stable_sort(
      fastest_first.begin(), fastest_first.end(),
      [](const AxisTag* a, const AxisTag* b) { return a->layout.level < b->layout.level; });
  for (size_t i = 1; i < fastest_first.size(); ++i) {
    const int level = fastest_first[i]->layout.level;
    if (level != fastest_first[i - 1]->layout.level) continue;
    lexer.fail_at(fastest_first[i]->token, fmt::format("two axes are tagged 'N{}'", level));
  }
  for (AxisTag& tag : tags) {
    if (tag.order == Variable::Order::C) fastest_first.insert(fastest_first.begin(), &tag);
    if (tag.order == Variable::Order::Fortran) fastest_first.push_back(&tag);
  }
  int level = 0;
  for (AxisTag* tag : fastest_first) {
    if (!is_by_name && tag->order == Variable::Order::Default && tag->layout.level != level) {
      lexer.fail_at(tag->token, fmt::format("by the other tags, this axis is 'N{}'", level),
                    "number the axes from N0, the fastest, without gaps");
    }
    tag->layout.level = level++;
  }
}

}  // namespace
}  // namespace syntax

std::vector<Expr> parse_shape(const Text& text) {
  syntax::Lexer lexer(text.span("<shape>"), syntax::Lexer::Mode::Expression);
  syntax::ExprParser parser(lexer);
  const std::optional<syntax::Token> open = syntax::enclosing_parenthesis(lexer);
  std::vector<Expr> extents;
  while (!lexer.at(syntax::Token::Kind::End) && !lexer.at(")")) {
    extents.push_back(lexer.accept("None") ? Expr() : parser.expression());
    if (!lexer.accept(",")) break;
  }
  if (open) lexer.close(*open);
  lexer.expect_end();
  return extents;
}

std::vector<Axis> with_axis_tags(std::vector<Axis> axes, const Text& tags) {
  syntax::Lexer lexer(tags.span("<axis tags>"), syntax::Lexer::Mode::Expression);
  std::vector<syntax::AxisTag> list;
  while (!lexer.at(syntax::Token::Kind::End)) {
    if (list.size() == max_nesting) lexer.fail_too_deep();
    list.push_back(syntax::read_axis_tag(lexer, axes));
    if (!lexer.accept(",")) break;
  }
  lexer.expect_end();
  if (axes.empty()) axes.resize(list.size());
  list = syntax::in_axis_order(lexer, std::move(list), axes);
  syntax::choose_levels(lexer, list);
  for (size_t i = 0; i < axes.size(); ++i) axes[i].layout = list[i].layout;
  return axes;
}

}  // namespace polyloom
