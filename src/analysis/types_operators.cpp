// The types that operators compute in.

#include <algorithm>
#include <array>
#include <span>

#include "analysis/types.hpp"
#include "analysis/types_annotator.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

using Operands = std::vector<Typed>;

DType like(const DType& element, const DType& shape) { return element.with_lanes(shape.lanes); }

bool is_whole(const DType& type) { return type.is_integer() || type.is_bool(); }

Typed combine_numbers(const Typed& a, const Typed& b, const Expr& where) {
  Typed both = combine(a, b);
  if (both.type.is_number()) return both;
  throw type_error(
      where, fmt::format("cannot compute with {} and {}", to_string(a.type), to_string(b.type)));
}

/// For operators whose result is right modulo 2^64. No integer type holds both uint64 and a
/// negative number, but a literal or an index should not become a real number for that.
Typed combine_modular(const Typed& a, const Typed& b, const Expr& where, Annotator::Use use) {
  Typed both = combine_numbers(a, b, where);
  if (!both.type.is_float() || !a.type.is_integer() || !b.type.is_integer()) return both;
  const auto is_negative_literal = [](const Typed& x) {
    return x.weak && x.low < 0 && fits(x, int64);
  };
  if (use != Annotator::Use::Value) return {.type = like(int64, both.type)};
  if (is_negative_literal(a) || is_negative_literal(b)) return {.type = like(uint64, both.type)};
  return both;
}

Typed finish(Expr expr, bool weak) {
  return weak ? weak_value(std::move(expr)) : strong(std::move(expr));
}

bool are_sizes(const Operands& operands) {
  return std::all_of(operands.begin(), operands.end(), [](const Typed& operand) {
    return is_size_or_literal(operand) || operand.type.is_bool();
  });
}

ValueRange range_of_result(ExprKind kind, std::span<const Typed> sizes, const DType& type,
                           const std::vector<size_t>& subtracted = {}) {
  if (kind == ExprKind::Conditional) sizes = sizes.subspan(1);
  ValueRange range = range_of(sizes[0]);
  if (sizes.size() == 1) range = range_of(kind, range, range, type);
  auto next_subtracted = subtracted.begin();
  for (size_t i = 1; i < sizes.size(); ++i) {
    const bool is_subtracted = next_subtracted != subtracted.end() && *next_subtracted == i;
    if (is_subtracted) ++next_subtracted;
    range = range_of(kind, range, is_subtracted ? -range_of(sizes[i]) : range_of(sizes[i]), type);
  }
  return range;
}

/// Whether the lowest 32 bits of the result depend on higher ones of the operands.
bool needs_all_bits(ExprKind kind) {
  using enum ExprKind;
  constexpr std::array kinds{FloorDivide,  Remainder, Quotient, Residue,   ShiftRight,
                             Minimum,      Maximum,   Less,     LessEqual, Greater,
                             GreaterEqual, Equal,     NotEqual};
  return std::find(kinds.begin(), kinds.end(), kind) != kinds.end();
}

/// A sum or product. It is evaluated left to right, so its type may widen along the way.
class Chain {
 public:
  Chain(const Expr& where, Annotator::Use use, bool needs_code, Typed first)
      : kind_(where->kind), where_(where), use_(use), needs_code_(needs_code), type_(first) {
    operands_.reserve(where->operands.size());
    operands_.push_back(std::move(first));
  }

  void append(Typed operand, bool subtracted) {
    if (operands_.size() == 1 && fold(operand, subtracted)) return;
    Typed next = combine_modular(type_, operand, where_, use_);
    if (next.type.is_bool() && kind_ == ExprKind::Sum) next.type = like(int32, next.type);
    if (operands_.size() > 1 && (next.type != type_.type || next.weak != type_.weak)) {
      operands_.front() = result();
      operands_.resize(1);
      subtracted_.clear();
    }
    type_ = next.weak ? weak_value(Expr::integer(0, next.type)) : std::move(next);
    if (subtracted) subtracted_.push_back(operands_.size());
    operands_.push_back(std::move(operand));
  }

