#include "transform/rename_variables.hpp"

#include "analysis/deferred_types.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/rewrite.hpp"

namespace polyloom {
namespace {

template <class T>
Table<T> with_new_names(const Table<T>& table, const NameMap<Name>& names) {
  Table<T> result;
  for (T item : table) {
    if (const auto found = names.find(item.name); found != names.end()) item.name = found->second;
    if constexpr (std::is_same_v<T, Variable>) follow_renaming(item, names);
    result.put(std::move(item));
  }
  return result;
}

void rename_in_constraints(Kernel& kernel, const NameMap<Affine>& values) {
  kernel.assumptions = poly::substitute(kernel.assumptions, values);
  const Table<Domain> before = kernel.domains;
  for (Domain domain : before) {
    domain.constraints = poly::substitute(domain.constraints, values);
    kernel.domains.put(std::move(domain));
  }
}

}  // namespace

Kernel rename_variables(const Kernel& kernel, const NameMap<Name>& names) {
  if (names.empty()) return kernel;
  NameMap<Affine> values;
  for (const auto& [from, to] : names) values[from] = Affine(to);
  const ExprChange rename = [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      const bool is_use =
          node.is_access() || (node.is(ExprKind::Call) && kernel.rules.contains(node->name));
      const auto found = is_use ? names.find(node->name) : names.end();
      return found == names.end() ? node : node.with_name(found->second);
    });
  };
  for (const Statement& statement : kernel.statements) {
    if (statement.kind != Statement::Kind::Code) continue;
    for (const Name name : statement.code_reads | written_names(statement)) {
      if (!names.contains(name)) continue;
      refuse(fmt::format("cannot rename '{}': the code of statement '{}' uses it", name,
                         statement.name));
    }
  }
  Kernel result = rewrite_selected(kernel, Selection(kernel), rename, [&](Statement& statement) {
    for (Origin& loop : statement.origin) loop.value = loop.value.substitute(values);
  });
  result.arguments = with_new_names(result.arguments, names);
  result.temporaries = with_new_names(result.temporaries, names);
  result.rules = with_new_names(result.rules, names);
  rename_in_constraints(result, values);
  return rewrite_layouts(std::move(result), rename);
}

}  // namespace polyloom
