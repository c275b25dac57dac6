#include "analysis/types_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/types.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"

namespace polyloom {
namespace {

using TypeKind = DType::Kind;

/// Bool, integer, real, complex.
int category(const DType& type) {
  if (type.is_complex()) return 3;
  if (type.is_float()) return 2;
  return type.is_integer() ? 1 : 0;
}

DType sized(TypeKind kind, int bits) { return {kind, static_cast<uint8_t>(bits)}; }

DType promote_scalars(const DType& a, const DType& b) {
  if (category(a) < category(b)) return promote_scalars(b, a);
  if (b.is_bool()) return a;
  if (a.kind == b.kind) return a.bits >= b.bits ? a : b;
  if (a.is_integer()) {
    const int signed_bits = a.kind == TypeKind::Int ? a.bits : b.bits;
    const int unsigned_bits = a.kind == TypeKind::Int ? b.bits : a.bits;
    return unsigned_bits == 64 ? float64
                               : sized(TypeKind::Int, std::max(signed_bits, 2 * unsigned_bits));
  }
  if (a == float32 && b == int32) return float32;
  const int needed = b.is_integer() ? std::min(64, 2 * b.bits) : b.bits;
  return sized(a.kind, std::max<int>(a.bits, a.is_complex() ? 2 * needed : needed));
}

DType adopt(const Typed& weak, const DType& type) {
  const int weak_category = category(weak.type);
  if (weak_category == 1 && type.is_integer() && !fits(weak, type)) return promote(type, weak.type);
  if (weak_category <= category(type)) return type;
  return promote(type, weak.type.is_complex() && type.is_float() ? complex64 : weak.type);
}

WideInteger wrap(WideInteger value, const DType& type) {
  const WideInteger period = WideInteger{1} << type.bits;
  const WideInteger low = lowest_value(type);
  if (low <= value && value < low + period) return value;
  return ((value - low) % period + period) % period + low;
}

double round_to(double value, const DType& type) {
  return real_part_type(type).bits == 32 ? static_cast<float>(value) : value;
}

Expr integer_as(WideInteger value, const DType& type) {
  if (type.is_bool()) return Expr::integer(value != 0 ? 1 : 0, boolean);
  if (type.is_integer()) return Expr::integer(static_cast<int64_t>(wrap(value, type)), type);
  const bool single = real_part_type(type).bits == 32;
  return Expr::real(single ? static_cast<float>(value) : static_cast<double>(value), type);
}

/// Null if the literal is better converted at run time.
Expr literal_as(const Expr& literal, const DType& type) {
  if (literal.is(ExprKind::Integer)) return integer_as(integer_value(literal), type);
  if (literal->type == float16) return {};
  if (literal.is(ExprKind::Imaginary)) {
    return Expr({.kind = ExprKind::Imaginary, .type = type, .real = round_to(literal->real, type)});
  }
  if (type.is_bool()) return integer_as(literal->real != 0 ? 1 : 0, type);
  if (!type.is_integer()) return Expr::real(round_to(literal->real, type), type);
  if (!(std::fabs(literal->real) < 0x1p64)) return {};
  return integer_as(static_cast<WideInteger>(literal->real), type);
}

bool is_number_literal(const Expr& expr) {
  return expr.is(ExprKind::Integer) || expr.is(ExprKind::Real) || expr.is(ExprKind::Imaginary);
}

Expr convert_scalar(const Expr& expr, bool weak, const DType& type) {
  if (expr->type == type) return expr;
  if (is_number_literal(expr) && (type.is_complex() || !expr.is(ExprKind::Imaginary))) {
    if (Expr literal = literal_as(expr, type)) return literal;
  }
  if (!weak) return Expr::cast(type, expr);

  // A choice of literals moves to the precision of its partner, so no double enters a float kernel.
  const bool inexact = expr->type.kind == type.kind && !type.is_integer() && type != float16;
  if (inexact && expr.is(ExprKind::Cast)) return convert_scalar(expr[0], true, type);
  const bool arithmetic = (expr.is(ExprKind::Sum) || expr.is(ExprKind::Product) ||
                           expr.is(ExprKind::Negate) || expr.is(ExprKind::Divide)) &&
                          expr.holds(ExprKind::Conditional);
  if (!expr.is(ExprKind::Conditional) && !(inexact && arithmetic)) return Expr::cast(type, expr);
  return map_operands(expr,
                      [&](const Expr& operand) {
                        return operand->type == expr->type ? convert_scalar(operand, true, type)
                                                           : operand;
                      })
      .with_type(type);
}

/// Whether the lowest 32 bits of the result depend on no others of the operands, so that it was
/// left in 32 bits even if it overflows.
bool is_modular(const Expr& size) {
  using enum ExprKind;
  constexpr std::array kinds{Sum,    Product, Negate, Power,  ShiftLeft, Conditional,
                             BitAnd, BitOr,   BitXor, BitNot, Lanes};
  const bool is_broadcast = size.is(Cast) && size->type.is_vector() && size[0]->type == int32;
  return is_broadcast || std::ranges::count(kinds, size->kind) > 0;
}

/// The condition of a choice stays as it is.
Expr in_64_bits(const Expr& size) {
  if (size->type.element() != int32) return size;
  const DType wide = int64.with_lanes(size->type.lanes);
  if (size.is(ExprKind::Cast) && size[0]->type.element() == int64)
    return convert(strong(size[0]), wide);
  if (is_modular(size)) return map_operands(size, in_64_bits).with_type(wide);
  return convert(strong(size), wide);
}

bool is_large_factor(const Expr& factor) {
  constexpr int64_t largest_small_factor = 1 << 16;
  const Expr& number = factor.is(ExprKind::Cast) ? factor[0] : factor;
  return !number.is(ExprKind::Integer) || std::abs(number->integer) > largest_small_factor;
}

constexpr int64_t degree_past_integers = 3;

/// Of a polynomial in sizes, up to the one that no integer type may hold. `2**-i` has that too.
int64_t degree_of(const Expr& size) {
  using enum ExprKind;
  const std::vector<Expr>& operands = size->operands;
  if (size->type.kind != TypeKind::Int ||
      !(size.is(Sum) || size.is(Negate) || size.is(Product) || size.is(Power)))
    return is_large_factor(size) ? 1 : 0;
  int64_t degree = 0;
  if (size.is(Power)) {
    const auto literal = [](const Expr& operand) {
      return evaluate(operand.is(Cast) ? operand[0] : operand);
    };
    if (const auto base = literal(operands[0]); base && -1 <= *base && *base <= 1) return 0;
    const int64_t exponent = literal(operands[1]).value_or(-1);
    degree =
        exponent < 0 || exponent > 2 ? degree_past_integers : exponent * degree_of(operands[0]);
  } else {
    for (const Expr& operand : operands)
      degree =
          size.is(Product) ? degree + degree_of(operand) : std::max(degree, degree_of(operand));
  }
  return std::min(degree, degree_past_integers);
}

/// `size` in real numbers, as far as its degree reaches `limit`.
Expr in_reals(const Expr& size, int64_t limit) {
  const DType real = float64.with_lanes(size->type.lanes);
  if (degree_of(size) >= limit)
    return map_operands(size, [&](const Expr& part) { return in_reals(part, limit); })
        .with_type(real);
  return convert(strong(is_modular(size) || size.is(ExprKind::Cast) ? in_64_bits(size) : size),
                 real);
}

std::optional<WideInteger> checked_power(WideInteger base, WideInteger exponent) {
  WideInteger result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 != 0 && __builtin_mul_overflow(result, base, &result)) return std::nullopt;
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return std::nullopt;
  }
  return result;
}

