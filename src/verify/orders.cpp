#include "verify/orders.hpp"

#include <algorithm>

#include "poly/sets.hpp"
#include "transform/regrouping.hpp"

namespace polyloom {
namespace {

/// What decides the original order of two statements' executions.
struct SharedLoops {
  using Pair = std::pair<const Origin*, const Origin*>;
  std::vector<Pair, PoolAllocator<Pair>> original;
  std::vector<Name> as_scheduled;
  std::vector<Name> unordered;
};

SharedLoops shared_loops(const Survey& survey, const Statement& a, const Statement& b,
                         bool use_origins) {
  SharedLoops shared;
  shared.original.reserve(a.origin.size());
  for (const Origin& first : a.origin) {
    for (const Origin& second : b.origin) {
      if (use_origins && first.iname == second.iname) {
        shared.original.emplace_back(&first, &second);
      }
    }
  }
  const auto is_new = [&](Name iname) {
    return !use_origins || !origin_mentions(a, iname) || (&a != &b && !origin_mentions(b, iname));
  };
  for (const Name iname : survey.timeline.common(a, b).loops) {
    if (is_new(iname)) shared.as_scheduled.push_back(iname);
  }
  for (const Name iname : a.within) {
    if (b.within.contains(iname) && survey.tag_of(iname).is_concurrent() && is_new(iname)) {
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

template <class Test>
bool has_iname(const Survey& survey, const Affine& value, Test&& is_wanted) {
  bool found = false;
  poly::for_each_variable(value, [&](Name name) {
    const Iname* iname = survey.kernel.inames.find(name);
    found = found || (iname != nullptr && is_wanted(iname->tag));
  });
  return found;
}

/// `value` at the first iteration of the inames that `is_fixed` picks by their tags.
template <class Test>
Affine without_inames(const Survey& survey, Affine value, Test&& is_fixed) {
  for (const Name name : value.variables()) {
    const Iname* iname = survey.kernel.inames.find(name);
    if (iname != nullptr && is_fixed(iname->tag)) value = value.substitute(name, 0);
  }
  return value;
}

bool is_inside(const Statement& barrier, const Origin& loop) {
  return loop.value.mentions_any(barrier.within) || find_origin(barrier, loop.iname) != nullptr;
}

/// Whether `barrier` makes iterations of `loop` that share `variable` wait for each other. One
/// that stands outside the loop cuts it in two.
bool joins(const Survey& survey, const Statement& barrier, const Origin& loop,
           const Variable& variable) {
  const bool cuts = !is_inside(barrier, loop);
  return has_iname(survey, loop.value, [&](const LoopTag& tag) {
    if (!tag.is_hardware()) return cuts && tag.is_concurrent();
    return !is_replicated(variable, tag) &&
           (cuts || tag.is_local() || barrier.barrier_scope == Scope::Global);
  });
}

/// Whether the untransformed kernel has `barrier` between the two. No loop that it is outside of
/// ever held them both then, whatever its tag.
bool always_parted(const Survey& survey, const Statement& barrier, const Statement& a,
                   const Statement& b) {
  const auto is_between = [&](const Statement& first, const Statement& second) {
    return survey.reachability.leads_to(first, barrier) &&
           survey.reachability.leads_to(barrier, second);
  };
  return find_origin(barrier, added_barrier_origin) == nullptr &&
         (is_between(a, b) || is_between(b, a));
}

/// A loop that a barrier joins decides only after the loops around that barrier, and not at all if
/// the barrier stands between the two.
ValuePairs order_at_barriers(const Survey& survey, const Instance& a, const Instance& b,
                             const SharedLoops& shared) {
  const auto& loops = shared.original;
  if (loops.empty()) return {};
  const Variable& variable = *a.site().variable;
  constexpr size_t never = SIZE_MAX;
  std::vector<size_t> depths(loops.size());  // How many loops decide before each, if it is joined.
  const auto meet = [&](const Timeline::WrittenBarriers& barriers, bool is_between) {
    for (const Statement* barrier : barriers) {
      if (barrier == nullptr) continue;
      const bool parts =
          is_between && always_parted(survey, *barrier, a.statement(), b.statement());
      size_t depth = loops.size();
      while (depth > 0 && !is_inside(*barrier, *loops[depth - 1].first)) --depth;
      for (size_t at = 0; at < loops.size(); ++at) {
        if ((parts && !is_inside(*barrier, *loops[at].first)) ||
            (joins(survey, *barrier, *loops[at].first, variable) &&
             joins(survey, *barrier, *loops[at].second, variable))) {
          depths[at] = std::max(depths[at], is_between ? never : depth);
        }
      }
    }
  };
  meet(survey.timeline.written_between(a.statement(), b.statement()), true);
  for (const Timeline::Block* block = &survey.timeline.common(a.statement(), b.statement());
       block != nullptr; block = block->parent) {
    if (!block->iname.empty()) meet(block->written, false);
  }
  const auto shares_memory = [&](const LoopTag& tag) {
    return !tag.is_hardware() || !is_replicated(variable, tag);
  };
  ValuePairs order;
  for (size_t at = 0; at < loops.size(); ++at) {
    const auto part = [&](const Origin* loop) {
      return depths[at] > at ? without_inames(survey, loop->value, shares_memory) : loop->value;
    };
    order.emplace_back(a(part(loops[at].first)), b(part(loops[at].second)));
    for (size_t outer = 0; outer <= at; ++outer) {
      if (depths[outer] == at + 1)
        order.emplace_back(a(loops[outer].first->value), b(loops[outer].second->value));
    }
  }
  return order;
}

ValuePairs order_of_origins(const Survey& survey, const Instance& a, const Instance& b,
                            const SharedLoops& shared, Reading reading) {
  if (reading == Reading::AtBarriers) return order_at_barriers(survey, a, b, shared);
  ValuePairs order;
  order.reserve(shared.original.size());
  const auto is_concurrent = [](const LoopTag& tag) { return tag.is_concurrent(); };
  for (const auto& [first, second] : shared.original) {
    if (reading == Reading::Sequential || (!has_iname(survey, first->value, is_concurrent) &&
                                           !has_iname(survey, second->value, is_concurrent))) {
      order.emplace_back(a(first->value), b(second->value));
    } else if (first->value == second->value) {
      const Affine rest = without_inames(survey, first->value, is_concurrent);
      order.emplace_back(a(rest), b(rest));
    }
  }
  return order;
}

/// Cuts between nests that share only loops around all sites, where those have kept their order.
std::vector<Sites> separate_nests(const Survey& survey, const Sites& sites, const NameSet& pinned) {
  struct Extent {
    size_t sites = 0;
    size_t last = 0;
    const Affine* value = nullptr;
  };
  NameMap<Extent> inames;
  NameMap<Extent> origins;
  for (size_t at = 0; at < sites.size(); ++at) {
    for (const Name iname : sites[at]->statement->within)
      inames[iname] = {inames[iname].sites + 1, at};
    for (const Origin& loop : sites[at]->statement->origin) {
      Extent& extent = origins[loop.iname];
      const bool agrees = extent.value == nullptr || *extent.value == loop.value;
      extent = {extent.sites + (agrees ? 1 : 0), at,
                extent.value != nullptr ? extent.value : &loop.value};
    }
  }
  NameSet common;
  for (const Name iname : sites.front()->statement->within) {
    if (inames[iname].sites == sites.size()) common.insert(iname);
  }
  std::vector<Sites> nests;
  size_t reach = 0;
  for (size_t at = 0; at < sites.size(); ++at) {
    const Statement& statement = *sites[at]->statement;
    if (at == 0 || (reach < at && sites[at - 1]->statement != &statement &&
                    obviously_in_order(survey, *sites[at - 1]->statement, statement, pinned))) {
      nests.emplace_back();
    }
    nests.back().push_back(sites[at]);
    for (const Name iname : statement.within - common) reach = std::max(reach, inames[iname].last);
    for (const Origin& loop : statement.origin) {
      const Extent& extent = origins[loop.iname];
      if (extent.sites == sites.size()) continue;
      if (loop.value.mentions_any(common)) return {sites};
      reach = std::max(reach, extent.last);
    }
  }
  return nests;
}

std::vector<Sites> phases_of(const Survey& survey, const Sites& sites, const NameSet& pinned) {
  if (survey.reading != Reading::AtBarriers) return {sites};
  // Where barriers join each loop that is not sequential as a whole, nothing crosses them.
  NameSet joined;
  bool spans_groups = false;
  for (const Site* site : sites) {
    for (const Origin& loop : site->statement->origin) {
      const NameSet open = (loop.value.variables() & site->statement->within) - pinned;
      const auto is_concurrent = [&](Name iname) { return survey.tag_of(iname).is_concurrent(); };
      if (std::none_of(open.begin(), open.end(), is_concurrent)) continue;
      for (const Name iname : open) {
        const LoopTag& tag = survey.tag_of(iname);
        if (!tag.is_hardware() || is_replicated(*site->variable, tag)) return {sites};
        spans_groups = spans_groups || !tag.is_local();
        joined.insert(iname);
      }
    }
  }
  if (!obviously_in_order(survey, sites, pinned | joined)) return {sites};
  return runs_of(sites, [&](const Statement& a, const Statement& b) {
    const auto [local, global] = survey.timeline.written_between(a, b);
    return global != nullptr || (local != nullptr && !spans_groups);
  });
}

}  // namespace

std::vector<Sites> reorderable_groups(const Survey& survey, const Sites& sites,
                                      const NameSet& pinned) {
  constexpr size_t few = 8;
  std::vector<Sites> groups;
  for (const Sites& phase : phases_of(survey, sites, pinned)) {
    if (phase.size() <= few) {
      groups.push_back(phase);
      continue;
    }
    for (Sites& nest : separate_nests(survey, phase, pinned)) {
      if (!obviously_in_order(survey, nest, survey.elements.pinned_by(nest, pinned)))
        groups.push_back(std::move(nest));
    }
  }
  return groups;
}

Set before_originally(const Survey& survey, const Instance& a, const Instance& b, Reading reading) {
  const Statement& s = a.statement();
  const Statement& t = b.statement();
  // With no dependency and no loop in common, two statements never had an order.
  const bool had_order = &s == &t || survey.reachability.leads_to(s, t) ||
                         survey.reachability.leads_to(t, s) ||
                         !shared_loops(survey, s, t, true).original.empty();
  const SharedLoops shared = shared_loops(survey, s, t, had_order);
  ValuePairs values = order_of_origins(survey, a, b, shared, reading);
  for (const Name iname : shared.as_scheduled) values.emplace_back(a(iname), b(iname));
  Set order = precedes(values, stands_before(survey, a.site(), b.site()));
  if (reading == Reading::Lockstep) return order;
  const Conjunction same = all_equal(value_pairs(a, b, shared.unordered));
  for (Conjunction& part : order) part.insert(part.end(), same.begin(), same.end());
  return order;
}

Set before_as_scheduled(const Survey& survey, const Instance& a, const Instance& b) {
  const std::vector<Name>& loops = survey.timeline.common(a.statement(), b.statement()).loops;
  return precedes(value_pairs(a, b, loops), stands_before(survey, a.site(), b.site()));
}

bool share_a_free_loop(const Statement& a, const Statement& b, const NameSet& pinned) {
  const auto is_free = [&](Name name) { return a.within.contains(name) && !pinned.contains(name); };
  const auto was_shared = [&](const Origin& loop) {
    const Origin* other = find_origin(b, loop.iname);
    if (other == nullptr) return false;
    bool moves = other->value != loop.value;
    poly::for_each_variable(loop.value, [&](Name name) { moves = moves || is_free(name); });
    return moves;
  };
  return std::ranges::any_of(b.within, is_free) || std::ranges::any_of(a.origin, was_shared);
}

bool obviously_in_order(const Survey& survey, const Statement& a, const Statement& b,
                        const NameSet& pinned) {
  const SharedLoops shared = shared_loops(survey, a, b, true);
  NameSet fixed = pinned;
  for (const Name iname : shared.unordered) fixed.insert(iname);
  // The original order, spelled in present inames, must be the order of the common loops.
  const std::vector<Name>& scheduled = survey.timeline.common(a, b).loops;
  const auto is_free = [&](Name iname) { return !pinned.contains(iname); };
  auto next = std::ranges::find_if(scheduled, is_free);
  const auto comes_next = [&](Name iname) {
    if (next == scheduled.end() || *next != iname) return false;
    next = std::find_if(next + 1, scheduled.end(), is_free);
    return true;
  };
  const auto is_told = [&](const Affine& value) {
    bool is_fixed = true;
    poly::for_each_variable(
        value, [&](Name name) { is_fixed &= fixed.contains(name) || !a.within.contains(name); });
    return is_fixed;
  };
  for (const auto& [loop, other] : shared.original) {
    const Affine& value = loop->value;
    if (loop != other && value != other->value) return false;
    for (const Name iname : survey.elements.leading_inames(value, fixed)) {
      if (value.coefficient(iname) < 0 || !comes_next(iname)) return false;
      fixed.insert(iname);
    }
    if (!is_told(value)) return false;
  }
  for (const Name iname : shared.as_scheduled) {
    if (!fixed.contains(iname) && !comes_next(iname)) return false;
  }
  return next == scheduled.end();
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
  std::vector<const Statement*> neighbours;
  for (const Site* site : sites) {
    const Statement& statement = *site->statement;
    if (previous != nullptr && previous->within == statement.within &&
        previous->origin == statement.origin &&
        &survey.timeline.block(*previous) == &survey.timeline.block(statement)) {
      continue;
    }
    previous = &statement;
    neighbours.assign(1, &statement);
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
      if (!obviously_in_order(survey, statement, *other, pinned)) return false;
    }
  }
  return true;
}

bool obviously_keeps_steps(const Survey& survey, const Sites& sites, NameSet pinned) {
  for (const Site* site : sites) {
    for (const Name iname : site->inames) {
      if (survey.tag_of(iname).is_concurrent()) pinned.insert(iname);
    }
  }
  return obviously_in_order(survey, sites, pinned);
}

}  // namespace polyloom