  [[nodiscard]] Typed result() const {
    if (operands_.size() == 1) return operands_.front();
    const DType& type = type_.type;
    if (type.is_bool()) return compute(ExprKind::And, where_, operands_, type_);
    if (!needs_code_ && !type_.weak && stand_in(type)) return strong(stand_in(type));
    const DType working = type.element() == float16 ? like(float32, type) : type;
    std::vector<Expr> terms;
    terms.reserve(operands_.size());
    for (const Typed& operand : operands_) {
      terms.push_back(convert(operand, type));
      if (working != type) terms.back() = Expr::cast(working, terms.back());
    }
    for (const size_t i : subtracted_) terms[i] = Expr::make(ExprKind::Negate, {terms[i]}, working);
    const Expr node = typed_node(kind_, where_, std::move(terms), working);
    Typed whole = finish(working == type ? node : Expr::cast(type, node), type_.weak);
    if (!type.is_integer() || !are_sizes(operands_)) return whole;
    return as_size(std::move(whole), range_of_result(kind_, operands_, type, subtracted_));
  }

 private:
  bool fold(const Typed& operand, bool subtracted) {
    if (!type_.is_weak_constant() || !operand.is_weak_constant()) return false;
    const auto term = subtracted ? fold_constants(ExprKind::Negate, operand) : operand;
    const auto folded = term ? fold_constants(kind_, type_, *term) : term;
    if (folded) operands_.front() = type_ = *folded;
    return folded.has_value();
  }

  ExprKind kind_;
  const Expr& where_;
  Annotator::Use use_;
  bool needs_code_;
  Typed type_;
  Operands operands_;
  std::vector<size_t> subtracted_;  ///< Positions among them.
};

int64_t common_lanes(const Operands& operands, const Expr& where) {
  Typed shape{.type = boolean};
  for (const Typed& operand : operands) {
    const DType& type = operand.type;
    shape = combine_numbers(shape, {.type = type.is_number() ? like(boolean, type) : type}, where);
  }
  return shape.type.lanes;
}

Typed logical(ExprKind kind, const Expr& where, const Operands& operands) {
  return compute(kind, where, operands,
                 {.type = boolean.with_lanes(common_lanes(operands, where))});
}