std::optional<WideInteger> fold_integers(ExprKind kind, WideInteger a, WideInteger b) {
  WideInteger result = 0;
  const auto unless = [&](bool failed) { return failed ? std::nullopt : std::optional(result); };
  const auto rounds_down = [&] { return a % b != 0 && (a < 0) != (b < 0); };
  switch (kind) {
    case ExprKind::Sum:
      return unless(__builtin_add_overflow(a, b, &result));
    case ExprKind::Product:
      return unless(__builtin_mul_overflow(a, b, &result));
    case ExprKind::Negate:
      return -a;
    case ExprKind::FloorDivide:
    case ExprKind::Quotient:
      return b == 0 ? 0 : a / b - (rounds_down() ? 1 : 0);
    case ExprKind::Remainder:
    case ExprKind::Residue:
      return b == 0 ? 0 : a % b + (rounds_down() ? b : 0);
    case ExprKind::Power:
      return b < 0 ? std::nullopt : checked_power(a, b);
    case ExprKind::ShiftLeft:
      return unless(b < 0 || b > 125 || __builtin_mul_overflow(a, WideInteger{1} << b, &result));
    case ExprKind::ShiftRight:
      return b < 0 ? std::nullopt : std::optional(a >> std::min<WideInteger>(b, 127));
    case ExprKind::BitAnd:
      return a & b;
    case ExprKind::BitOr:
      return a | b;
    case ExprKind::BitXor:
      return a ^ b;
    case ExprKind::BitNot:
      return ~a;
    case ExprKind::Minimum:
      return std::min(a, b);
    case ExprKind::Maximum:
      return std::max(a, b);
    default:
      return std::nullopt;
  }
}

