#include "transform/fetch_reductions.hpp"

#include <algorithm>

#include "analysis/rules.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

Expr rename_reductions(const Expr& expr, const NameMap<Name>& names) {
  return rewrite(expr, [&](const Expr& node) {
    if (!node.is(ExprKind::Reduction)) return node;
    ExprNode renamed = *node;
    NameMap<Expr> values;
    for (Name& iname : renamed.inames) {
      values[iname] = Expr::variable(names.at(iname));
      iname = names.at(iname);
    }
    for (Expr& operand : renamed.operands) operand = substitute(operand, values);
    return Expr(std::move(renamed));
  });
}

/// Leaves an unused loop of another name in the place of `iname`, which may bound other loops.
void vacate_iname(Kernel& kernel, Name iname) {
  const Iname stand_in{kernel.fresh_name(iname.str()), kernel.inames.at(iname).domain};
  for (Domain domain : Table<Domain>(kernel.domains)) {
    if (domain.name != stand_in.domain && !poly::variables_of(domain.constraints).contains(iname)) {
      continue;
    }
    std::replace(domain.inames.begin(), domain.inames.end(), iname, stand_in.name);
    domain.constraints = poly::substitute(domain.constraints, {{iname, Affine(stand_in.name)}});
    kernel.domains.put(std::move(domain));
  }
  kernel.inames.replace(iname, {stand_in});
}

}  // namespace

Kernel give_own_reductions(Kernel kernel, const IterationSpaces& spaces, Name id,
                           const NameSet& around, const NameMap<Affine>& swept) {
  Statement fetch = kernel.statements.at(id);
  const Expr expanded = expand_rules(fetch.value, kernel.rules);
  NameSet reduced = reduction_inames({.name = id, .value = expanded});
  if (reduced.empty()) return kernel;

  NameSet shared;
  const Statement* producer = nullptr;
  const NameSet reads = free_names(expanded);
  for (const Statement& other : kernel.statements) {
    if (other.name == id) continue;
    shared |= loops_of(kernel, other) & reduced;
    if (other.within.intersects(reduced) && written_names(other).intersects(reads))
      producer = &other;
  }
  Set points = spaces.points(around | reduced);
  if (points.size() != 1) {
    refuse(fmt::format("the bounds of {} are not one convex set", quoted_list(reduced.list())));
  }
  Domain domain{.name = {}, .inames = reduced.list(), .constraints = std::move(points[0])};
  std::erase_if(domain.constraints,
                [&](const Constraint& each) { return !each.value.mentions_any(reduced); });
  const bool keeps_bounds = poly::substitute(domain.constraints, swept) == domain.constraints;
  if (keeps_bounds && (shared.empty() || producer != nullptr)) return kernel;
  if (producer != nullptr) {
    refuse(fmt::format("the sum over {} cannot move away from '{}', which computes its terms",
                       quoted_list(reduced.list()), producer->name),
           {.span = producer->span,
            .fix = "turn that statement into a rule with assignment_to_subst"});
  }

  std::sort(domain.inames.begin(), domain.inames.end(),
            [&](Name a, Name b) { return kernel.inames.position(a) < kernel.inames.position(b); });
  NameMap<Affine> values = swept;
  NameMap<Name> names;
  std::vector<Iname> added;
  for (Name& iname : domain.inames) {
    Iname& entry = added.emplace_back(kernel.inames.at(iname));
    if (shared.contains(iname)) {
      entry.name = kernel.fresh_name(iname.str());
    } else {
      vacate_iname(kernel, iname);
    }
    kernel.inames.put(entry);
    values[iname] = Affine(entry.name);
    names[iname] = entry.name;
    iname = entry.name;
  }
  domain.constraints = poly::substitute(domain.constraints, values);
  const Name key = kernel.add_domain(std::move(domain));
  for (Iname& entry : added) {
    entry.domain = key;
    kernel.inames.put(std::move(entry));
  }
  if (shared.empty()) return kernel;
  fetch.value = rename_reductions(expanded, names);
  kernel.statements.put(std::move(fetch));
  return kernel;
}

}  // namespace polyloom
