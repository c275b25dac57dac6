#include "transform/update_form.hpp"

#include <algorithm>

#include "analysis/types.hpp"
#include "ir/walk.hpp"

namespace polyloom {
namespace {

Name reduction_of_operator(const Expr& value) {
  const bool is_call = value.is(ExprKind::Call);
  if (value.is(ExprKind::Sum)) return "sum";
  if (value.is(ExprKind::Product)) return "product";
  if (value.is(ExprKind::Minimum) || (is_call && value->name == Name("min"))) return "min";
  if (value.is(ExprKind::Maximum) || (is_call && value->name == Name("max"))) return "max";
  return {};
}

}  // namespace

Expr UpdateForm::term(const Kernel& kernel, const DType& type) const {
  const auto converted = [&](const Expr& value) {
    return TypeScope(kernel).type_of(value) == type ? value : Expr::cast(type, value);
  };
  if (steps->operands.size() == 1) return converted(subtracts ? steps[0][0] : steps[0]);
  return map_operands(steps, [&](const Expr& step) {
    const bool is_subtracted = steps.is(ExprKind::Sum) && step.is(ExprKind::Negate);
    return is_subtracted ? map_operands(step, converted) : converted(step);
  });
}

Expr UpdateForm::applied(const Expr& x, const Expr& value) const {
  using enum ExprKind;
  if (operation == Name("sum"))
    return Expr::make(Sum, {x, subtracts ? Expr::make(Negate, {value}) : value});
  if (operation == Name("product")) return Expr::make(Product, {x, value});
  return Expr::call(operation, {x, value});
}

Expr UpdateForm::reduced(const std::vector<Name>& inames, const Expr& value) const {
  return Expr(
      {.kind = ExprKind::Reduction, .name = operation, .operands = {value}, .inames = inames});
}

std::optional<UpdateForm> as_update(const Statement& statement) {
  if (statement.kind != Statement::Kind::Assign || statement.targets.size() != 1 ||
      statement.atomicity != Atomicity::None || !statement.targets[0].is_access()) {
    return std::nullopt;
  }
  const Expr& value = statement.value;
  UpdateForm form{reduction_of_operator(value), {}};
  std::vector<Expr> others = value->operands;
  const auto old = std::find(others.begin(), others.end(), statement.targets[0]);
  if (form.operation.empty() || old == others.end() || others.size() < 2) return std::nullopt;
  // The operands before `x` are combined with each other first.
  std::vector<Expr> before(others.begin(), old);
  // A leading minus negates in its operand's own type, so it is no subtraction from `x`.
  if (value.is(ExprKind::Sum) && before.size() == 1 && before[0].is(ExprKind::Negate))
    before.insert(before.begin(), Expr::integer(0));
  others.erase(others.begin(), old + 1);
  if (!before.empty())
    others.insert(others.begin(), before.size() == 1 ? before[0] : value.with_operands(before));
  form.subtracts = value.is(ExprKind::Sum) && others.size() == 1 && others[0].is(ExprKind::Negate);
  form.steps = value.with_operands(std::move(others));
  return form;
}

}  // namespace polyloom
