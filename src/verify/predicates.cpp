#include "verify/predicates.hpp"

#include <algorithm>

#include "ir/walk.hpp"

namespace polyloom {
namespace {

Expr negation_of(const Expr& predicate) {
  return predicate.is(ExprKind::Not) ? predicate[0] : Expr::make(ExprKind::Not, {predicate});
}

const Expr& without_double_negation(const Expr& predicate) {
  const bool is_double = predicate.is(ExprKind::Not) && predicate[0].is(ExprKind::Not);
  return is_double ? without_double_negation(predicate[0][0]) : predicate;
}

bool is_among(const Expr& predicate, const std::vector<Expr>& predicates) {
  return std::any_of(predicates.begin(), predicates.end(), [&](const Expr& other) {
    return without_double_negation(other) == without_double_negation(predicate);
  });
}

/// Adds to `found`, for each place where `wanted` stands in `expr`, the conditions that lead there.
void find_paths(const Expr& expr, const Expr& wanted, std::vector<Expr>& path,
                std::vector<std::vector<Expr>>& found) {
  if (!expr) return;
  if (expr.same_node(wanted)) return found.push_back(path);
  const size_t outside = path.size();
  for (size_t at = 0; at < expr->operands.size(); ++at) {
    if (expr.is(ExprKind::Conditional) && at == 2) path.back() = negation_of(expr[0]);
    find_paths(expr[at], wanted, path, found);
    if (expr.is(ExprKind::And) || (expr.is(ExprKind::Conditional) && at == 0)) {
      path.push_back(expr[at]);
    }
    if (expr.is(ExprKind::Or)) path.push_back(negation_of(expr[at]));
  }
  path.resize(outside);
}

bool one_runs(const std::vector<const Statement*>& statements, const std::vector<Expr>& known,
              int& budget) {
  std::vector<const Statement*> possible;
  Expr open;
  for (const Statement* statement : statements) {
    const std::vector<Expr>& tests = statement->predicates;
    if (contradict(tests, known)) continue;
    const auto next = std::find_if(tests.begin(), tests.end(),
                                   [&](const Expr& test) { return !is_among(test, known); });
    if (next == tests.end()) return true;
    if (!open) open = *next;
    possible.push_back(statement);
  }
  if (possible.size() < 2 || --budget < 0) return false;
  for (const Expr& branch : {open, negation_of(open)}) {
    std::vector<Expr> more = known;
    more.push_back(branch);
    if (!one_runs(possible, more, budget)) return false;
  }
  return true;
}

}  // namespace

std::vector<Expr> conditions_of(const Access& access) {
  std::vector<Expr> path = access.statement->predicates;
  std::vector<std::vector<Expr>> found;
  for_each_expr(*access.statement,
                [&](const Expr& expr) { find_paths(expr, access.expr, path, found); });
  return found.size() == 1 ? found.front() : path;
}

bool contradict(const std::vector<Expr>& a, const std::vector<Expr>& b) {
  return std::any_of(a.begin(), a.end(),
                     [&](const Expr& predicate) { return is_among(negation_of(predicate), b); });
}

bool one_must_run(const std::vector<const Statement*>& statements, const std::vector<Expr>& known) {
  int budget = 256;
  return one_runs(statements, known, budget);
}

}  // namespace polyloom
