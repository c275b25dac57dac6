#include <algorithm>
#include <cmath>

#include "analysis/substitution.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/arithmetic.hpp"
#include "transform/rewrite.hpp"

namespace polyloom {
namespace {

/// The value of a literal without a type, perhaps negated. Those compute as they do in Python.
std::optional<double> weak_value(const Expr& expr) {
  if (expr.is(ExprKind::Negate)) {
    const auto value = weak_value(expr[0]);
    return value ? std::optional(-*value) : std::nullopt;
  }
  if (!expr || expr->type.is_known()) return std::nullopt;
  if (expr.is(ExprKind::Integer)) return static_cast<double>(expr->integer);
  return expr.is(ExprKind::Real) ? std::optional(expr->real) : std::nullopt;
}

bool is_weak_literal(const Expr& expr) { return weak_value(expr).has_value(); }

std::optional<double> real_operation(ExprKind kind, double a, double b) {
  if (kind == ExprKind::Sum) return a + b;
  if (kind == ExprKind::Product) return a * b;
  if (kind == ExprKind::Divide) return a / b;
  return kind == ExprKind::Power ? std::optional(std::pow(a, b)) : std::nullopt;
}

/// The literal that an operator gives for two weak literals; null if it gives none.
Expr folded_pair(ExprKind kind, const Expr& a, const Expr& b) {
  const auto left = weak_value(a);
  const auto right = weak_value(b);
  if (!left || !right) return {};
  if (kind != ExprKind::Divide && evaluate(a) && evaluate(b)) {
    const auto whole = evaluate(Expr::make(kind, {a, b}));
    return whole ? Expr::integer(*whole) : Expr();
  }
  const auto real = real_operation(kind, *left, *right);
  return real && std::isfinite(*real) ? Expr::real(*real) : Expr();
}

bool is_arithmetic_operator(ExprKind kind) {
  return kind >= ExprKind::Sum && kind <= ExprKind::BitXor && kind != ExprKind::Negate;
}

/// Folds the literals that `expr` starts with, as its operands combine from left to right.
Expr with_leading_literals_folded(const Expr& expr) {
  const std::vector<Expr>& operands = expr->operands;
  Expr first = operands[0];
  auto rest = operands.begin() + 1;
  for (; rest != operands.end(); ++rest) {
    const Expr folded = folded_pair(expr->kind, first, *rest);
    if (!folded) break;
    first = folded;
  }
  if (rest == operands.end()) return first;
  if (rest == operands.begin() + 1) return expr;
  std::vector<Expr> shorter{first};
  shorter.insert(shorter.end(), rest, operands.end());
  return expr.with_operands(std::move(shorter));
}

/// The sums and products of an exact index may be regrouped, so all their literals fold into one.
Expr with_all_literals_folded(const Expr& expr) {
  const bool is_sum = expr.is(ExprKind::Sum);
  const auto combine = [&](const Expr& a, const Expr& b) { return is_sum ? a + b : a * b; };
  Expr constant = Expr::integer(is_sum ? 0 : 1);
  Expr rest = constant;
  size_t literals = 0;
  for (const Expr& operand : expr->operands) {
    const Expr folded = evaluate(operand) ? folded_pair(expr->kind, constant, operand) : Expr();
    literals += folded ? 1 : 0;
    if (folded) {
      constant = folded;
    } else {
      rest = combine(rest, operand);
    }
  }
  if (literals == 0) return expr;
  return is_sum ? rest + constant : constant * rest;
}

Expr fold_literals(const Kernel& kernel, const Expr& expr, bool is_exact) {
  const bool regroups = is_exact && (expr.is(ExprKind::Sum) || expr.is(ExprKind::Product));
  Expr result = map_operands(expr, [&](const Expr& operand) {
    return fold_literals(kernel, operand,
                         regroups || (expr.is_access() && is_exact_index(kernel, operand)));
  });
  if (regroups) return with_all_literals_folded(result);
  if (!is_arithmetic_operator(result->kind) || !is_weak_literal(result[0])) return result;
  return with_leading_literals_folded(result);
}

}  // namespace

Kernel fold_constants(const Kernel& kernel) {
  return rewrite_selected(kernel, Selection(kernel),
                          [&](const Expr& expr) { return fold_literals(kernel, expr, false); });
}

}  // namespace polyloom
