#include "tune/dependences.hpp"

#include <algorithm>

#include "analysis/updates.hpp"
#include "ir/walk.hpp"

namespace polyloom::tune {
namespace {

struct PlacedSite {
  Site site;
  const Placed* place;
};
using PlacedSites = std::vector<PlacedSite>;

/// The loops around the first write, if all uses follow it there. That an array is written as far
/// as it is read is left to verification.
NameSet loops_with_own_copy(const PlacedSites& sites) {
  const Site& first = sites.front().site;
  const Variable& variable = *first.variable;
  if (!variable.is_temporary() || !first.is_write || !variable.base_storage.empty() ||
      (variable.space != AddressSpace::Auto && variable.space != AddressSpace::Private)) {
    return {};
  }
  const std::vector<Expr>& guards = first.statement->predicates;
  const auto is_guarded_alike = [&](const PlacedSite& use) {
    const std::vector<Expr>& own = use.site.statement->predicates;
    return own.size() >= guards.size() && std::equal(guards.begin(), guards.end(), own.begin());
  };
  const auto is_other_branch = [&](const PlacedSite& use) {
    const Statement& other = *use.site.statement;
    return use.site.is_write && guards.size() == 1 && other.within == first.statement->within &&
           other.predicates == std::vector{Expr::make(ExprKind::Not, {guards[0]})};
  };
  if (!std::all_of(sites.begin(), sites.end(), is_guarded_alike) &&
      std::none_of(sites.begin(), sites.end(), is_other_branch)) {
    return {};
  }
  NameSet loops;
  for (const Name loop : sites.front().place->loops) {
    const auto stays_inside = [&](const PlacedSite& use) {
      return use.site.inames.contains(loop) && !mentions(use.site.expr, loop);
    };
    if (!std::all_of(sites.begin(), sites.end(), stays_inside)) break;
    loops.insert(loop);
  }
  return loops;
}

class DependenceFinder {
 public:
  DependenceFinder(const Kernel& kernel, const IterationSpaces& spaces)
      : kernel_(kernel), spaces_(spaces), elements_(kernel, spaces) {}

  Dependences run(const std::vector<Placed>& statements) && {
    for (const PlacedSites& sites : written_storage(statements)) {
      const NameSet own = loops_with_own_copy(sites);
      if (!own.empty()) found_.private_to[sites.front().site.expr->name] = own;
      for (auto first = sites.begin(); first != sites.end(); ++first) {
        for (auto second = first; second != sites.end(); ++second) {
          if (first->site.is_write || second->site.is_write) compare(*first, *second, own);
        }
      }
    }
    return std::move(found_);
  }

 private:
  std::vector<PlacedSites> written_storage(const std::vector<Placed>& statements) const {
    std::vector<PlacedSites> storage;
    NameMap<size_t> positions;
    for (const Placed& placed : statements) {
      for (Access& access : accesses_of(kernel_, spaces_, *placed.statement)) {
        const Variable& variable = *kernel_.find_variable(access.expr->name);
        if (variable.base_storage.empty() && elements_.writers(variable.name).empty()) continue;
        const auto [position, is_new] = positions.try_emplace(storage_of(variable), storage.size());
        if (is_new) storage.emplace_back();
        storage[position->second].push_back({elements_.site_of(std::move(access)), &placed});
      }
    }
    return storage;
  }

  /// `first` stands before `second`, or is the same.
  void compare(const PlacedSite& first, const PlacedSite& second, const NameSet& own) {
    const Site& x = first.site;
    const Site& y = second.site;
    if (elements_.obviously_disjoint(x, y)) return;
    if (x.statement != y.statement) record(x, y, {});
    const std::vector<Name>& loops = first.place->loops;
    const std::vector<Name>& others = second.place->loops;
    const std::vector<Name> common(
        loops.begin(),
        std::mismatch(loops.begin(), loops.end(), others.begin(), others.end()).first);
    NameSet same = own;
    for (auto level = common.begin(); level != common.end(); same.insert(*level++)) {
      const NameSet pinned = elements_.pinned_by({&x, &y}, same);
      if (pinned.contains(*level)) continue;
      const NameSet inner = NameSet(std::vector(level + 1, common.end())) - pinned;
      find_carried(x, y, same, *level, inner);
      if (&x != &y) find_carried(y, x, same, *level, inner);
    }
  }

  void find_carried(const Site& earlier, const Site& later, const NameSet& same, Name carrier,
                    const NameSet& inner) {
    const Instance a(kernel_, spaces_, earlier, 0);
    const Instance b(kernel_, spaces_, later, 1);
    const Meeting cases = same_element(a, b);
    Conjunction carried = all_equal(value_pairs(a, b, same.list()));
    carried.push_back(less_than(a(carrier), b(carrier)));
    if (!find_case(cases, {{carried}})) return;
    Dependence& dependence = record(earlier, later, carrier);
    const auto may_hold = [&](const Constraint& constraint) {
      return find_case(cases, {{carried}, {{constraint}}}).has_value();
    };
    for (const Name loop : inner - dependence.reversed) {
      if (may_hold(less_than(b(loop), a(loop)))) {
        dependence.reversed.insert(loop);
        dependence.crossed.insert(loop);
      } else if (!dependence.crossed.contains(loop) && may_hold(less_than(a(loop), b(loop)))) {
        dependence.crossed.insert(loop);
      }
    }
  }

  /// Those of one variable and carrier between two statements are merged.
  Dependence& record(const Site& earlier, const Site& later, Name carrier) {
    const Dependence added{.from = earlier.statement->name,
                           .to = later.statement->name,
                           .variable = earlier.expr->name,
                           .carrier = carrier,
                           .commutes = updates_commute(kernel_, earlier, later)};
    for (const size_t position : from_[added.from]) {
      Dependence& known = found_.all[position];
      if (known.to == added.to && known.variable == added.variable && known.carrier == carrier &&
          known.commutes == added.commutes) {
        return known;
      }
    }
    from_[added.from].push_back(found_.all.size());
    return found_.all.emplace_back(added);
  }

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  Elements elements_;
  Dependences found_;
  NameMap<std::vector<size_t>> from_;
};

}  // namespace

Dependences find_dependences(const Kernel& kernel, const IterationSpaces& spaces,
                             const std::vector<Placed>& statements) {
  return DependenceFinder(kernel, spaces).run(statements);
}

}  // namespace polyloom::tune