/// Compares a signed integer with a uint64 exactly.
Typed compare_across_signs(ExprKind kind, const Expr& where, const Operands& operands,
                           const DType& result) {
  const bool signed_first = operands[0].type.kind == DType::Kind::Int;
  // The signed operand is written twice, so such comparisons inside it double its size.
  int64_t nodes = 0;
  if (any_node(operands[signed_first ? 0 : 1].expr,
               [&](const Expr&) { return ++nodes > 100'000; })) {
    throw Error(ErrorKind::Limit, "this comparison with a uint64 is too large",
                {.span = where->span, .fix = "assign its parts to temporaries"});
  }
  const bool less = kind == ExprKind::Less || kind == ExprKind::LessEqual;
  const bool holds_if_negative =
      kind == ExprKind::NotEqual || (kind != ExprKind::Equal && less == signed_first);
  const Typed sign = compute(holds_if_negative ? ExprKind::Less : ExprKind::GreaterEqual, where,
                             {operands[signed_first ? 0 : 1], weak_integer(0)},
                             {.type = like(int64, result)}, result);
  const Typed rest = compute(kind, where, operands, {.type = like(uint64, result)}, result);
  return logical(holds_if_negative ? ExprKind::Or : ExprKind::And, where, {sign, rest});
}

Typed comparison(ExprKind kind, const Expr& where, const Operands& operands) {
  const Typed common{.type = common_type(operands, where).type};
  const DType result = like(boolean, common.type);
  if (common.type.is_complex() && kind != ExprKind::Equal && kind != ExprKind::NotEqual) {
    throw type_error(where, "complex numbers have no order", "compare abs(...) or real(...)");
  }
  const auto is_integer = [](const Typed& x) { return x.expr->type.is_integer(); };
  if (common.type.is_float() && is_integer(operands[0]) && is_integer(operands[1])) {
    return compare_across_signs(kind, where, operands, result);
  }
  return compute(kind, where, operands, common, result);
}

Typed conditional(const Expr& where, const Operands& operands) {
  const DType& test = operands[0].type;
  Typed common = operands[1].type.is_number() || operands[1].type != operands[2].type
                     ? combine_numbers(operands[1], operands[2], where)
                     : operands[1];
  if (test.is_vector()) {
    common = {.type = common.type.with_lanes(common_lanes(operands, where))};
  }
  common.expr = typed_node(ExprKind::Conditional, where,
                           {Annotator::store(operands[0], like(boolean, test), where),
                            convert(operands[1], common.type), convert(operands[2], common.type)},
                           common.type);
  return common;
}

Typed bitwise(ExprKind kind, const Expr& where, const Operands& operands, Annotator::Use use) {
  Typed common = operands.front();
  for (const Typed& operand : operands) common = combine_modular(common, operand, where, use);
  if (!is_whole(common.type)) {
    throw type_error(where,
                     fmt::format("bit operations need integers of a common type, not {} and {}",
                                 to_string(operands.front().type), to_string(operands.back().type)),
                     "convert an operand, as in int64(x)");
  }
  if (!common.type.is_bool()) return compute(kind, where, operands, common);
  if (kind == ExprKind::BitNot) return compute(ExprKind::Not, where, operands, common);
  if (kind == ExprKind::ShiftLeft || kind == ExprKind::ShiftRight) {
    common.type = like(int8, common.type);
  }
  return compute(kind, where, operands, common);
}

/// A shift keeps the type of a uint64 whatever counts it.
Typed shift(ExprKind kind, const Expr& where, Operands operands, Annotator::Use use) {
  if (operands[0].type.element() == uint64 && operands[1].type.kind == DType::Kind::Int) {
    operands[1] = strong(convert(operands[1], like(uint64, operands[1].type)));
  }
  return bitwise(kind, where, operands, use);
}

Typed arithmetic(ExprKind kind, const Expr& where, const Operands& operands, Annotator::Use use) {
  Typed common = common_type(operands, where);
  const bool all_integers = std::all_of(operands.begin(), operands.end(),
                                        [](const Typed& x) { return x.type.is_integer(); });
  const bool ordering = kind == ExprKind::Minimum || kind == ExprKind::Maximum;
  if (kind == ExprKind::Divide) {
    if (is_whole(common.type)) common.type = like(float64, common.type);
  } else if (all_integers && common.type.is_float() && use != Annotator::Use::Value) {
    common.type = like(int64, common.type);
  } else if (common.type.is_bool() && !ordering) {
    common.type = like(kind == ExprKind::Negate ? int32 : int8, common.type);
  }
  if (common.type.is_complex() && kind != ExprKind::Divide && kind != ExprKind::Power &&
      kind != ExprKind::Negate) {
    throw type_error(where, "this operation needs real numbers, not complex ones");
  }
  return compute(kind, where, operands, common);
}

std::optional<Typed> fold_operands(ExprKind kind, const Operands& operands) {
  if (operands.size() == 1) return fold_constants(kind, operands[0]);
  std::optional<Typed> folded = operands[0];
  for (size_t i = 1; i < operands.size() && folded; ++i) {
    folded = fold_constants(kind, *folded, operands[i]);
  }
  return folded;
}

}  // namespace

Typed common_type(const Operands& operands, const Expr& where) {
  Typed common = operands.front();
  for (const Typed& operand : operands) common = combine_numbers(common, operand, where);
  return common;
}

Typed compute(ExprKind kind, const Expr& where, const Operands& operands, const Typed& computed,
              const DType& result, Name name) {
  const DType& type = computed.type;
  const DType working = type.element() == float16 ? like(float32, type) : type;
  std::vector<Expr> converted;
  converted.reserve(operands.size());
  for (const Typed& operand : operands) {
    Expr expr = convert(operand, type);
    converted.push_back(working == type ? std::move(expr) : Expr::cast(working, expr));
  }
  const bool rounds = working != type && !result.is_known();
  Expr node =
      typed_node(kind, where, std::move(converted), result.is_known() ? result : working, name);
  return finish(rounds ? Expr::cast(type, node) : node, computed.weak && !result.is_bool());
}

Typed Annotator::lanes(const Expr& where, const Operands& operands, DType type) {
  if (!type.is_known()) {
    type = common_type(operands, where).type.with_lanes(static_cast<int64_t>(operands.size()));
  }
  std::vector<Expr> parts;
  parts.reserve(operands.size());
  for (const Typed& operand : operands) parts.push_back(store(operand, type.element(), where));
  return strong(typed_node(ExprKind::Lanes, where, std::move(parts), type));
}

Typed Annotator::operation(const Expr& expr, Use use) const {
  const bool chained = expr.is(ExprKind::Sum) || expr.is(ExprKind::Product);
  if (expr->operands.empty()) return weak_integer(expr.is(ExprKind::Product) ? 1 : 0);
  if (chained) {
    Typed first = visit(expr[0], use);
    if (!first.is_known()) return {};
    Chain chain(expr, use, purpose_ == Purpose::Code, std::move(first));
    for (size_t i = 1; i < expr->operands.size(); ++i) {
      const bool subtracted = expr.is(ExprKind::Sum) && expr[i].is(ExprKind::Negate);
      Typed operand = visit(subtracted ? expr[i][0] : expr[i], use);
      if (!operand.is_known()) return {};
      chain.append(std::move(operand), subtracted);
    }
    return chain.result();
  }

  if (is_comparison(expr) && may_wrap_early(expr)) use = Use::Bound;
  Operands operands;
  operands.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) {
    operands.push_back(visit(operand, use));
    if (!operands.back().is_known()) return {};
  }
  return apply_exactly(expr->kind, expr, std::move(operands), use);
}

