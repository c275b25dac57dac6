#include "verify/orders.hpp"

#include <algorithm>

#include "poly/sets.hpp"

namespace polyloom {
namespace {

/// What decides the original order of two statements' executions.
struct SharedLoops {
  std::vector<std::pair<const Affine*, const Affine*>> original;
  std::vector<Name> as_scheduled;
  std::vector<Name> unordered;
};

bool is_on_grid(const Survey& survey, const Statement& statement) {
  return std::any_of(statement.within.begin(), statement.within.end(),
                     [&](Name iname) { return survey.tag_of(iname).is_hardware(); });
}

bool origins_apply(const Survey& survey, const Statement& a, const Statement& b) {
  return !survey.timeline.has_written_barrier(a, b) || !is_on_grid(survey, a) ||
         !is_on_grid(survey, b);
}

SharedLoops shared_loops(const Survey& survey, const Statement& a, const Statement& b,
                         bool use_origins) {
  SharedLoops shared;
  use_origins = use_origins && origins_apply(survey, a, b);
  for (const Origin& first : a.origin) {
    for (const Origin& second : b.origin) {
      if (use_origins && first.iname == second.iname) {
        shared.original.emplace_back(&first.value, &second.value);
      }
    }
  }
  const auto is_new = [&](Name iname) {
    return !use_origins || !origin_mentions(a, iname) || !origin_mentions(b, iname);
  };
  for (const Name iname : survey.timeline.common(a, b).loops) {
    if (is_new(iname)) shared.as_scheduled.push_back(iname);
  }
  for (const Name iname : a.within) {
    if (survey.tag_of(iname).is_concurrent() && b.within.contains(iname) && is_new(iname)) {
      shared.unordered.push_back(iname);
    }
  }
  return shared;
}

/// In one iteration of all their loops. A statement reads before it writes.
bool stands_before(const Survey& survey, const Site& a, const Site& b) {
  if (a.statement == b.statement) return !a.is_write && b.is_write;
  return survey.timeline.place(*a.statement) < survey.timeline.place(*b.statement);
}

}  // namespace

std::vector<Sites> reorderable_groups(const Survey& survey, const Sites& sites) {
  const auto runs_on_grid = [&](const Site* site) { return is_on_grid(survey, *site->statement); };
  if (!std::all_of(sites.begin(), sites.end(), runs_on_grid)) return {sites};
  return runs_of(sites, [&](const Statement& a, const Statement& b) {
    return survey.timeline.has_written_barrier_between(a, b);
  });
}

Set before_originally(const Survey& survey, const Instance& a, const Instance& b) {
  const Statement& s = a.statement();
  const Statement& t = b.statement();
  // With no dependency and no loop in common, two statements never had an order.
  const bool had_order = &s == &t || survey.reachability.leads_to(s, t) ||
                         survey.reachability.leads_to(t, s) ||
                         !shared_loops(survey, s, t, true).original.empty();
  const SharedLoops shared = shared_loops(survey, s, t, had_order);
  ValuePairs values;
  for (const auto& [first, second] : shared.original) values.emplace_back(a(*first), b(*second));
  for (const Name iname : shared.as_scheduled) values.emplace_back(a(iname), b(iname));
  Set order = precedes(values, stands_before(survey, a.site(), b.site()));
  const Conjunction same = all_equal(value_pairs(a, b, shared.unordered));
  for (Conjunction& part : order) part.insert(part.end(), same.begin(), same.end());
  return order;
}

Set before_as_scheduled(const Survey& survey, const Instance& a, const Instance& b) {
  const std::vector<Name>& loops = survey.timeline.common(a.statement(), b.statement()).loops;
  return precedes(value_pairs(a, b, loops), stands_before(survey, a.site(), b.site()));
}

bool obviously_in_order(const Survey& survey, const Statement& a, const Statement& b,
                        const NameSet& pinned) {
  const SharedLoops shared = shared_loops(survey, a, b, true);
  NameSet fixed = pinned | NameSet(shared.unordered);
  // The original order, spelled in present inames, must be the order of the common loops.
  std::vector<Name> original;
  for (const auto& [value, other] : shared.original) {
    if (*value != *other) return false;
    for (const Name iname : survey.elements.leading_inames(*value, fixed)) {
      if (value->coefficient(iname) < 0) return false;
      original.push_back(iname);
      fixed.insert(iname);
    }
    if (value->mentions_any(a.within - fixed)) return false;
  }
  for (const Name iname : shared.as_scheduled) {
    if (!fixed.contains(iname)) original.push_back(iname);
  }
  std::vector<Name> scheduled = survey.timeline.common(a, b).loops;
  std::erase_if(scheduled, [&](Name iname) { return pinned.contains(iname); });
  return original == scheduled;
}

bool obviously_in_order(const Survey& survey, const Sites& sites, const NameSet& pinned) {
  const auto is_vouched_for = [](const Site* site) {
    return !site->is_write || site->statement->origin.empty();
  };
  if (std::all_of(sites.begin(), sites.end(), is_vouched_for)) return true;
  // Agreement passes along the statements that share a loop, so neighbours suffice.
  NameMap<const Statement*> last_with_origin;
  NameMap<const Statement*> last_with_iname;
  const Statement* previous = nullptr;
  for (const Site* site : sites) {
    const Statement& statement = *site->statement;
    if (previous != nullptr && previous->within == statement.within &&
        previous->origin == statement.origin &&
        &survey.timeline.block(*previous) == &survey.timeline.block(statement)) {
      continue;
    }
    previous = &statement;
    std::vector<const Statement*> neighbours{&statement};
    const auto meet = [&](const Statement*& last) {
      if (last != nullptr && std::count(neighbours.begin(), neighbours.end(), last) == 0) {
        neighbours.push_back(last);
      }
      last = &statement;
    };
    for (const Origin& loop : statement.origin) meet(last_with_origin[loop.iname]);
    for (const Name iname : statement.within) {
      if (origin_mentions(statement, iname)) meet(last_with_iname[iname]);
    }
    for (const Statement* other : neighbours) {
      const bool is_waived = !origins_apply(survey, statement, *other);
      if (is_waived || !obviously_in_order(survey, statement, *other, pinned)) return false;
    }
  }
  return true;
}

}  // namespace polyloom
