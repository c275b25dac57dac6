#include "lower/statement_points.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/conflicts.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/lists.hpp"

namespace polyloom {

const Set& StatementPoints::of(const Statement& statement) {
  if (grid_.axes.empty()) return spaces_.points(statement.within);
  unsigned everywhere = 0;
  for (const Expr& target : statement.targets) {
    const Variable& variable = *kernel_.find_variable(accessed(target)->name);
    for (size_t i = 0; i < grid_.axes.size(); ++i)
      everywhere |= is_replicated(variable, grid_.axes[i].tag) ? 1U << i : 0;
  }
  if (statement.kind == Statement::Kind::Barrier) everywhere = (1U << grid_.axes.size()) - 1;
  const auto is_interleaved = [&](Name name) {
    return kernel_.inames.at(name).tag.is_interleaved();
  };
  if (!grid_.has_lane_loops && std::ranges::any_of(statement.within, is_interleaved)) {
    const auto [entry, is_new] = wider_.try_emplace(&statement);
    if (const auto wider = is_new ? overrun_.wider_points(statement) : std::nullopt)
      entry->second = placed_on_grid(statement, {*wider}, everywhere);
    if (!entry->second.empty()) return entry->second;
  }
  const auto [entry, is_new] = placed_[everywhere].try_emplace(statement.within);
  if (is_new)
    entry->second = placed_on_grid(statement, spaces_.points(statement.within), everywhere);
  return entry->second;
}

std::vector<const Set*> StatementPoints::of(const std::vector<const Statement*>& statements) {
  std::vector<const Set*> sets;
  std::unordered_set<const Set*> seen;
  for (const Statement* statement : statements) {
    const Set* points = &of(*statement);
    if (sets.empty() || (points != sets.front() && seen.insert(points).second))
      sets.push_back(points);
  }
  return sets;
}

/// `everywhere` has a bit for each axis on all of which the statement runs if it lacks it.
Set StatementPoints::placed_on_grid(const Statement& statement, Set points,
                                    unsigned everywhere) const {
  Conjunction on_grid;
  for (size_t i = 0; i < grid_.axes.size(); ++i) {
    const GridAxis& axis = grid_.axes[i];
    const bool has_axis = std::ranges::any_of(
        statement.within, [&](Name iname) { return kernel_.inames.at(iname).tag == axis.tag; });
    const bool is_on_first = !has_axis && (everywhere & 1U << i) == 0;
    if (is_on_first) on_grid.push_back(equal_to(Affine(axis.variable), 0));
    // No hull would find an end that the first lane shares with a loop of unknown length.
    if (axis.tag.is_local() && !(is_on_first && axis.last[0].is_constant())) {
      on_grid = poly::operator&(std::move(on_grid), axis.bounds());
    }
  }
  for (Conjunction& placed : points) {
    if (!grid_.values.empty()) placed = poly::substitute(placed, grid_.values);
    append_missing(placed, on_grid);
  }
  return points;
}

}  // namespace polyloom
