#include <algorithm>
#include <unordered_set>

#include "analysis/iteration.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "polyloom/transform/rename_inames.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

using InameLookup = std::unordered_set<Name, NameHash>;

InameLookup inames_in_use(const Kernel& kernel) {
  InameLookup used;
  for (const Statement& statement : kernel.statements) {
    const NameSet loops = loops_of(kernel, statement);
    used.insert(loops.begin(), loops.end());
  }
  for (const Rule& rule : kernel.rules) {
    const NameSet named = free_names(rule.body) - NameSet(rule.parameters);
    used.insert(named.begin(), named.end());
  }
  std::vector<Name> pending(used.begin(), used.end());
  InameLookup seen_domains;
  while (!pending.empty()) {
    const Iname* iname = kernel.inames.find(pending.back());
    pending.pop_back();
    if (iname == nullptr || !seen_domains.insert(iname->domain).second) continue;
    for (const Name name : poly::variables_of(kernel.domains.at(iname->domain).constraints)) {
      const Iname* parent = kernel.inames.find(name);
      if (parent == nullptr || parent->domain == iname->domain) continue;
      if (used.insert(name).second) pending.push_back(name);
    }
  }
  return used;
}

/// The constraints of `domain` once `unused` are gone; nothing if a conjunction cannot say them.
std::optional<Conjunction> constraints_without(const Kernel& kernel, const IterationSpaces& spaces,
                                               const Domain& domain, const NameSet& unused) {
  const NameSet rest = NameSet(domain.inames) - unused;
  Conjunction kept;
  bool is_linked = false;
  for (const Constraint& each : domain.constraints) {
    if (!each.value.mentions_any(unused)) {
      kept.push_back(each);
    } else if (each.value.mentions_any(rest)) {
      is_linked = true;
    }
  }
  if (!is_linked) return kept;
  NameSet open = rest;
  for (const Name name : poly::variables_of(domain.constraints) - unused) {
    if (kernel.inames.contains(name)) open.insert(name);
  }
  const Set& points = spaces.points(open);
  if (points.size() != 1) return std::nullopt;
  for (const Constraint& each : points[0]) {
    if (each.value.mentions_any(rest) && std::find(kept.begin(), kept.end(), each) == kept.end()) {
      kept.push_back(each);
    }
  }
  return kept;
}

}  // namespace

Kernel remove_unused_inames(const Kernel& kernel, const std::optional<NameSet>& inames) {
  for (const Name iname : inames.value_or(NameSet())) require_iname(kernel, iname);
  const InameLookup used = inames_in_use(kernel);
  const IterationSpaces spaces(kernel);
  Kernel result = kernel;
  InameLookup removed;
  InameLookup emptied;
  for (const Domain& domain : kernel.domains) {
    std::vector<Name> unused;
    std::vector<Name> rest;
    for (const Name iname : domain.inames) {
      (used.contains(iname) || (inames && !inames->contains(iname)) ? rest : unused)
          .push_back(iname);
    }
    if (unused.empty()) continue;
    if (rest.empty()) {
      emptied.insert(domain.name);
    } else if (auto kept = constraints_without(kernel, spaces, domain, NameSet(unused))) {
      result.domains.put({domain.name, std::move(rest), std::move(*kept), domain.span});
    } else {
      continue;
    }
    removed.insert(unused.begin(), unused.end());
  }
  if (removed.empty()) return kernel;
  result.domains.remove_if([&](const Domain& each) { return emptied.contains(each.name); });
  result.inames.remove_if([&](const Iname& each) { return removed.contains(each.name); });
  for (std::vector<Name>& priority : result.loop_priorities) {
    std::erase_if(priority, [&](Name each) { return removed.contains(each); });
  }
  return result;
}

}  // namespace polyloom