Typed Annotator::apply_exactly(ExprKind kind, const Expr& where, Operands operands, Use use) {
  const bool widens = needs_all_bits(kind) && std::ranges::any_of(operands, may_overflow) &&
                      common_type(operands, where).type.element() == int32;
  if (!widens && !are_sizes(operands)) return apply(kind, where, std::move(operands), use);
  Typed result = apply(kind, where, operands, use);
  if (result.type.is_integer())
    result = as_size(result, range_of_result(kind, operands, result.type));
  if (!widens && !(needs_all_bits(kind) && may_overflow(result))) return result;
  for (Typed& operand : operands) operand = strong(convert(operand, like(int64, operand.type)));
  result.expr = convert(apply(kind, where, std::move(operands), use), result.type);
  return result;
}

Typed Annotator::apply(ExprKind kind, const Expr& where, Operands operands, Use use) {
  if (auto folded = fold_operands(kind, operands)) return *std::move(folded);
  switch (kind) {
    case ExprKind::Less:
    case ExprKind::LessEqual:
    case ExprKind::Greater:
    case ExprKind::GreaterEqual:
    case ExprKind::Equal:
    case ExprKind::NotEqual:
      return comparison(kind, where, operands);
    case ExprKind::And:
    case ExprKind::Or:
    case ExprKind::Not:
      return logical(kind, where, operands);
    case ExprKind::Conditional:
      return conditional(where, operands);
    case ExprKind::BitAnd:
    case ExprKind::BitOr:
    case ExprKind::BitXor:
    case ExprKind::BitNot:
      return bitwise(kind, where, operands, use);
    case ExprKind::ShiftLeft:
    case ExprKind::ShiftRight:
      return shift(kind, where, std::move(operands), use);
    case ExprKind::Lanes:
      return lanes(where, operands, where->type);
    default:
      return arithmetic(kind, where, operands, use);
  }
}

}  // namespace polyloom
