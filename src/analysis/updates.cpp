#include "analysis/updates.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/types.hpp"
#include "ir/walk.hpp"

namespace polyloom {
namespace {

std::optional<ExprKind> associative_operator(const Expr& expr) {
  switch (expr->kind) {
    case ExprKind::Sum:
    case ExprKind::Product:
    case ExprKind::Minimum:
    case ExprKind::Maximum:
    case ExprKind::BitAnd:
    case ExprKind::BitOr:
    case ExprKind::BitXor:
      return expr->kind;
    case ExprKind::Call: {
      const std::string& name = expr->name.str();
      if (name == "min" || name == "fmin") return ExprKind::Minimum;
      if (name == "max" || name == "fmax") return ExprKind::Maximum;
      return std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

bool has_operand(const Expr& expr, ExprKind operation, const Expr& target) {
  return expr == target ||
         (associative_operator(expr) == operation &&
          std::any_of(expr->operands.begin(), expr->operands.end(), [&](const Expr& operand) {
            return has_operand(operand, operation, target);
          }));
}

/// The inames of `statement` that the values of the written variables `pending` may depend on.
NameSet inames_behind(const Kernel& kernel, const Elements& elements, const Statement& statement,
                      std::vector<Name> pending) {
  NameSet found;
  std::unordered_set<Name, NameHash> seen;
  while (!pending.empty()) {
    const Name name = pending.back();
    pending.pop_back();
    if (!seen.insert(name).second) continue;
    const auto follow = [&](const NameSet& more) {
      pending.insert(pending.end(), more.begin(), more.end());
    };
    if (statement.within.contains(name)) {
      found.insert(name);
    } else if (kernel.inames.contains(name)) {
      for (const Constraint& constraint : kernel.domain_of(name).constraints) {
        if (constraint.value.mentions(name)) follow(constraint.value.variables());
      }
    }
    // Short of a race, all who share memory find the same value there at one time.
    const Variable* variable = kernel.find_variable(name);
    if (variable == nullptr || !variable->is_temporary()) continue;
    if (variable->space == AddressSpace::Global) continue;
    if (variable->space == AddressSpace::Local) {
      for (const Name iname : statement.within) {
        if (kernel.inames.at(iname).tag.kind == LoopTag::Kind::Group) found.insert(iname);
      }
      continue;
    }
    for (const Statement* writer : elements.writers(name)) {
      follow(read_names(*writer) | reduction_inames(*writer) | (writer->within - statement.within));
    }
  }
  for (const Name iname : statement.within) {
    if (!kernel.inames.at(iname).tag.is_concurrent()) found.insert(iname);
  }
  return found;
}

}  // namespace

std::optional<ExprKind> update_operator(const Kernel& kernel, const Access& access) {
  const Statement& statement = *access.statement;
  if (statement.kind != Statement::Kind::Assign || statement.targets.size() != 1) return {};
  const Expr& target = statement.targets.front();
  const auto operation = associative_operator(statement.value);
  if (!operation || accessed(target) != access.expr) return {};
  if (!has_operand(statement.value, *operation, target)) return {};

  int uses = 0;
  for_each_expr(statement, [&](const Expr& expr) {
    for_each_node(expr, [&](const Expr& node) {
      uses += node.is_access() && node->name == access.expr->name ? 1 : 0;
    });
  });
  if (uses != 2) return {};

  // Cutting each intermediate result down to an integer makes the order matter.
  const TypeScope types(kernel);
  const DType stored = types.type_of(target);
  if (stored.is_integer() || stored.is_bool()) {
    const DType computed = types.type_of(statement.value);
    const bool compares = *operation == ExprKind::Minimum || *operation == ExprKind::Maximum;
    if (compares || stored.is_bool() ? computed != stored : !computed.is_integer()) return {};
  }
  return operation;
}

bool updates_commute(const Kernel& kernel, const Access& a, const Access& b) {
  if (a.expr->name != b.expr->name) return false;
  const auto operation = update_operator(kernel, a);
  return operation && operation == update_operator(kernel, b);
}

Set storing_different_values(const Kernel& kernel, const Elements& elements, const Instance& a,
                             const Instance& b) {
  const Statement& statement = a.statement();
  const Statement& other = b.statement();
  const auto is_plain = [](const Statement& s) {
    return s.kind == Statement::Kind::Assign && s.targets.size() == 1 &&
           !s.targets.front().is(ExprKind::SubArray);
  };
  if (!is_plain(statement) || !is_plain(other) || statement.value != other.value ||
      a.site().variable != b.site().variable) {
    return {{}};
  }
  const std::vector<Expr>& subscripts = a.site().expr->operands;
  const bool same_target = a.site().expr == b.site().expr;
  ValuePairs inputs;
  std::vector<Name> changing;
  const std::function<void(const Expr&)> collect = [&](const Expr& node) {
    if (!node || (same_target && std::count(subscripts.begin(), subscripts.end(), node) > 0))
      return;
    if (const auto value = elements.affine(node)) {
      inputs.emplace_back(a(*value), b(*value));
      return;
    }
    changing.insert(changing.end(), node->inames.begin(), node->inames.end());
    if (node.is_access() && !elements.writers(node->name).empty()) changing.push_back(node->name);
    for (const Expr& operand : node->operands) collect(operand);
  };
  collect(statement.value);
  if (changing.empty()) return any_differs(inputs);
  const bool reads_target = mentions(statement.value, a.site().expr->name);
  if (&statement != &other || reads_target) return {{}};
  for (const Name iname : inames_behind(kernel, elements, statement, std::move(changing))) {
    inputs.emplace_back(a(iname), b(iname));
  }
  return any_differs(inputs);
}

}  // namespace polyloom
