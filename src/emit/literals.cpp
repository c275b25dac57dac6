#include <cmath>
#include <complex>

#include "analysis/types_values.hpp"
#include "emit/expressions.hpp"
#include "support/half.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

std::complex<double> value_of_literal(const Expr& expr) {
  switch (expr->kind) {
    case ExprKind::Integer:
      return static_cast<double>(integer_value(expr));
    case ExprKind::Real:
      return expr->real;
    case ExprKind::Imaginary:
      return {0, expr->real};
    case ExprKind::Cast:
      return value_of_literal(expr[0]);
    case ExprKind::Negate:
      return -value_of_literal(expr[0]);
    case ExprKind::Sum: {
      std::complex<double> sum;
      for (const Expr& term : expr->operands) sum += value_of_literal(term);
      return sum;
    }
    default:
      throw Error(ErrorKind::Unsupported, "an initializer may hold only numbers",
                  {.span = expr->span});
  }
}

Phrase signed_phrase(std::string text) {
  const Binding binding = text[0] == '-' ? Binding::Unary : Binding::Postfix;
  return {std::move(text), binding};
}

}  // namespace

Phrase ExprPrinter::real_literal(double value, const DType& type) {
  if (type == float16) return {fmt::format("0x{:04x}", to_half(value))};
  if (type == float32) value = static_cast<float>(value);
  if (!std::isfinite(value)) {
    const std::string text(std::isnan(value) ? dialect_.nan : dialect_.infinity);
    const Phrase single = signed_phrase(value < 0 ? "-" + text : text);
    return type == float32 ? single : cast(single, type);
  }
  std::string text =
      type == float32 ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (type == float32) return signed_phrase(text + "f");
  library_.require(dialect_.double_needs);
  return signed_phrase(text.append(dialect_.double_suffix));
}

Phrase ExprPrinter::literal(const Expr& expr) {
  const DType type = expr->type.is_known() ? expr->type : typed_literal(expr).type;
  if (type.is_vector()) return print(Expr::cast(type, expr.with_type(type.element())));
  if (type.is_float()) return real_literal(value_of_literal(expr).real(), type);
  if (type.is_complex()) {
    const std::complex<double> value = value_of_literal(expr);
    const DType part = real_part_type(type);
    return {library_.call(
        "make", type,
        {real_literal(value.real(), part).text, real_literal(value.imag(), part).text})};
  }

  const int64_t value = expr->integer;
  const std::string suffix(type.bits == 64 ? dialect_.long_suffix : "");
  if (type.bits < 32) return signed_phrase(std::to_string(value));
  if (type.kind == DType::Kind::UInt) {
    return {std::to_string(static_cast<uint64_t>(value)) + "u" + suffix};
  }
  // The magnitude of the lowest value does not fit the type.
  if (value == lowest_value(type)) return {fmt::format("({}{} - 1)", value + 1, suffix)};
  return signed_phrase(std::to_string(value) + suffix);
}

std::string ExprPrinter::initializer(const Expr& literal, const DType& type) {
  if (type == int32 && literal.is(ExprKind::Integer) && literal->integer >= 0 &&
      literal->integer <= INT32_MAX)
    return std::to_string(literal->integer);
  const std::complex<double> value = value_of_literal(literal);
  if (type.is_complex()) {
    const DType part = real_part_type(type);
    return fmt::format("{{{}, {}}}", real_literal(value.real(), part).text,
                       real_literal(value.imag(), part).text);
  }
  if (type.is_float()) return real_literal(value.real(), type).text;
  const Typed number =
      literal.is(ExprKind::Integer) ? typed_literal(literal) : weak_real(value.real());
  return print(polyloom::convert(number, type)).text;
}

}  // namespace polyloom