std::optional<double> fold_reals(ExprKind kind, double a, double b) {
  switch (kind) {
    case ExprKind::Sum:
      return a + b;
    case ExprKind::Product:
      return a * b;
    case ExprKind::Negate:
      return -a;
    case ExprKind::Divide:
      return a / b;
    case ExprKind::Power:
      return std::pow(a, b);
    case ExprKind::Minimum:
      return a < b || std::isnan(a) ? a : b;
    case ExprKind::Maximum:
      return a > b || std::isnan(a) ? a : b;
    default:
      return std::nullopt;
  }
}

}  // namespace

DType promote(const DType& a, const DType& b) {
  if (a == b) return a;
  if (!a.is_number() || !b.is_number()) return {};
  if (a.lanes != b.lanes && a.is_vector() && b.is_vector()) return {};
  return promote_scalars(a.element(), b.element()).with_lanes(std::max(a.lanes, b.lanes));
}

DType real_part_type(const DType& type) {
  return type.is_complex() ? sized(TypeKind::Float, type.bits / 2).with_lanes(type.lanes) : type;
}

WideInteger lowest_value(const DType& integer) {
  return integer.kind == TypeKind::Int ? -(WideInteger{1} << (integer.bits - 1)) : 0;
}

WideInteger highest_value(const DType& integer) {
  return lowest_value(integer) + (WideInteger{1} << integer.bits) - 1;
}

WideInteger integer_value(const Expr& literal) {
  if (literal->type.kind == TypeKind::UInt) return static_cast<uint64_t>(literal->integer);
  return literal->integer;
}

bool fits(const Typed& weak, const DType& integer) {
  return lowest_value(integer) <= weak.low && weak.high <= highest_value(integer);
}

Typed weak_integer(WideInteger value) {
  Typed result{.type = int32, .weak = true, .low = value, .high = value};
  if (!fits(result, int32))
    result.type = fits(result, uint64) && !fits(result, int64) ? uint64 : int64;
  // Past 64 bits it still folds exactly, but can only be used as a real number.
  result.expr = fits(result, result.type) ? integer_as(value, result.type)
                                          : Expr::real(static_cast<double>(value), float64);
  return result;
}

Typed weak_real(double value) { return {Expr::real(value, float64), float64, true}; }

Typed weak_value(Expr expr) {
  Typed result = strong(std::move(expr));
  result.weak = true;
  if (result.type.is_integer()) {
    result.low = lowest_value(result.type);
    result.high = highest_value(result.type);
  }
  return result;
}

