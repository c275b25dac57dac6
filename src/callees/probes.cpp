#include "callees/probes.hpp"

#include <algorithm>

#include "analysis/accesses.hpp"
#include "ir/walk.hpp"

namespace polyloom::callees {

NameSet loosely_indexed(const Kernel& callee) {
  const IterationSpaces spaces(callee);
  const auto is_loose = [&](const std::optional<Affine>& index) {
    return !index || std::ranges::any_of(index->variables(), [&](Name name) {
      return callee.temporaries.contains(name);
    });
  };
  NameSet names;
  for (const Statement& statement : callee.statements) {
    if (statement.kind == Statement::Kind::Code) return {};  // It needs its arrays as they are.
    for (const Access& access : accesses_of(callee, spaces, statement)) {
      if (callee.arguments.contains(access.expr->name) &&
          (!access.condition_is_exact || std::ranges::any_of(access.indices, is_loose))) {
        names.insert(access.expr->name);
      }
    }
  }
  return names;
}

void add_probe(Caller& caller, Part& part, const std::string& name) {
  std::vector<Expr> extents;
  std::vector<Expr> indices;
  for (const Part::Sweep& sweep : part.sweeps) {
    if (sweep.counts.empty()) return;
    Expr extent = to_expr(sweep.counts[0]);
    for (size_t i = 1; i < sweep.counts.size(); ++i)
      extent = Expr::make(ExprKind::Minimum, {extent, to_expr(sweep.counts[i])});
    const auto is_argument = [&](Name size) { return caller.before.arguments.contains(size); };
    if (!std::ranges::all_of(free_names(extent), is_argument)) return;
    extents.push_back(std::move(extent));
    indices.push_back(to_expr(Affine(sweep.iname) - sweep.first));
  }
  if (indices.empty()) return;
  const Expr probe({.kind = ExprKind::Subscript,
                    .name = caller.fresh_name(name),
                    .operands = std::move(indices),
                    .span = part.element->span});
  caller.after.temporaries.put({.name = probe->name,
                                .role = Variable::Role::Temporary,
                                .type = int32,
                                .shape = Variable::Shape::Known,
                                .axes = dense_axes(extents)});
  const Name first = part.sweeps[0].iname;
  part.element = substitute(part.element, {{first, Expr::variable(first) + probe}});
}

}  // namespace polyloom::callees
