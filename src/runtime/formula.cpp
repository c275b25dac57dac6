#include "runtime/formula.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

/// As a polynomial in `variable`; 2 stands for anything that is not linear.
int degree_in(const Expr& expr, Name variable) {
  if (expr.is(ExprKind::Variable)) return expr->name == variable ? 1 : 0;
  int degree = 0;
  for (const Expr& operand : expr->operands) {
    const int inner = degree_in(operand, variable);
    degree = expr.is(ExprKind::Product) ? degree + inner : std::max(degree, inner);
  }
  const bool keeps_degree = expr.is(ExprKind::Sum) || expr.is(ExprKind::Product) ||
                            expr.is(ExprKind::Negate) || expr.is(ExprKind::Cast);
  return keeps_degree || degree == 0 ? std::min(degree, 2) : 2;
}

}  // namespace

Formula::Formula(const Expr& expr, const NameMap<size_t>& numbers) {
  if (!expr) return;
  for (const Name name : free_names(expr)) {
    const auto found = numbers.find(name);
    if (found == numbers.end()) {
      variables_.clear();
      return;
    }
    variables_.push_back({found->second, degree_in(expr, name) == 1});
  }
  expr_ = expr;
  append(expr, numbers);
}

void Formula::append(const Expr& expr, const NameMap<size_t>& numbers) {
  const size_t at = steps_.size();
  const std::optional<int64_t> constant = variables_.empty() ? evaluate(expr) : std::nullopt;
  if (constant) {
    steps_.push_back({ExprKind::Integer, *constant});
  } else if (expr.is(ExprKind::Variable)) {
    steps_.push_back({ExprKind::Variable, static_cast<int64_t>(numbers.at(expr->name))});
  } else if (expr.is(ExprKind::Integer) || !expr->operands.empty()) {
    steps_.push_back({expr->kind, expr->integer});
    for (const Expr& operand : expr->operands) append(operand, numbers);
  } else {
    throw Error(ErrorKind::Type, fmt::format("the size '{}' is not an integer", to_string(expr_)));
  }
  steps_[at].end = steps_.size();
  steps_[at].expr = expr;
}

int64_t Formula::value_at(size_t at, std::span<const int64_t> values) const {
  const Step& step = steps_[at];
  switch (step.kind) {
    case ExprKind::Integer:
    case ExprKind::Variable:
      return leaf(step, values);
    case ExprKind::And:
    case ExprKind::Or: {
      const bool decisive = step.kind == ExprKind::Or;
      for (size_t next = at + 1; next < step.end; next = steps_[next].end) {
        if ((value_at(next, values) != 0) == decisive) return decisive ? 1 : 0;
      }
      return decisive ? 0 : 1;
    }
    case ExprKind::Not:
    case ExprKind::BitNot:
    case ExprKind::Conditional:
      return interpret(at, values);
    default:
      return fold(at, values);
  }
}

/// A cast changes nothing: the host computes in 64 bits.
int64_t Formula::fold(size_t at, std::span<const int64_t> values) const {
  const Step& step = steps_[at];
  std::optional<int64_t> result = value_at(at + 1, values);
  if (step.kind == ExprKind::Negate) result = apply_operator(ExprKind::Product, *result, -1);
  for (size_t next = steps_[at + 1].end; result && next < step.end; next = steps_[next].end) {
    result = apply_operator(step.kind, *result, value_at(next, values));
  }
  if (!result) fail();
  return *result;
}

int64_t Formula::interpret(size_t at, std::span<const int64_t> values) const {
  NameMap<int64_t> named;
  for (size_t next = at; next < steps_[at].end; ++next) {
    const Step& step = steps_[next];
    if (step.kind == ExprKind::Variable) named[step.expr->name] = leaf(step, values);
  }
  const std::optional<int64_t> result = evaluate(steps_[at].expr, named);
  if (!result) fail();
  return *result;
}

void Formula::fail() const {
  throw Error(ErrorKind::ArgumentValue,
              fmt::format("'{}' overflows or divides by zero in this call", to_string(expr_)));
}

}  // namespace polyloom::runtime
