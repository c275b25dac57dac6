#include "analysis/accesses.hpp"

#include "analysis/functions.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

class AccessCollector {
 public:
  AccessCollector(const Kernel& kernel, const IterationSpaces& spaces, const Statement& statement)
      : kernel_(kernel), spaces_(spaces), statement_(statement) {}

  std::vector<Access> run() && {
    Access place{.statement = &statement_, .expr = {}, .inames = statement_.within};
    read_bounds(place);
    for (const Expr& predicate : statement_.predicates) {
      read(predicate, place);
      narrow(place, predicate, true);
    }
    if (is_prefetch(statement_)) {
      for (const Expr& index : statement_.value[0]->operands) read(index, place);
    } else {
      read(statement_.value, place);
    }
    for (const auto& [name, value] : statement_.code_bindings) read(value, place);
    for (const Name name : statement_.code_reads) add(Expr::variable(name), place, false);
    for (const Expr& target : statement_.targets) {
      for (const Expr& index : accessed(target)->operands) read(index, inside(target, place));
    }
    for (const Expr& target : statement_.targets)
      add(accessed(target), inside(target, place), true);
    return std::move(accesses_);
  }

 private:
  static Access inside(const Expr& binder, Access place) {
    place.inames |= NameSet(binder->inames);
    return place;
  }

  void narrow(Access& place, const Expr& condition, bool holds) const {
    if (condition.is(ExprKind::Not)) return narrow(place, condition[0], !holds);
    if (condition.is(holds ? ExprKind::And : ExprKind::Or)) {
      for (const Expr& operand : condition->operands) narrow(place, operand, holds);
      return;
    }
    const auto set =
        to_set(holds ? condition : Expr::make(ExprKind::Not, {condition}), spaces_.affine_names());
    constexpr size_t most_parts = 64;
    if (set && set->size() * place.condition.size() <= most_parts) {
      place.condition = poly::intersect(place.condition, *set);
    } else {
      place.condition_is_exact = false;
    }
  }

  void read_bounds(const Access& place) {
    for (const Name name : spaces_.bounding_temporaries(place.inames)) {
      add(Expr::variable(name), place, false);
    }
  }

  void read(const Expr& expr, const Access& place) {
    if (!expr) return;
    if (!expr->inames.empty()) {
      const Access inner = inside(expr, place);
      read_bounds(inner);
      for (const Expr& operand : expr->operands) read(operand, inner);
    } else if (expr.is(ExprKind::Conditional)) {
      read(expr[0], place);
      for (const bool holds : {true, false}) {
        Access branch = place;
        narrow(branch, expr[0], holds);
        read(expr[holds ? 1 : 2], branch);
      }
    } else if (expr.is(ExprKind::And) || expr.is(ExprKind::Or)) {
      Access rest = place;
      for (const Expr& operand : expr->operands) {
        read(operand, rest);
        narrow(rest, operand, expr.is(ExprKind::And));
      }
    } else {
      for (const Expr& operand : expr->operands) read(operand, place);
      if (expr.is_access()) add(expr, place, false);
    }
  }

  void add(const Expr& expr, const Access& place, bool is_write) {
    const Variable* variable = kernel_.find_variable(expr->name);
    if (variable == nullptr || variable->role == Variable::Role::Value) return;
    Access& access = accesses_.emplace_back(place);
    access.expr = expr;
    access.is_write = is_write;
    for (const Expr& index : expr->operands) {
      access.indices.push_back(to_affine(index, spaces_.affine_names()));
    }
  }

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  const Statement& statement_;
  std::vector<Access> accesses_;
};

}  // namespace

std::vector<Access> accesses_of(const Kernel& kernel, const IterationSpaces& spaces,
                                const Statement& statement) {
  return AccessCollector(kernel, spaces, statement).run();
}

Set points_of(const Access& access, const Kernel& kernel, const IterationSpaces& spaces) {
  Set points = spaces.points(access.inames);
  if (access.condition != Set{{}}) points = poly::intersect(points, access.condition);
  for (Conjunction& part : points) {
    part.insert(part.end(), kernel.assumptions.begin(), kernel.assumptions.end());
  }
  return points;
}

}  // namespace polyloom
