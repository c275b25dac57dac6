#include "analysis/conflicts.hpp"

#include <algorithm>

#include "analysis/differences.hpp"
#include "analysis/updates.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"

namespace polyloom {
namespace {

bool lies_across(const LoopTag& axis, Scope across) {
  if (across == Scope::SubGroup) return axis.is_local() && axis.axis > 0;
  return axis.is_local() == (across == Scope::Local);
}

bool commute_atomically(const Kernel& kernel, const Access& a, const Access& b) {
  return a.statement->atomicity == Atomicity::Update &&
         b.statement->atomicity == Atomicity::Update && updates_commute(kernel, a, b);
}

}  // namespace

bool is_replicated(const Variable& variable, const LoopTag& axis) {
  if (!variable.is_temporary()) return false;
  return variable.space == AddressSpace::Private ||
         (variable.space == AddressSpace::Local && !axis.is_local());
}

std::string race_warning_id(Name statement) { return "write_race(" + statement.str() + ")"; }

bool races_are_silenced(const Kernel& kernel, const Statement& statement) {
  return !kernel.silenced_warnings.empty() && is_silenced(kernel, race_warning_id(statement.name));
}

Conflicts::Conflicts(const Kernel& kernel, const IterationSpaces& spaces)
    : kernel_(kernel), spaces_(spaces), elements_(kernel, spaces) {
  for (const Iname& iname : kernel.inames) {
    if (!iname.tag.is_hardware() || elements_.width(iname.name) == 0) continue;
    if (std::find(axes_.begin(), axes_.end(), iname.tag) == axes_.end()) axes_.push_back(iname.tag);
  }
}

Name Conflicts::iname_on(const Statement& statement, const LoopTag& axis) const {
  for (const Name iname : statement.within) {
    if (kernel_.inames.at(iname).tag == axis) return iname;
  }
  return {};
}

bool Conflicts::runs_on_every_index(const Statement& statement, const LoopTag& axis) const {
  return std::any_of(statement.targets.begin(), statement.targets.end(), [&](const Expr& target) {
    const Variable* variable = kernel_.find_variable(accessed(target)->name);
    return variable != nullptr && is_replicated(*variable, axis);
  });
}

Affine Conflicts::index_on(const Instance& instance, const LoopTag& axis,
                           Conjunction& bounds) const {
  const Name iname = iname_on(instance.statement(), axis);
  if (!iname.empty()) {
    const auto& range = spaces_.range(iname);
    return instance(iname) - (range ? range->first : 0);
  }
  if (!runs_on_every_index(instance.statement(), axis)) return 0;
  Affine index(instance.primed(to_string(axis)));
  bounds.push_back(at_least(index, 0));
  return index;
}

bool Conflicts::obviously_together(const Statement& a, const Statement& b, const NameSet& pinned,
                                   Scope across) const {
  return std::all_of(axes_.begin(), axes_.end(), [&](const LoopTag& axis) {
    if (!lies_across(axis, across)) return true;
    const Name iname = iname_on(a, axis);
    if (iname != iname_on(b, axis)) return false;
    if (!iname.empty()) return pinned.contains(iname);
    return !runs_on_every_index(a, axis) && !runs_on_every_index(b, axis);
  });
}

/// Whether that subscript of all is one function of the indices on the grid, whatever their inames
/// are called, and its value tells the index on `axis`.
bool Conflicts::subscript_gives_index(const std::vector<const Site*>& sites, size_t subscript,
                                      const LoopTag& axis) const {
  std::optional<Affine> common;
  for (const Site* site : sites) {
    const Affine* index =
        are_comparable(*sites.front(), *site) ? site->affine_index(subscript) : nullptr;
    if (index == nullptr || index->has_floor()) return false;
    const std::vector<Name> leading = elements_.leading_inames(*index, {});
    if (std::ranges::count(leading, iname_on(*site->statement, axis)) == 0) return false;
    Affine on_grid = index->constant();
    for (const Affine::Term& term : index->terms()) {
      const Iname* iname = kernel_.inames.find(term.variable);
      if (iname == nullptr) {
        on_grid.add(term);
        continue;
      }
      // From 0, so that the lesser terms of two sites stay below the same bound.
      const auto& range = spaces_.range(iname->name);
      if (!iname->tag.is_hardware() || !range || range->first != 0) return false;
      if (term.coefficient < 0) return false;
      on_grid += Affine(Name(to_string(iname->tag)), term.coefficient);
    }
    if (common && *common != on_grid) return false;
    common = std::move(on_grid);
  }
  return true;
}

bool Conflicts::keep_to_themselves(const std::vector<const Site*>& sites, Scope across) const {
  const auto commutes = [&](const Site* site) {
    return commute_atomically(kernel_, *sites.front(), *site);
  };
  if (std::all_of(sites.begin(), sites.end(), commutes)) return true;
  const NameSet pinned = elements_.pinned_by(sites, {});
  const auto is_pinned = [&](const Site* site) {
    return obviously_together(*site->statement, *site->statement, pinned, across);
  };
  const auto is_told = [&](const LoopTag& axis) {
    bool found = !lies_across(axis, across);
    for (size_t subscript = 0; !found && subscript < sites.front()->subscripts.size(); ++subscript)
      found = subscript_gives_index(sites, subscript, axis);
    return found;
  };
  return std::all_of(sites.begin(), sites.end(), is_pinned) ||
         std::all_of(axes_.begin(), axes_.end(), is_told);
}

bool Conflicts::are_alike(const Site& a, const Site& b) const {
  const Statement& s = *a.statement;
  const Statement& t = *b.statement;
  const auto is_plain = [&](const Site& site) {
    return site.opaque_terms.empty() && site.member.empty() && !site.is_address &&
           site.statement->atomicity == Atomicity::None &&
           std::count(site.indices.begin(), site.indices.end(), std::nullopt) == 0 &&
           !races_are_silenced(kernel_, *site.statement);
  };
  const auto runs_alike = [&](const LoopTag& axis) {
    return runs_on_every_index(s, axis) == runs_on_every_index(t, axis) ||
           !iname_on(s, axis).empty();
  };
  return a.expr == b.expr && a.is_write == b.is_write && a.inames == b.inames &&
         a.condition == b.condition && is_plain(a) && is_plain(b) &&
         std::all_of(axes_.begin(), axes_.end(), runs_alike);
}

bool Conflicts::obviously_apart(const Site& first, const Site& second,
                                const InstancePairs& pairs) const {
  const Statement& s = *first.statement;
  const Statement& t = *second.statement;
  NameSet same = pairs.same;
  for (const LoopTag& axis : axes_) {
    if (axis.is_local() || pairs.across == Scope::Global) continue;
    const Name group = iname_on(s, axis);
    if (!group.empty() && group == iname_on(t, axis)) same.insert(group);
  }
  const NameSet pinned = elements_.pinned_by({&first, &second}, std::move(same));
  if (pinned.contains(pairs.carried_by) || obviously_together(s, t, pinned, pairs.across))
    return true;
  if (!are_one_access(first, second) || !obviously_together(s, s, s.within, pairs.across))
    return false;
  NameSet wanted;
  for (const LoopTag& axis : axes_) {
    const Name iname = lies_across(axis, pairs.across) ? iname_on(s, axis) : Name();
    if (!iname.empty() && !pinned.contains(iname)) wanted.insert(iname);
  }
  return element_determines(kernel_, spaces_, elements_, first, pinned, wanted);
}

std::vector<Set> Conflicts::select(const Instance& a, const Instance& b,
                                   const InstancePairs& pairs) const {
  Conjunction known = all_equal(value_pairs(a, b, pairs.same.list()));
  if (!pairs.carried_by.empty()) {
    known.push_back(less_than(a(pairs.carried_by), b(pairs.carried_by)));
  }
  ValuePairs differing;
  for (const LoopTag& axis : axes_) {
    if (axis.is_local() && !lies_across(axis, pairs.across)) continue;
    const Affine first = index_on(a, axis, known);
    const Affine second = index_on(b, axis, known);
    if (lies_across(axis, pairs.across)) {
      differing.emplace_back(first, second);
    } else {
      known.push_back(equal_to(first, second));
    }
  }
  std::vector<Set> sets(2);
  sets[0].push_back(std::move(known));
  // Two executions of one access can trade places, so one of the two orders is enough.
  if (&a.site() == &b.site() && pairs.carried_by.empty()) {
    for (const auto& [first, second] : differing) {
      if (first != second) sets[1].push_back({less_than(first, second)});
    }
  } else {
    sets[1] = any_differs(differing);
  }
  return sets;
}

bool Conflicts::may_conflict(const Site& first, const Site& second,
                             const InstancePairs& pairs) const {
  const Variable& variable = *kernel_.find_variable(first.expr->name);
  if (storage_of(variable) != storage_of(*kernel_.find_variable(second.expr->name))) return false;
  const bool is_shared = std::any_of(axes_.begin(), axes_.end(), [&](const LoopTag& axis) {
    return lies_across(axis, pairs.across) && !is_replicated(variable, axis);
  });
  if (!is_shared) return false;
  const Statement& s = *first.statement;
  const Statement& t = *second.statement;
  if (commute_atomically(kernel_, first, second)) return false;
  // Launching once per iteration would not order what the user has left unordered.
  if (&s == &t && pairs.across == Scope::Global && races_are_silenced(kernel_, s)) return false;

  if (elements_.obviously_disjoint(first, second) || obviously_apart(first, second, pairs))
    return false;
  const Instance a = instance(first, 0);
  const Instance b = instance(second, 1);
  // Lanes that hand data on at places that data picks nearly always meet, which is slow to prove.
  const bool is_indirect = !first.opaque_terms.empty() && !second.opaque_terms.empty();
  if (is_indirect && &s != &t && variable.space == AddressSpace::Local)
    return may_have_case(same_element(a, b), select(a, b, pairs));
  return find_case(same_element(a, b), select(a, b, pairs)).has_value();
}

}  // namespace polyloom
