#include "ir/evaluate.hpp"

#include <algorithm>

namespace polyloom {
namespace {

std::optional<int64_t> integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) return std::nullopt;
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result)) return std::nullopt;
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return std::nullopt;
  }
  return result;
}

std::optional<int64_t> apply_operator(const Expr& expr, int64_t a) {
  if (expr.is(ExprKind::Negate)) return apply_operator(ExprKind::Product, a, -1);
  if (expr.is(ExprKind::BitNot)) return ~a;
  if (expr.is(ExprKind::Not)) return a == 0;
  if (!expr.is(ExprKind::Cast)) return a;
  const DType& type = expr->type;
  if (!type.is_integer() || type.is_vector()) return std::nullopt;
  const int64_t beyond = a >> std::min(type.bits - (type.kind == DType::Kind::Int ? 1 : 0), 63);
  const bool fits = beyond == 0 || (beyond == -1 && type.kind == DType::Kind::Int);
  return fits ? std::optional(a) : std::nullopt;
}

}  // namespace

std::optional<int64_t> apply_operator(ExprKind kind, int64_t a, int64_t b) {
  using enum ExprKind;
  int64_t result = 0;
  const auto unless = [&](bool failed) { return failed ? std::nullopt : std::optional(result); };
  switch (kind) {
    case Sum:
      return unless(__builtin_add_overflow(a, b, &result));
    case Product:
      return unless(__builtin_mul_overflow(a, b, &result));
    case FloorDivide:
    case Quotient:
    case Remainder:
    case Residue: {
      if (b == 0 || (a == INT64_MIN && b == -1)) return std::nullopt;
      const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
      if (kind == FloorDivide || kind == Quotient) return a / b - (rounded_up ? 1 : 0);
      return a % b + (rounded_up ? b : 0);
    }
    case Power:
      return integer_power(a, b);
    case ShiftLeft:
      return unless(b < 0 || b > 62 || __builtin_mul_overflow(a, int64_t{1} << b, &result));
    case ShiftRight:
      return b < 0 ? std::nullopt : std::optional(a >> std::min<int64_t>(b, 63));
    case BitAnd:
      return a & b;
    case BitOr:
      return a | b;
    case BitXor:
      return a ^ b;
    case Less:
      return a < b;
    case LessEqual:
      return a <= b;
    case Greater:
      return a > b;
    case GreaterEqual:
      return a >= b;
    case Equal:
      return a == b;
    case NotEqual:
      return a != b;
    case Minimum:
      return std::min(a, b);
    case Maximum:
      return std::max(a, b);
    default:
      return std::nullopt;
  }
}

std::optional<int64_t> evaluate(const Expr& expr, const NameMap<int64_t>& values) {
  using enum ExprKind;
  if (!expr) return std::nullopt;
  switch (expr->kind) {
    case Integer:
      if (expr->type.kind == DType::Kind::UInt && expr->integer < 0) return std::nullopt;
      return expr->integer;
    case Variable: {
      const auto found = values.find(expr->name);
      return found == values.end() ? std::nullopt : std::optional(found->second);
    }
    case Conditional: {
      const auto condition = evaluate(expr[0], values);
      return condition ? evaluate(expr[*condition != 0 ? 1 : 2], values) : std::nullopt;
    }
    case And:
    case Or:
      for (const Expr& operand : expr->operands) {
        const auto value = evaluate(operand, values);
        if (!value) return std::nullopt;
        if ((*value != 0) == expr.is(Or)) return expr.is(Or);
      }
      return expr.is(And);
    case Real:
    case Imaginary:
    case Subscript:
    case Linear:
    case Member:
    case Call:
    case Reduction:
    case SubArray:
      return std::nullopt;
    default:
      break;
  }
  std::optional<int64_t> result = evaluate(expr[0], values);
  if (result && expr->operands.size() == 1) return apply_operator(expr, *result);
  for (size_t i = 1; result && i < expr->operands.size(); ++i) {
    const auto next = evaluate(expr[i], values);
    result = next ? apply_operator(expr->kind, *result, *next) : std::nullopt;
  }
  return result;
}

}  // namespace polyloom
