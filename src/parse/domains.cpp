#include "parse/domains.hpp"

#include <algorithm>

#include "parse/set_value.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace syntax {
namespace {

bool is_relation(const Token& token) {
  const std::string_view text = token.text;
  return text == "<=" || text == "<" || text == ">=" || text == ">" || text == "=" ||
         text == "==" || text == "!=";
}

class SetParser {
 public:
  explicit SetParser(Lexer& lexer) : lexer_(lexer), values_(lexer) {}

  ParsedDomain set() {
    ParsedDomain parsed;
    const uint32_t begin = lexer_.peek().begin;
    if (lexer_.at("[")) {
      const Token open = lexer_.next();
      if (!lexer_.at("]")) parsed.listed_parameters = lexer_.names("a parameter");
      lexer_.close(open);
      lexer_.expect("->");
    }
    if (!lexer_.at("{")) lexer_.fail_expected("a set such as {[i]: 0<=i<n}");
    const Token open = lexer_.next();
    Set points{{}};
    if (!lexer_.at(":")) points = tuple(parsed.domain.inames);
    if (lexer_.accept(":") && !lexer_.at("}")) points = values_.both(std::move(points), any_of());
    if (lexer_.at(Token::Kind::Word) || lexer_.at(Token::Kind::Number))
      lexer_.fail_expected("'and' or '}'");
    lexer_.close(open);
    parsed.domain.span = lexer_.span_from(begin);
    parsed.domain.constraints = one_conjunction(std::move(points), parsed.domain.span);
    return parsed;
  }

  Conjunction bare_constraints() {
    const uint32_t begin = lexer_.peek().begin;
    Set points = any_of();
    return one_conjunction(std::move(points), lexer_.span_from(begin));
  }

 private:
  static Conjunction one_conjunction(Set points, const Span& span) {
    const char* fix = "describe a set that holds all its points, and skip the others with 'if'";
    // Coalescing compares all pairs of parts, and each `!=` doubles their number.
    constexpr size_t most_parts = 256;
    if (points.size() > most_parts) points = poly::with_neighbours_joined(points);
    if (points.size() > most_parts) {
      throw Error(ErrorKind::Limit,
                  fmt::format("the conditions split this set into more than {} cases", most_parts),
                  {.span = span, .fix = fix});
    }
    if (points.size() > 1) points = poly::coalesce(points);
    if (points.size() > 1) {
      throw Error(ErrorKind::Unsupported, "this set is a union, not a single conjunction",
                  {.span = span, .fix = fix});
    }
    if (points.empty()) return poly::nowhere();
    return std::move(points[0]);
  }

  /// "[i, j = 0, k = 0:9]". Returns the points that the values allow.
  Set tuple(std::vector<Name>& inames) {
    if (lexer_.at(Token::Kind::Word) && lexer_.peek_second().text == "[") lexer_.next();
    if (!lexer_.at("[")) lexer_.fail_expected("inames in brackets, as in {[i]: 0<=i<n}");
    const Token open = lexer_.next();
    Set points{{}};
    while (!lexer_.at("]")) {
      if (lexer_.peek().text.ends_with('\'')) lexer_.fail("an iname cannot end in a prime");
      if (is_set_keyword(lexer_.peek().text)) lexer_.fail_expected("an iname");
      inames.push_back(lexer_.name("an iname"));
      if (lexer_.accept("=")) points = values_.both(std::move(points), definition(inames.back()));
      if (!lexer_.accept(",")) break;
    }
    lexer_.close(open);
    return points;
  }

  Set definition(Name name) {
    const SetValue variable{{Fraction{Affine(name)}}};
    const SetValue first = values_.sum();
    if (!lexer_.accept(":")) return values_.equal(variable, first);
    return values_.both(values_.at_most(first, variable, 0),
                        values_.at_most(variable, values_.sum(), 0));
  }

  Set any_of() {
    Set points = all_of();
    while (lexer_.accept("or") || lexer_.accept("||") || lexer_.accept("|")) {
      const Set other = all_of();
      points.insert(points.end(), other.begin(), other.end());
    }
    return points;
  }

  Set all_of() {
    Set points = condition();
    while (lexer_.accept("and") || lexer_.accept("&&") || lexer_.accept("&")) {
      points = values_.both(std::move(points), condition());
    }
    return points;
  }

  Set condition() {
    const Descent descent = values_.descend();
    if (lexer_.accept("true")) return {{}};
    if (lexer_.accept("false")) return {};
    if (lexer_.accept("not")) return poly::subtract({{}}, condition());
    if (lexer_.accept("exists")) return existential();
    if (!lexer_.at("(") || !encloses_condition()) return chain();
    const Token open = lexer_.next();
    Set points = any_of();
    lexer_.close(open);
    return points;
  }

