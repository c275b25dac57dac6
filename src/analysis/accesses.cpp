#include "analysis/accesses.hpp"

#include <algorithm>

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
    static const Guarded always;
    accesses_.reserve(4);
    Place place{statement_.within, &always};
    read_bounds(place);
    if (!statement_.predicates.empty()) read_predicates(place);
    if (is_prefetch(statement_)) {
      for (const Expr& index : statement_.value[0]->operands) read(index, place);
    } else {
      read(statement_.value, place);
    }
    for (const auto& [name, value] : statement_.code_bindings) read(value, place);
    for (const Name name : statement_.code_reads) add(Expr::variable(name), place, false);
    for (const Expr& target : statement_.targets) {
      const NameSet inames = place.inames | NameSet(target->inames);
      for (const Expr& index : accessed(target)->operands) read(index, {inames, place.guard});
    }
    for (const Expr& target : statement_.targets)
      add(accessed(target), {place.inames | NameSet(target->inames), place.guard}, true);
    return std::move(accesses_);
  }

 private:
  struct Place {
    const NameSet& inames;
    const Guarded* guard;
  };

  /// A number that the first of many predicates reads is no news in the others, as after `elif`.
  void read_predicates(Place& place) {
    const std::vector<Guarded>& guards = spaces_.guards(statement_.predicates);
    for (size_t i = 0; i < guards.size(); ++i) {
      read(statement_.predicates[i], place);
      place.guard = &guards[i];
      if (i > 0 || guards.size() < 8) continue;
      for (const Access& access : accesses_) {
        const DType& type = kernel_.find_variable(access.expr->name)->type;
        if (!type.record && !type.is_vector() && access.inames == place.inames &&
            access.condition_is_exact && access.condition == Set{{}}) {
          always_read_.push_back(access.expr);
        }
      }
    }
    always_read_.clear();
  }

  void read_bounds(const Place& place) {
    for (const Name name : spaces_.bounding_temporaries(place.inames)) {
      add(Expr::variable(name), place, false);
    }
  }

  [[nodiscard]] bool is_memory(Name name) const {
    const Variable* variable = kernel_.find_variable(name);
    return variable != nullptr && variable->role != Variable::Role::Value;
  }

  /// Working out when a part runs costs far more than this.
  [[nodiscard]] bool may_read(const Expr& expr) const {
    return any_node(expr, [&](const Expr& node) {
      return !node->inames.empty() || (node.is_access() && is_memory(node->name));
    });
  }

  void read(const Expr& expr, const Place& place) {
    if (!expr) return;
    if (!expr->inames.empty()) {
      const NameSet inames = place.inames | NameSet(expr->inames);
      read_bounds({inames, place.guard});
      for (const Expr& operand : expr->operands) read(operand, {inames, place.guard});
    } else if (expr.is(ExprKind::Conditional)) {
      read(expr[0], place);
      for (const bool holds : {true, false}) {
        if (!may_read(expr[holds ? 1 : 2])) continue;
        Guarded branch = *place.guard;
        branch.narrow(expr[0], holds, spaces_);
        read(expr[holds ? 1 : 2], {place.inames, &branch});
      }
    } else if (expr.is(ExprKind::And) || expr.is(ExprKind::Or)) {
      auto end = expr->operands.end();
      while (end != expr->operands.begin() && !may_read(*(end - 1))) --end;
      Guarded rest = *place.guard;
      for (auto operand = expr->operands.begin(); operand != end; ++operand) {
        read(*operand, {place.inames, &rest});
        if (operand + 1 != end) rest.narrow(*operand, expr.is(ExprKind::And), spaces_);
      }
    } else {
      for (const Expr& operand : expr->operands) read(operand, place);
      if (expr.is_access()) add(expr, place, false);
    }
  }

  void add(const Expr& expr, const Place& place, bool is_write) {
    if (expr.is(ExprKind::Variable) && place.inames.contains(expr->name)) return;
    if (!is_memory(expr->name) || std::ranges::count(always_read_, expr) > 0) return;
    Access access{&statement_,
                  expr,
                  is_write,
                  place.inames,
                  {},
                  place.guard->condition,
                  place.guard->condition_is_exact};
    access.indices.reserve(expr->operands.size());
    for (const Expr& index : expr->operands) access.indices.push_back(spaces_.affine(index));
    accesses_.push_back(std::move(access));
  }

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  const Statement& statement_;
  std::vector<Access> accesses_;
  std::vector<Expr> always_read_;
};

}  // namespace

std::vector<Access> accesses_of(const Kernel& kernel, const IterationSpaces& spaces,
                                const Statement& statement) {
  return AccessCollector(kernel, spaces, statement).run();
}

Set points_of(const Access& access, const Kernel& kernel, const IterationSpaces& spaces) {
  const Set& all = spaces.points(access.inames);
  Set points = access.condition.size() == 1 && access.condition[0].empty()
                   ? all
                   : poly::intersect(all, access.condition);
  for (Conjunction& part : points) {
    part.insert(part.end(), kernel.assumptions.begin(), kernel.assumptions.end());
  }
  return points;
}

}  // namespace polyloom
