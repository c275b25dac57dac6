#include "analysis/substitution.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/rules.hpp"
#include "analysis/types_annotator.hpp"
#include "ir/affine_expr.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"

namespace polyloom {

bool is_exact_index(const Kernel& kernel, const Expr& index) {
  using enum ExprKind;
  constexpr std::array kinds{Integer,     Sum,       Product, Negate,
                             FloorDivide, Remainder, Minimum, Maximum};
  return !any_node(index, [&](const Expr& node) {
    if (!node.is(Variable)) return std::ranges::count(kinds, node->kind) == 0;
    const polyloom::Variable* argument = kernel.arguments.find(node->name);
    return argument != nullptr ? argument->role != polyloom::Variable::Role::Value
                               : !kernel.inames.contains(node->name);
  });
}

bool is_weak(const Kernel& kernel, const Expr& value) {
  const Annotator annotator(kernel, Annotator::Purpose::Query);
  return annotator.results(expand_rules(value, kernel.rules)).front().weak;
}

bool has_type(const Kernel& kernel, const Expr& value, const DType& type) {
  return type.is_known() && TypeScope(kernel).type_of(value) == type && !is_weak(kernel, value);
}

Expr cast_to(const DType& type, const Expr& value) {
  const Expr& digits = value.is(ExprKind::Negate) ? value[0] : value;
  const bool is_plain = digits.is(ExprKind::Integer) && !digits->type.is_known();
  const std::optional<int64_t> whole = is_plain ? evaluate(value) : std::nullopt;
  const bool fits = whole && type.is_integer() && !type.is_vector() && type.bits >= 32 &&
                    std::in_range<int32_t>(*whole) &&
                    (*whole >= 0 || type.kind == DType::Kind::Int);
  return fits ? Expr::integer(*whole, type) : Expr::cast(type, value);
}

Expr widened(const Kernel& kernel, const Expr& value, const DType& type) {
  if (has_type(kernel, value, promote(TypeScope(kernel).type_of(value), type))) return value;
  const Expr literal = cast_to(type, value);
  return literal.is(ExprKind::Integer) ? literal : value + Expr::integer(0, type);
}

Expr widened_index(const Kernel& kernel, const Expr& index) {
  return is_exact_index(kernel, index) ? index : widened(kernel, index, kernel.index_type);
}

Expr substitute_inames(const Kernel& kernel, const Expr& expr, const NameMap<Expr>& values) {
  if (expr.is(ExprKind::Variable) && values.contains(expr->name))
    return widened(kernel, values.at(expr->name), kernel.index_type);
  return map_operands(expr, [&](const Expr& operand) {
    if (expr.is_access()) {
      Expr index = substitute(operand, values);
      if (index.same_node(operand)) return index;
      if (is_exact_index(kernel, index)) return simplify_index(index);
      if (operand.is(ExprKind::Variable)) return index;
    }
    return substitute_inames(kernel, operand, values);
  });
}

}  // namespace polyloom
