#include "parse/set_value.hpp"

#include <numeric>

#include "poly/integers.hpp"
#include "support/text.hpp"

namespace polyloom::syntax {
namespace {

SetValue single(Affine value) {
  SetValue result;
  result.choices.push_back({std::move(value)});
  return result;
}

bool is_constant_value(const SetValue& value) {
  return value.choices.size() == 1 && value.choices[0].numerator.is_constant();
}

Fraction reduced(Fraction value) {
  if (value.denominator == 1) return value;
  const int64_t factor = std::gcd(
      std::gcd(value.numerator.common_factor(), value.numerator.constant()), value.denominator);
  return {value.numerator.divided_by(factor), value.denominator / factor};
}

Fraction fraction_sum(const Fraction& a, const Fraction& b, int64_t sign) {
  Affine numerator = a.numerator * b.denominator;
  numerator.add(b.numerator, sign * a.denominator);
  return reduced({std::move(numerator), poly::checked_multiply(a.denominator, b.denominator)});
}

SetValue scaled(SetValue value, int64_t factor, int64_t divisor = 1) {
  for (Fraction& choice : value.choices) {
    choice =
        reduced({choice.numerator * factor, poly::checked_multiply(choice.denominator, divisor)});
  }
  if (factor < 0) value.is_least = !value.is_least;
  return value;
}

SetValue rounded(SetValue value, bool is_down) {
  for (Fraction& choice : value.choices) {
    choice = {(is_down ? floor_div : ceil_div)(choice.numerator, choice.denominator)};
  }
  ++value.weight;
  return value;
}

}  // namespace

bool is_set_keyword(std::string_view word) {
  return word == "and" || word == "or" || word == "not" || word == "mod" || word == "exists" ||
         word == "true" || word == "false";
}

void SetValueParser::spend(size_t work) {
  constexpr size_t budget = 200'000;
  work_ += work;
  if (work_ <= budget) return;
  throw Error(ErrorKind::Limit, "this set is too large",
              {.span = lexer_.span_of(lexer_.peek()), .fix = "split it into several domains"});
}

SetValue SetValueParser::add(const SetValue& a, const SetValue& b, const Token& where) {
  if (a.choices.size() > 1 && b.choices.size() > 1 && a.is_least != b.is_least) {
    lexer_.fail_at(where, "a set cannot add a minimum to a maximum", "write separate constraints");
  }
  SetValue result{{}, a.choices.size() > 1 ? a.is_least : b.is_least, a.weight + b.weight};
  spend(a.choices.size() * b.choices.size() * result.weight);
  for (const Fraction& left : a.choices) {
    for (const Fraction& right : b.choices) result.choices.push_back(fraction_sum(left, right, 1));
  }
  return result;
}

SetValue SetValueParser::multiply(SetValue a, SetValue b, uint32_t begin) {
  if (is_constant_value(a)) std::swap(a, b);
  if (!is_constant_value(b)) {
    throw Error(ErrorKind::NotAffine, "a set cannot multiply two variables",
                {.span = lexer_.span_from(begin),
                 .fix = "use a new parameter, or store the product in a temporary and name that"});
  }
  spend(a.choices.size() * a.weight);
  return scaled(std::move(a), b.choices[0].numerator.constant(), b.choices[0].denominator);
}

SetValue SetValueParser::remainder(SetValue value, const Token& where) {
  const int64_t modulus = divisor();
  if (value.choices.size() > 1 || value.choices[0].denominator != 1) {
    lexer_.fail_at(where, "a set cannot take the remainder of a fraction, a minimum or a maximum");
  }
  value.choices[0].numerator = modulo(value.choices[0].numerator, modulus);
  value.weight *= 2;
  return value;
}

int64_t SetValueParser::divisor() {
  const uint32_t begin = lexer_.peek().begin;
  const SetValue value = primary();
  const Fraction& first = value.choices[0];
  if (!is_constant_value(value) || first.denominator != 1 || first.numerator.constant() < 1) {
    throw Error(ErrorKind::NotAffine, "a set can only divide by a positive integer constant",
                {.span = lexer_.span_from(begin),
                 .fix = "write the number, or store the result in a temporary and name that"});
  }
  return first.numerator.constant();
}

SetValue SetValueParser::sum() {
  SetValue result = product();
  while (lexer_.at("+") || lexer_.at("-")) {
    const Token sign = lexer_.next();
    result = add(result, sign.text == "-" ? scaled(product(), -1) : product(), sign);
  }
  return result;
}

SetValue SetValueParser::product(bool is_scaled) {
  const Descent descent = descend();
  const Token first = lexer_.peek();
  if (lexer_.accept("-")) return scaled(product(true), -1);
  if (lexer_.accept("+")) return product(is_scaled);
  SetValue result = divisions(primary(), is_scaled);
  const bool is_coefficient = first.kind == Token::Kind::Number && is_constant_value(result);
  const bool starts_factor =
      lexer_.at("(") || (lexer_.at(Token::Kind::Word) && !is_set_keyword(lexer_.peek().text));
  if (is_coefficient && (starts_factor || lexer_.accept("*"))) {
    return multiply(std::move(result), product(true), first.begin);
  }
  while (lexer_.accept("*")) {
    const bool is_negative = lexer_.accept("-");
    result = multiply(std::move(result), scaled(primary(), is_negative ? -1 : 1), first.begin);
    result = divisions(std::move(result), false);
  }
  return result;
}

SetValue SetValueParser::divisions(SetValue value, bool is_scaled) {
  while (lexer_.at("/") || lexer_.at("//") || lexer_.at("%") || lexer_.at("mod")) {
    const Token operation = lexer_.next();
    if (is_scaled && operation.text != "/") {
      lexer_.fail_at(
          operation,
          fmt::format(
              "isl and Python differ on whether '{}' applies to the sign or factor in front",
              operation.text),
          fmt::format("add parentheses, as in (3*n) {0} 2 or 3*(n {0} 2)", operation.text));
    }
    spend(value.choices.size() * value.weight);
    if (operation.text.front() == '/') {
      value = scaled(std::move(value), 1, divisor());
      if (operation.text == "//") value = rounded(std::move(value), true);
    } else {
      value = remainder(std::move(value), operation);
    }
  }
  return value;
}

SetValue SetValueParser::primary() {
  const Token first = lexer_.peek();
  if (first.kind == Token::Kind::Number) return single(lexer_.integer());
  if (lexer_.accept("(")) {
    SetValue inner = sum();
    lexer_.close(first);
    return inner;
  }
  if (first.kind != Token::Kind::Word || is_set_keyword(first.text)) {
    lexer_.fail_expected("a name or an integer");
  }
  lexer_.next();
  if (lexer_.at("[")) {
    lexer_.fail_at(
        first, "an element of an array cannot bound a loop",
        fmt::format("add the statement '<> bound = {}[...]' and name 'bound' here", first.text));
  }
  return lexer_.at("(") ? function(first) : single(Affine(Name(first.text)));
}

SetValue SetValueParser::function(const Token& word) {
  const Token open = lexer_.next();
  SetValue result;
  if (word.text == "min" || word.text == "max") {
    result = extremum(word.text == "min");
  } else if (word.text == "floor" || word.text == "ceil") {
    result = rounded(sum(), word.text == "floor");
  } else if (word.text == "floord" || word.text == "ceild") {
    result = sum();
    lexer_.expect(",");
    result = rounded(scaled(std::move(result), 1, divisor()), word.text == "floord");
  } else {
    lexer_.fail_at(word, fmt::format("a set cannot call '{}'", word.text),
                   "choose from floor, ceil, floord, ceild, min and max");
  }
  lexer_.close(open);
  return result;
}

SetValue SetValueParser::extremum(bool is_least) {
  SetValue result{{}, is_least};
  do {
    const Token first = lexer_.peek();
    const SetValue part = sum();
    if (part.choices.size() > 1 && part.is_least != is_least) {
      lexer_.fail_at(first, "a set cannot nest a minimum and a maximum",
                     "write separate constraints");
    }
    spend(part.choices.size());
    result.choices.insert(result.choices.end(), part.choices.begin(), part.choices.end());
    result.weight = std::max(result.weight, part.weight);
  } while (lexer_.accept(","));
  return result;
}

Set SetValueParser::both(Set a, const Set& b) {
  if (b.size() == 1) {
    spend(a.size() * b[0].size());
    for (Conjunction& part : a) part.insert(part.end(), b[0].begin(), b[0].end());
    return a;
  }
  Set result;
  for (const Conjunction& left : a) {
    for (const Conjunction& right : b) {
      spend(1 + left.size() + right.size());
      Conjunction& part = result.emplace_back(left);
      part.insert(part.end(), right.begin(), right.end());
    }
  }
  return result;
}

Set SetValueParser::at_most(const SetValue& a, const SetValue& b, int64_t gap) {
  spend(a.choices.size() * b.choices.size() * (a.weight + b.weight));
  const auto ordered = [&](const Fraction& small, const Fraction& large) {
    // isl would skip a point: it reads `5/2 < i` as `7/2 <= i`.
    if (gap != 0 && small.denominator != 1) {
      lexer_.fail_at(lexer_.peek(),
                     "a fraction before this is the smaller side of a strict comparison",
                     "round it, as in n//2 < i, or compare with '<='");
    }
    Fraction slack = fraction_sum(large, small, -1);
    Set points(1);
    points[0].push_back({std::move(slack.numerator) - gap * slack.denominator});
    return points;
  };
  if (a.choices.size() == 1 && b.choices.size() == 1) return ordered(a.choices[0], b.choices[0]);
  // The greatest of some is small enough if all of them are, and the least if any is.
  const auto merge = [&](Set& all, const Set& one, bool needs_all) {
    if (all.empty() || !needs_all) {
      all.insert(all.end(), one.begin(), one.end());
    } else {
      all = both(std::move(all), one);
    }
  };
  Set result;
  for (const Fraction& small : a.choices) {
    Set for_small;
    for (const Fraction& large : b.choices) merge(for_small, ordered(small, large), b.is_least);
    merge(result, for_small, !a.is_least);
  }
  return result;
}

Set SetValueParser::equal(const SetValue& a, const SetValue& b) {
  if (a.choices.size() > 1 || b.choices.size() > 1) return both(at_most(a, b, 0), at_most(b, a, 0));
  spend(a.weight + b.weight);
  return {{Constraint{fraction_sum(a.choices[0], b.choices[0], -1).numerator, true}}};
}

}  // namespace polyloom::syntax
