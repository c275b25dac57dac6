#pragma once

#include <functional>
#include <vector>

#include "polyloom/statement.hpp"

namespace polyloom {

/// Calls `visit` on each node, parents first.
template <class Visit>
void for_each_node(const Expr& expr, Visit&& visit) {
  if (!expr) return;
  visit(expr);
  for (const Expr& operand : expr->operands) for_each_node(operand, visit);
}

template <class Predicate>
[[nodiscard]] bool any_node(const Expr& expr, Predicate&& holds) {
  if (!expr) return false;
  bool found = holds(expr);
  for (const Expr& operand : expr->operands) found = found || any_node(operand, holds);
  return found;
}

/// `expr` with `change` applied to each operand; the same node if none changes.
template <class Change>
[[nodiscard]] Expr map_operands(const Expr& expr, Change&& change) {
  const std::vector<Expr>& old = expr->operands;
  std::vector<Expr> operands;
  for (size_t i = 0; i < old.size(); ++i) {
    Expr changed = old[i] ? change(old[i]) : old[i];
    if (operands.empty() && changed.same_node(old[i])) continue;
    if (operands.empty()) operands = old;
    operands[i] = std::move(changed);
  }
  return operands.empty() ? expr : expr.with_operands(std::move(operands));
}

/// Applies `change` to each node, children first.
template <class Change>
[[nodiscard]] Expr rewrite(const Expr& expr, Change&& change) {
  if (!expr) return expr;
  return change(map_operands(expr, [&](const Expr& operand) { return rewrite(operand, change); }));
}

/// Replaces unsubscripted variables, all at once. Inames that a reduction or sub-array inside
/// `expr` binds are left alone.
[[nodiscard]] Expr substitute(const Expr& expr, const NameMap<Expr>& values);

[[nodiscard]] inline bool is_comparison(const Expr& expr) {
  return expr->kind >= ExprKind::Less && expr->kind <= ExprKind::NotEqual;
}

/// Every name that is accessed, less the inames bound inside `expr`. Functions do not count.
[[nodiscard]] NameSet free_names(const Expr& expr);
[[nodiscard]] bool mentions(const Expr& expr, Name name);

/// The access at the root of an assignment's target: `a[i]` for `a[i].x` and for `[i]: a[i]`.
[[nodiscard]] const Expr& accessed(const Expr& target);

/// Calls `visit` on the targets, value, predicates and code bindings.
void for_each_expr(const Statement& statement, const std::function<void(const Expr&)>& visit);
/// Applies `change` to the same. Returns nothing if they all stay the same nodes.
[[nodiscard]] std::optional<Statement> map_exprs(const Statement& statement,
                                                 const std::function<Expr(const Expr&)>& change);

[[nodiscard]] NameSet written_names(const Statement& statement);
/// Includes inames, parameters and the indices of the targets, but does not look into rules.
[[nodiscard]] NameSet read_names(const Statement& statement);
[[nodiscard]] NameSet reduction_inames(const Statement& statement);

}  // namespace polyloom
