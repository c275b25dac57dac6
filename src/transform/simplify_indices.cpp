#include "analysis/iteration.hpp"
#include "analysis/substitution.hpp"
#include "analysis/types.hpp"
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
      return expr.is_access() ? in_index(operand, loops, false)
                              : in_expr(operand, binds ? &inner : loops);
    });
  }

 private:
  [[nodiscard]] Expr in_index(const Expr& index, const NameSet* loops, bool is_part) const {
    if (index->operands.empty()) return index;
    auto value = to_affine(index, [&](Name name) { return may_regroup(name); });
    if (!value) {
      if (!index.is(ExprKind::Sum) && !index.is(ExprKind::Product)) return in_expr(index, loops);
      return map_operands(index, [&](const Expr& part) { return in_index(part, loops, true); });
    }
    if (value->has_floor() && loops != nullptr) {
      value = without_settled_floors(*value, spaces_.context(*loops));
    }
    const Expr simple = to_expr(*value);
    if (simple == index) return index;
    // The names that cancel may be what keeps the rest of the subscript from wrapping around.
    if (!is_part || !value->is_constant() || is_weak(kernel_, index)) return simple;
    return widened(kernel_, simple, kernel_.index_type);
  }

  [[nodiscard]] bool may_regroup(Name name) const {
    const Variable* variable = kernel_.find_variable(name);
    if (variable != nullptr && variable->role != Variable::Role::Value)
      return variable->type == int32 || variable->type == int64;
    return variable == nullptr || variable->type.is_integer() || !variable->type.is_known();
  }

  const Kernel& kernel_;
  IterationSpaces spaces_;
};

}  // namespace

Kernel simplify_indices(const Kernel& kernel) {
  const Kernel typed = infer_types(kernel);
  const IndexSimplifier simplifier(typed);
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
