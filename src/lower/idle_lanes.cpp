#include "lower/idle_lanes.hpp"

#include <algorithm>

#include "ir/walk.hpp"

namespace polyloom {

const NameSet& IdleLanes::loops_around_all_uses(Name temporary) const {
  if (!common_loops_.empty()) return common_loops_.at(temporary);
  for (const Statement& statement : kernel_.statements) {
    for (const Name name : read_names(statement) | written_names(statement)) {
      NameSet& common = common_loops_.try_emplace(name, statement.within).first->second;
      common = common & statement.within;
    }
  }
  return common_loops_.at(temporary);
}

bool IdleLanes::stay_idle(const Statement& statement, Name lane) const {
  const Expr& target = statement.targets[0];
  const Variable* temporary = kernel_.temporaries.find(target->name);
  const Set& points = spaces_.points(statement.within);
  if (temporary == nullptr || temporary->space != AddressSpace::Private ||
      !temporary->base_storage.empty() || !target.is(ExprKind::Subscript) || points.size() != 1) {
    return false;
  }
  // The loops that have one value for as long as a copy lives.
  NameSet fixed;
  for (size_t i = 0; i < temporary->axes.size(); ++i) {
    if (temporary->axes[i].privatized) fixed |= free_names(target[i]);
  }
  if (!fixed.contains(lane)) return false;
  for (const ScheduleNode* loop : lifetimes_.at(temporary->name)) {
    if (loop->kind == ScheduleNode::Kind::Loop) fixed.insert(loop->name);
  }
  const NameSet& common = loops_around_all_uses(temporary->name);
  const auto is_fixed = [&](Name name) {
    return kernel_.arguments.contains(name) ||
           (common.contains(name) &&
            (fixed.contains(name) || kernel_.inames.at(name).tag.is_hardware()));
  };
  return std::all_of(points[0].begin(), points[0].end(), [&](const Constraint& constraint) {
    const NameSet names = constraint.value.variables();
    return !names.contains(lane) || std::all_of(names.begin(), names.end(), is_fixed);
  });
}

}  // namespace polyloom
