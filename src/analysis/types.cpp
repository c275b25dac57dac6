#include "analysis/types.hpp"

#include <algorithm>
#include <bit>

#include "analysis/rules.hpp"
#include "analysis/types_annotator.hpp"
#include "ir/evaluation_order.hpp"
#include "ir/walk.hpp"

namespace polyloom {
namespace {

Expr stored_as(const Typed& value, const DType& destination, const Expr& where) {
  if (!destination.is_known()) return value.expr;
  if (!value.is_known()) throw type_error(where, "this call gives no value");
  return Annotator::store(value, destination, where);
}

bool reads_element(const Expr& expr) {
  return expr.is(ExprKind::Linear) || expr.is(ExprKind::Subscript);
}

/// Whether `expr` reads `element` whatever its conditions say.
bool always_reads(const Expr& expr, const Expr& element) {
  if (expr == element) return true;
  if (expr.is(ExprKind::Conditional)) {
    return always_reads(expr[0], element) ||
           (always_reads(expr[1], element) && always_reads(expr[2], element));
  }
  if (expr.is(ExprKind::And) || expr.is(ExprKind::Or)) return always_reads(expr[0], element);
  return std::any_of(expr->operands.begin(), expr->operands.end(),
                     [&](const Expr& operand) { return always_reads(operand, element); });
}

/// A condition that differs by lane evaluates all its operands in all lanes.
bool would_read_too_much(const Expr& node, const Expr& whole) {
  if (!is_lazy(node) || !node[0]->type.is_vector()) return false;
  return any_node(node, [&](const Expr& part) {
    return reads_element(part) && !always_reads(node, part) && !always_reads(whole, part);
  });
}

}  // namespace

Expr cast_of_index(const DType& type, Expr index) {
  return Expr({.kind = ExprKind::Cast,
               .operands = {std::move(index)},
               .type = type,
               .integer = value_keeping_cast});
}

bool picks_a_term(const Expr& reduction) {
  static const NameSet names{"min", "max", "argmin", "argmax"};
  return reduction.is(ExprKind::Reduction) && names.contains(reduction->name);
}

DType TypeScope::type_of(const Expr& expr) const { return result_types(expr).front(); }

std::vector<DType> TypeScope::result_types(const Expr& expr) const {
  const Annotator annotator(kernel_, Annotator::Purpose::Query, &declared_);
  std::vector<DType> types;
  for (const Typed& value : annotator.results(expand_rules(expr, kernel_.rules))) {
    types.push_back(value.expr.is(ExprKind::Real) ? value.expr->type : value.type);
  }
  return types;
}

std::vector<std::optional<ValueRange>> TypeScope::size_ranges(const Expr& expr) const {
  const Annotator annotator(kernel_, Annotator::Purpose::Query, &declared_);
  std::vector<std::optional<ValueRange>> ranges;
  for (const Typed& value : annotator.results(expand_rules(expr, kernel_.rules))) {
    ranges.push_back(value.is_size && value.type == int32 ? std::optional(value.range)
                                                          : std::nullopt);
  }
  return ranges;
}

Expr TypeScope::annotate(const Expr& expr, const DType& destination) const {
  if (!expr) return expr;
  const Annotator annotator(kernel_, Annotator::Purpose::Code, &declared_);
  const Expr expanded = expand_rules(expr, kernel_.rules);
  if (!destination.is_known()) {
    return expanded.is_access() ? annotator.visit(expanded).expr
                                : annotator.results(expanded).front().expr;
  }
  return stored_as(annotator.visit(expanded), destination, expr);
}

ValueRange TypeScope::range_of(const Expr& bound) const {
  const Annotator annotator(kernel_, Annotator::Purpose::Query, &declared_);
  return polyloom::range_of(annotator.visit(bound, Annotator::Use::Bound));
}

Expr TypeScope::annotate_offset(const Expr& offset) const {
  return Annotator(kernel_, Annotator::Purpose::Code, &declared_)
      .index(offset, Annotator::Use::Offset);
}

Expr TypeScope::annotate_bound(const Expr& expr, const DType& destination) const {
  if (!expr) return expr;
  const Annotator annotator(kernel_, Annotator::Purpose::Code, &declared_);
  return stored_as(annotator.visit(expr, Annotator::Use::Bound), destination, expr);
}

bool has_vector_form(const Expr& annotated, int64_t lanes, const Target& target) {
  using Language = Target::Language;
  if (target.is_like_cuda() || target.language == Language::Ispc) return false;
  const int64_t widest = target.language == Language::C ? 64 : 16;
  if (lanes > widest || (lanes != 3 && !std::has_single_bit(static_cast<uint64_t>(lanes)))) {
    return false;
  }
  return !any_node(annotated, [&](const Expr& node) {
    const DType& type = node->type;
    if (calls_extension(node)) return true;
    if (!type.is_vector()) return false;
    if (type.lanes != lanes || !type.is_number() || type.is_complex()) return true;
    if (type.element() == float16 || node.is(ExprKind::Subscript)) return true;
    const bool gathers = node.is(ExprKind::Linear) && node[0]->type.is_vector();
    return gathers || would_read_too_much(node, annotated);
  });
}

}  // namespace polyloom
