#include <unordered_set>

#include "count/census.hpp"
#include "count/formula.hpp"
#include "poly/sets.hpp"
#include "poly/unions.hpp"
#include "schedule/barriers.hpp"

namespace polyloom {
namespace counting {
namespace {

/// How often the body of `loop` runs, inside `loops`, which include it.
Count trips_of(const Census& census, const ScheduleNode& loop, const NameSet& loops) {
  const Kernel& kernel = census.kernel();
  std::vector<const Statement*> statements;
  collect_statements(kernel, loop.body, statements);
  if (statements.empty()) return census.count(census.spaces().points(loops), loops);

  Set iterations;
  bool is_same_in_each_group = true;
  std::unordered_set<NameSet, MemberHash> nests;
  for (const Statement* statement : statements) {
    if (!nests.insert(statement->within).second) continue;
    NameSet groups;
    for (const Name iname : statement->within) {
      if (kernel.inames.at(iname).tag.kind == LoopTag::Kind::Group) groups.insert(iname);
    }
    const Set by_group =
        poly::project_union(census.points(*statement), statement->within - loops - groups);
    const Set in_any_group = poly::project_union(by_group, groups);
    iterations.insert(iterations.end(), in_any_group.begin(), in_any_group.end());
    const Set in_all_groups = poly::intersect(in_any_group, poly::project_union(by_group, loops));
    is_same_in_each_group &=
        poly::is_subset(poly::intersect(in_all_groups, {kernel.assumptions}), by_group);
  }
  const Count trips = census.count(poly::coalesce(iterations), loops);
  return is_same_in_each_group || has_barrier(loop, Scope::Global) ? trips : at_most(trips);
}

void add_synchronization(const Census& census, const std::vector<ScheduleNode>& nodes,
                         const NameSet& loops, const Count& trips, Synchronization& total) {
  for (const ScheduleNode& node : nodes) {
    if (node.kind == ScheduleNode::Kind::Barrier) {
      (node.scope == Scope::Global ? total.global_barriers : total.local_barriers) += trips;
    } else if (node.kind == ScheduleNode::Kind::Launch) {
      total.launches += trips;
      add_synchronization(census, node.body, loops, trips, total);
    } else if (node.kind == ScheduleNode::Kind::Loop && has_barrier(node)) {
      const NameSet inner = loops | NameSet{node.name};
      add_synchronization(census, node.body, inner, trips_of(census, node, inner), total);
    }
  }
}

}  // namespace

Synchronization synchronization_of(Census& census) {
  Synchronization total;
  add_synchronization(census, census.schedule().nodes, {}, 1, total);
  return total;
}

}  // namespace counting

Synchronization count_synchronization(const Program& program, Name entrypoint) {
  counting::Census census(program, {.entrypoint = entrypoint});
  return synchronization_of(census);
}

}  // namespace polyloom
