#include "verify/predicates.hpp"

#include <algorithm>

namespace polyloom {
namespace {

Expr negation_of(const Expr& predicate) {
  return predicate.is(ExprKind::Not) ? predicate[0] : Expr::make(ExprKind::Not, {predicate});
}

bool is_among(const Expr& predicate, const std::vector<Expr>& predicates) {
  return std::find(predicates.begin(), predicates.end(), predicate) != predicates.end();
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

bool contradict(const std::vector<Expr>& a, const std::vector<Expr>& b) {
  return std::any_of(a.begin(), a.end(),
                     [&](const Expr& predicate) { return is_among(negation_of(predicate), b); });
}

bool one_must_run(const std::vector<const Statement*>& statements, const std::vector<Expr>& known) {
  int budget = 256;
  return one_runs(statements, known, budget);
}

}  // namespace polyloom