Typed typed_literal(const Expr& literal) {
  const DType& type = literal->type;
  if (literal.is(ExprKind::Integer)) {
    // An integer from 2^63 on has a type only because that is how it is stored.
    if (!type.is_known() || (type == uint64 && literal->integer < 0)) {
      return weak_integer(integer_value(literal));
    }
    return strong(category(type) > 1 ? integer_as(literal->integer, type) : literal);
  }
  if (!type.is_known())
    return weak_value(literal.with_type(literal.is(ExprKind::Real) ? float64 : complex128));
  if (literal->real == round_to(literal->real, type)) return strong(literal);
  return strong(literal_as(literal, type));
}

Typed combine(const Typed& a, const Typed& b) {
  if (!a.weak && !b.weak) return {.type = promote(a.type, b.type)};
  if (!a.type.is_number() || !b.type.is_number()) return {};
  const auto is_huge = [](const Typed& value) {
    return value.is_weak_integer() && !fits(value, value.type);
  };
  if (is_huge(a)) return combine(weak_real(a.as_real()), b);
  if (is_huge(b)) return combine(a, weak_real(b.as_real()));
  if (a.weak != b.weak) return {.type = a.weak ? adopt(a, b.type) : adopt(b, a.type)};

  Typed both{{}, promote(a.type, b.type), true, std::min(a.low, b.low), std::max(a.high, b.high)};
  if (a.type.is_integer() && b.type.is_integer() && both.type.is_float() && both.low >= 0) {
    both.type = uint64;
  }
  return both;
}

ValueRange range_of(const Typed& value) {
  if (value.type.is_bool()) return {0, 1};
  if (!value.expr.is(ExprKind::Integer))
    return value.is_size ? value.range : ValueRange::of_type(value.type);
  const auto number = static_cast<double>(integer_value(value.expr));
  return {number, number};
}

Typed as_size(Typed value, const ValueRange& range) {
  if (!value.type.is_integer()) return value;
  value.is_size = true;
  const bool keeps_range = value.type.element() == int32 || range.fits(value.type);
  value.range = keeps_range ? range : ValueRange::of_type(value.type);
  if (value.weak && value.range.low >= 0) value.low = std::max<WideInteger>(value.low, 0);
  return value;
}

bool may_overflow(const Typed& value) {
  return value.is_size && value.type.element() == int32 && !value.range.fits(int32);
}

Expr convert(const Typed& value, const DType& type) {
  if (value.expr->type == type) return value.expr;
  // Two of Python's integers that each need 64 bits have a product too.
  const int64_t limit = value.weak && value.type.bits == 64 ? 2 : degree_past_integers;
  if (category(type) > 1 && value.is_size && degree_of(value.expr) >= limit)
    return convert(strong(in_reals(value.expr, limit)), type);
  if ((category(type) > 1 || type.bits == 64) && may_overflow(value))
    return convert(strong(in_64_bits(value.expr)), type);
  if (value.type.is_vector()) return Expr::cast(type, value.expr);
  const Expr scalar = convert_scalar(value.expr, value.weak, type.element());
  return type.is_vector() ? Expr::cast(type, scalar) : scalar;
}

std::optional<Typed> fold_constants(ExprKind kind, const Typed& a, const Typed& b) {
  const bool binary = b.is_known();
  if (!a.is_weak_constant() || (binary && !b.is_weak_constant())) return std::nullopt;
  if (a.type.is_integer() && (!binary || b.type.is_integer())) {
    // The margin keeps later negation and division from overflowing.
    constexpr WideInteger limit = WideInteger{1} << 126;
    const auto value = fold_integers(kind, a.low, b.low);
    if (value && -limit < *value && *value < limit) return weak_integer(*value);
  }
  const auto value = fold_reals(kind, a.as_real(), binary ? b.as_real() : 0);
  return value ? std::optional(weak_real(*value)) : std::nullopt;
}

}  // namespace polyloom