  /// Tells "(i < n)" from "(i + 1) < n".
  bool encloses_condition() {
    const Lexer::Position start = lexer_.position();
    bool found = false;
    do {
      values_.spend(1);
      const Token token = lexer_.next();
      found = is_relation(token) || token.text == "true" || token.text == "false";
    } while (!found && lexer_.position().open_brackets > start.open_brackets &&
             !lexer_.at(Token::Kind::End));
    lexer_.return_to(start);
    return found;
  }

  Set existential() {
    const std::optional<Token> open = lexer_.at("(") ? std::optional(lexer_.next()) : std::nullopt;
    std::vector<Name> bound;
    Set points{{}};
    do {
      bound.push_back(lexer_.name("a name"));
      if (!lexer_.accept("=")) continue;
      const SetValue variable{{Fraction{Affine(bound.back())}}};
      points = values_.both(std::move(points), values_.equal(variable, values_.sum()));
    } while (lexer_.accept(","));
    lexer_.expect(":");
    points = values_.both(std::move(points), any_of());
    if (open) lexer_.close(*open);

    const NameSet variables(std::move(bound));
    Set projection;
    for (const Conjunction& part : points) {
      const Set pieces = poly::project_out(part, variables);
      values_.spend(100 * (1 + pieces.size()));
      projection.insert(projection.end(), pieces.begin(), pieces.end());
    }
    return projection;
  }

  std::vector<SetValue> value_list() {
    std::vector<SetValue> list;
    do {
      list.push_back(values_.sum());
    } while (lexer_.accept(","));
    return list;
  }

  Set compare(const SetValue& a, std::string_view relation, const SetValue& b) {
    if (relation.front() == '=') return values_.equal(a, b);
    const int64_t gap = relation == "<=" || relation == ">=" ? 0 : 1;
    if (relation.front() == '>') return values_.at_most(b, a, gap);
    Set points = values_.at_most(a, b, gap);
    if (relation == "!=") {
      const Set above = values_.at_most(b, a, gap);
      points.insert(points.end(), above.begin(), above.end());
    }
    return points;
  }

  /// "0 <= i, j < n" compares each value of a list with each of the next.
  Set chain() {
    std::vector<SetValue> left = value_list();
    if (!is_relation(lexer_.peek())) lexer_.fail_expected("a comparison such as '<='");
    Set points{{}};
    size_t links = 0;
    std::optional<Token> after_inner_list;
    bool lists_number = false;
    for (; is_relation(lexer_.peek()); ++links) {
      const Token relation = lexer_.next();
      if (links > 0 && left.size() > 1) {
        after_inner_list = relation;
        lists_number |= left.back().choices[0].numerator.is_constant();
      }
      std::vector<SetValue> right = value_list();
      for (const SetValue& a : left) {
        for (const SetValue& b : right)
          points = values_.both(std::move(points), compare(a, relation.text, b));
      }
      left = std::move(right);
    }
    // "0 <= i < n, 0 <= j < n" would say that i < 0, and silently run nothing.
    if (links > 2 && after_inner_list &&
        (lists_number || std::all_of(points.begin(), points.end(), poly::is_empty))) {
      lexer_.fail_at(*after_inner_list, "a comma lists values, and does not end a condition",
                     "join conditions with 'and'");
    }
    return points;
  }

  Lexer& lexer_;
  SetValueParser values_;
};

}  // namespace

std::vector<ParsedDomain> parse_domains(const Text& text) {
  Lexer lexer(text.span("<domains>"), Lexer::Mode::Set);
  std::vector<ParsedDomain> domains;
  while (!lexer.at(Token::Kind::End)) {
    domains.push_back(SetParser(lexer).set());
    // isl lets a surplus brace pass, so existing kernels have them.
    while (lexer.at("}") || lexer.at(",") || lexer.at(";")) lexer.next();
  }
  return domains;
}

}  // namespace syntax

Domain parse_domain(const Text& text) {
  syntax::Lexer lexer(text.span("<domain>"), syntax::Lexer::Mode::Set);
  Domain domain = syntax::SetParser(lexer).set().domain;
  lexer.expect_end();
  return domain;
}

Conjunction parse_constraints(const Text& text) {
  if (text.view().empty()) return {};
  syntax::Lexer lexer(text.span("<constraints>"), syntax::Lexer::Mode::Set);
  if (lexer.at(syntax::Token::Kind::End)) return {};
  syntax::SetParser parser(lexer);
  Conjunction constraints =
      lexer.at("[") || lexer.at("{") ? parser.set().domain.constraints : parser.bare_constraints();
  lexer.expect_end();
  return constraints;
}

}  // namespace polyloom
