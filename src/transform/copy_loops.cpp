#include "transform/copy_loops.hpp"

#include <algorithm>

#include "analysis/elements.hpp"
#include "analysis/nesting.hpp"
#include "analysis/rules.hpp"
#include "ir/walk.hpp"
#include "transform/staging.hpp"

namespace polyloom {
namespace {

/// The loops of `statement` that choose an element of `temporaries` and are in no origin.
NameSet unrecorded_loops(const Statement& statement, const NameSet& temporaries) {
  NameSet loops;
  for_each_expr(statement, [&](const Expr& expr) {
    for_each_node(expr, [&](const Expr& node) {
      if (node.is_access() && temporaries.contains(node->name)) loops |= free_names(node);
    });
  });
  for (const Origin& loop : statement.origin) loops = loops - loop.value.variables();
  return loops & statement.within;
}

/// The staged temporaries that are copied in one of `loops`, beside another user of the same data.
NameSet entangled_copies(const Kernel& kernel, const NameSet& staged, const NameSet& loops) {
  NameMap<int> readers;
  NameMap<int> writers;
  std::vector<const Statement*> inside;
  for (const Statement& statement : kernel.statements) {
    if (!loops.intersects(statement.within | reduction_inames(statement))) continue;
    inside.push_back(&statement);
    for (const Name name : read_names(statement)) ++readers[name];
    for (const Name name : written_names(statement)) ++writers[name];
  }
  NameSet entangled;
  for (const Statement* statement : inside) {
    if (!unrecorded_loops(*statement, staged).intersects(loops)) continue;
    const NameSet reads = read_names(*statement);
    const NameSet writes = written_names(*statement);
    const auto meets_another = [&](Name name) {
      if (!writes.contains(name)) return writers[name] > 0;
      return writers[name] > 1 || readers[name] > (reads.contains(name) ? 1 : 0);
    };
    if (std::ranges::none_of(reads | writes, meets_another)) continue;
    for (const Name name : (reads | writes) & staged) {
      if (unrecorded_loops(*statement, {name}).intersects(loops)) entangled.insert(name);
    }
  }
  return entangled;
}

/// Holds all users of `temporary` to the loops around them all, apart from `loops`.
void record_outer_loops(Kernel& kernel, const Kernel& expanded, Name temporary,
                        const NameSet& loops) {
  std::vector<Name> users;
  NameSet around;
  for (const Statement& statement : expanded.statements) {
    if (!(read_names(statement) | written_names(statement)).contains(temporary)) continue;
    around = users.empty() ? statement.within - loops : around & statement.within;
    users.push_back(statement.name);
  }
  std::vector<Affine> values;
  for (const Name iname : NestingOrder(expanded).sorted(around)) values.emplace_back(iname);
  static_cast<void>(share_order(kernel, NameSet(std::move(users)), values, temporary));
}

}  // namespace

Kernel record_copy_loops(Kernel kernel, const NameSet& loops) {
  NameSet staged;
  for (const Variable& temporary : kernel.temporaries) {
    if (is_staged(temporary)) staged.insert(temporary.name);
  }
  if (staged.empty()) return kernel;
  const Kernel expanded = expand_rules(kernel);
  const NameSet entangled = entangled_copies(expanded, staged, loops);
  if (entangled.empty()) return kernel;
  for (const Name name : entangled) {
    kernel.temporaries.edit(name, [](Variable& each) { std::erase(each.tags, Tag{staged_tag}); });
    record_outer_loops(kernel, expanded, name, loops);
  }
  for (const Statement& statement : expanded.statements) {
    for (const Name iname : unrecorded_loops(statement, entangled)) {
      kernel.statements.edit(statement.name, [&](Statement& copy) {
        copy.origin.push_back({iname.str() + " of " + statement.name.str(), Affine(iname)});
      });
    }
  }
  return kernel;
}

}  // namespace polyloom
