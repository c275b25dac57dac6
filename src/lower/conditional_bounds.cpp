#include "lower/conditional_bounds.hpp"

#include "analysis/iteration.hpp"
#include "ir/walk.hpp"

namespace polyloom {

Schedule with_conditional_bounds_cleared(Schedule schedule) {
  Kernel& kernel = schedule.kernel;
  std::optional<IterationSpaces> spaces;
  NameSet bounds;
  for (const Statement& statement : kernel.statements) {
    if (statement.predicates.empty()) continue;
    if (!spaces) spaces.emplace(kernel);
    for (const Name name : written_names(statement)) {
      if (spaces->affine_names()(name)) bounds.insert(name);
    }
  }
  std::vector<ScheduleNode>& nodes = schedule.nodes;
  std::vector<ScheduleNode> clearing;
  bool needs_own_launch = nodes[0].kind != ScheduleNode::Kind::Launch;
  for (const Name bound : bounds) {
    const Name id = kernel.fresh_statement_id(bound.str() + "_clear");
    kernel.statements.put(
        {.name = id, .targets = {Expr::variable(bound)}, .value = Expr::integer(0)});
    clearing.push_back({ScheduleNode::Kind::Run, id});
    needs_own_launch =
        needs_own_launch || kernel.temporaries.at(bound).space != AddressSpace::Private;
  }
  if (!clearing.empty() && needs_own_launch) {
    nodes.insert(nodes.begin(), {ScheduleNode::Kind::Launch, kernel.name.str() + "_start"});
  }
  nodes[0].body.insert(nodes[0].body.begin(), clearing.begin(), clearing.end());
  return schedule;
}

}  // namespace polyloom
