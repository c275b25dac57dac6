#include "analysis/iteration.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "polyloom/transform/arithmetic.hpp"

namespace polyloom {
namespace {

/// `value` without the floors that have one value throughout `context`.
Affine without_settled_floors(const Affine& value, const Conjunction& context) {
  Affine result = value.constant();
  for (const Affine::Term& term : value.terms()) {
    if (!term.floor) {
      result += Affine(term);
      continue;
    }
    const Affine part =
        floor_div(without_settled_floors(term.floor->numerator, context), term.floor->denominator);
    const auto lowest = poly::constant_min(context, part);
    const bool is_settled = lowest && lowest == poly::constant_max(context, part);
    result += (is_settled ? Affine(*lowest) : part) * term.coefficient;
  }
  return result;
}

class IndexSimplifier {
 public:
  explicit IndexSimplifier(const Kernel& kernel) : kernel_(kernel), spaces_(kernel) {}

  /// `loops` is null in a rule, whose names may mean anything.
  [[nodiscard]] Expr in_expr(const Expr& expr, const NameSet* loops) const {
    const bool binds = loops != nullptr && !expr->inames.empty();
    const NameSet inner = binds ? *loops | NameSet(expr->inames) : NameSet();
    return map_operands(expr, [&](const Expr& operand) {
      return expr.is_access() ? in_index(operand, loops) : in_expr(operand, binds ? &inner : loops);
    });
  }

 private:
  [[nodiscard]] Expr in_index(const Expr& index, const NameSet* loops) const {
    if (index->operands.empty()) return index;
    auto value = to_affine(index, [&](Name name) { return may_be_integer(name); });
    if (!value) {
      if (!index.is(ExprKind::Sum) && !index.is(ExprKind::Product)) return in_expr(index, loops);
      return map_operands(index, [&](const Expr& part) { return in_index(part, loops); });
    }
    if (value->has_floor() && loops != nullptr) {
      value = without_settled_floors(*value, spaces_.context(*loops));
    }
    const Expr simple = to_expr(*value);
    return simple == index ? index : simple;
  }

  [[nodiscard]] bool may_be_integer(Name name) const {
    const Variable* variable = kernel_.find_variable(name);
    return variable == nullptr || variable->type.is_integer() || !variable->type.is_known();
  }

  const Kernel& kernel_;
  IterationSpaces spaces_;
};

}  // namespace

Kernel simplify_indices(const Kernel& kernel) {
  const IndexSimplifier simplifier(kernel);
  Kernel result = kernel;
  for (const Statement& statement : kernel.statements) {
    auto changed = map_exprs(
        statement, [&](const Expr& expr) { return simplifier.in_expr(expr, &statement.within); });
    if (changed) result.statements.put(std::move(*changed));
  }
  for (const Rule& rule : kernel.rules) {
    result.rules.put({rule.name, rule.parameters, simplifier.in_expr(rule.body, nullptr)});
  }
  return result;
}

}  // namespace polyloom
