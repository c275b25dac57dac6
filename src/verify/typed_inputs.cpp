#include "verify/typed_inputs.hpp"

#include <unordered_set>

#include "analysis/rules.hpp"
#include "analysis/types.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

bool takes_integers(const Expr& node) {
  switch (node->kind) {
    case ExprKind::Subscript:
    case ExprKind::Linear:
    case ExprKind::FloorDivide:
    case ExprKind::Remainder:
    case ExprKind::ShiftLeft:
    case ExprKind::ShiftRight:
    case ExprKind::BitAnd:
    case ExprKind::BitOr:
    case ExprKind::BitXor:
    case ExprKind::BitNot:
      return true;
    default:
      return false;
  }
}

/// The variables whose values end up where only an integer can stand.
std::unordered_set<Name, NameHash> integer_names(const Kernel& kernel) {
  std::vector<Name> pending;
  const auto add = [&](const NameSet& names) {
    pending.insert(pending.end(), names.begin(), names.end());
  };
  for (const Domain& domain : kernel.domains) add(poly::variables_of(domain.constraints));
  for (const Variable& argument : kernel.arguments) {
    for (const Axis& axis : argument.axes) add(free_names(axis.extent));
  }
  NameMap<std::vector<Expr>> stored;
  for (const Statement& statement : kernel.statements) {
    for (const Name name : written_names(statement)) stored[name].push_back(statement.value);
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (!takes_integers(node)) return;
        for (const Expr& operand : node->operands) add(free_names(operand));
      });
    });
  }
  std::unordered_set<Name, NameHash> integers;
  while (!pending.empty()) {
    const Name name = pending.back();
    pending.pop_back();
    if (!integers.insert(name).second) continue;
    for (const Expr& value : stored[name]) add(free_names(value));
  }
  return integers;
}

}  // namespace

Kernel with_typed_inputs(const Kernel& kernel) { return with_typed_inputs(kernel, kernel); }

Kernel with_typed_inputs(const Kernel& kernel, const Kernel& inlined) {
  const Kernel expanded = infer_types(expand_rules(inlined));
  const auto integers = integer_names(expanded);
  std::unordered_set<Name, NameHash> outputs;
  for (const Statement& statement : expanded.statements) {
    for (const Name name : written_names(statement)) outputs.insert(name);
  }
  for (const Statement& statement : expanded.statements) {
    for (const Name name : read_names(statement)) outputs.erase(name);
  }
  Kernel typed = kernel;
  for (const Variable& argument : expanded.arguments) {
    if (argument.type.is_known() || outputs.contains(argument.name)) continue;
    typed.arguments.edit(argument.name, [&](Variable& variable) {
      variable.type = integers.contains(argument.name) ? kernel.index_type : float64;
    });
  }
  return typed;
}

}  // namespace polyloom
