#include "parse/literal.hpp"

#include <charconv>
#include <limits>

namespace polyloom::syntax {
namespace {

int base_of(std::string_view digits) {
  if (digits.size() < 3 || digits[0] != '0') return 10;
  if (digits[1] == 'x' || digits[1] == 'X') return 16;
  if (digits[1] == 'o' || digits[1] == 'O') return 8;
  return digits[1] == 'b' || digits[1] == 'B' ? 2 : 10;
}

std::optional<ExprNode> integer_from(const Lexer& lexer, std::string_view digits,
                                     bool is_negative) {
  const int base = base_of(digits);
  if (base != 10) digits.remove_prefix(2);
  uint64_t size = 0;
  const auto [end, problem] =
      std::from_chars(digits.data(), digits.data() + digits.size(), size, base);
  if (end != digits.data() + digits.size()) return std::nullopt;
  constexpr uint64_t sign_bit = uint64_t{1} << 63U;
  if (problem != std::errc{} || (is_negative && size > sign_bit)) {
    lexer.fail("this integer does not fit in 64 bits", "add '.0' to make it a float");
  }
  return ExprNode{.kind = ExprKind::Integer,
                  .type = !is_negative && size >= sign_bit ? uint64 : DType{},
                  .integer = static_cast<int64_t>(is_negative ? 0 - size : size)};
}

/// As in Python, what is too large is infinite and what is too small is zero.
template <class Float>
std::optional<double> float_from(std::string_view digits) {
  Float value = 0;
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (digits.empty() || end != digits.data() + digits.size()) return std::nullopt;
  if (problem == std::errc{}) return value;
  const bool has_exponent = digits.find_first_of("eE") != std::string_view::npos;
  const bool is_small =
      has_exponent ? digits.find('-') != std::string_view::npos : digits[0] <= '0';
  return is_small ? 0.0 : std::numeric_limits<double>::infinity();
}

std::optional<ExprNode> real_from(std::string_view text, bool is_negative) {
  const std::string_view digits = text.substr(0, text.find_last_not_of("fdj") + 1);
  std::string suffix(text.substr(digits.size()));
  const size_t units = std::erase(suffix, 'j');
  if (units > 1 || suffix.size() > 1) return std::nullopt;
  const std::optional<double> value =
      suffix == "f" ? float_from<float>(digits) : float_from<double>(digits);
  if (!value) return std::nullopt;
  ExprNode node{.kind = units == 1 ? ExprKind::Imaginary : ExprKind::Real,
                .real = is_negative ? -*value : *value};
  if (suffix == "f") node.type = units == 1 ? complex64 : float32;
  if (suffix == "d") node.type = units == 1 ? complex128 : float64;
  return node;
}

bool holds_integer(const DType& type, int64_t value) {
  if (type.kind == DType::Kind::UInt)
    return value >= 0 && (type.bits == 64 || value >> type.bits == 0);
  const int64_t high_bits = value >> (type.bits - 1);
  return high_bits == 0 || high_bits == -1;
}

}  // namespace

ExprNode read_number(Lexer& lexer, bool is_negative) {
  std::string text(lexer.peek().text);
  std::erase(text, '_');
  std::optional<ExprNode> node = integer_from(lexer, text, is_negative);
  if (!node) node = real_from(text, is_negative);
  if (!node) {
    lexer.fail("this is not a number", "write '*' before a name; the suffixes are f, d, j and jf");
  }
  lexer.next();
  return std::move(*node);
}

std::optional<ExprNode> typed_literal(const Expr& literal, const DType& type) {
  if (type.is_vector()) return std::nullopt;
  if (literal.is(ExprKind::Integer) && literal->type == type) return *literal;
  if (literal->type.is_known()) return std::nullopt;
  if (literal.is(ExprKind::Integer) && type.is_integer() && holds_integer(type, literal->integer)) {
    return ExprNode{.kind = ExprKind::Integer, .type = type, .integer = literal->integer};
  }
  if (literal.is(ExprKind::Real) && type.is_float()) {
    const double value = type == float32 ? static_cast<float>(literal->real) : literal->real;
    return ExprNode{.kind = ExprKind::Real, .type = type, .real = value};
  }
  return std::nullopt;
}

}  // namespace polyloom::syntax
