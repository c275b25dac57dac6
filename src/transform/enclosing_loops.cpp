#include "transform/enclosing_loops.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/nesting.hpp"
#include "analysis/rules.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "transform/shared_loops.hpp"

namespace polyloom {
namespace {

using Nests = std::unordered_set<NameSet, MemberHash>;

/// The sets of loops that something runs in. A reduction starts outside its own loops.
Nests all_nests(const Kernel& kernel) {
  Nests nests;
  for (const Statement& statement : kernel.statements) {
    for (NameSet& nest : nests_of(kernel, statement)) nests.insert(std::move(nest));
  }
  return nests;
}

/// False if each array that the loop writes is always subscripted alike, and by this iname.
bool may_carry_values(const Kernel& kernel, Name iname) {
  NameMap<Expr> written;
  bool carries = false;
  for (const Statement& statement : kernel.statements) {
    if (!statement.within.contains(iname)) continue;
    for (const Expr& target : statement.targets) {
      const Expr& access = accessed(target);
      if (access->operands.empty()) continue;
      written.emplace(access->name, access);
      carries = carries || !mentions(access, iname);
    }
  }
  const auto differs = [&](const Expr& node) {
    const auto found = node.is_access() ? written.find(node->name) : written.end();
    return found != written.end() && found->second->operands != node->operands;
  };
  for (const Statement& statement : kernel.statements) {
    if (!statement.within.contains(iname)) continue;
    for_each_expr(statement,
                  [&](const Expr& expr) { carries = carries || any_node(expr, differs); });
  }
  return carries;
}

bool is_prioritized(const Kernel& kernel, Name iname) {
  return std::any_of(
      kernel.loop_priorities.begin(), kernel.loop_priorities.end(),
      [&](const std::vector<Name>& order) { return NameSet(order).contains(iname); });
}

template <class Test>
NameSet inames_tagged(const Kernel& kernel, const NameSet& inames, Test&& wanted) {
  NameSet found;
  for (const Name iname : inames) {
    if (wanted(kernel.inames.at(iname).tag)) found.insert(iname);
  }
  return found;
}

}  // namespace

bool never_empty(const IterationSpaces& spaces, const NameSet& outer, const NameSet& inner) {
  Set reached;
  for (const Conjunction& part : spaces.points(outer | inner)) {
    const Set projected = poly::project_out(part, inner);
    reached.insert(reached.end(), projected.begin(), projected.end());
  }
  return poly::is_subset({spaces.context(outer)}, reached);
}

NameSet sequential_inames(const Kernel& kernel, const NameSet& inames) {
  return inames_tagged(kernel, inames, [](const LoopTag& tag) { return !tag.is_concurrent(); });
}

NameSet group_inames(const Kernel& kernel, const NameSet& inames) {
  return inames_tagged(kernel, inames,
                       [](const LoopTag& tag) { return tag.kind == LoopTag::Kind::Group; });
}

NameSet with_enclosing_loops(const Kernel& kernel, NameSet outer, const NameSet& nest,
                             const NameSet& swept) {
  const NameSet loops = sequential_inames(kernel, nest) - swept;
  if (outer.includes(loops) || !outer.intersects(loops)) return outer;
  const Kernel expanded = expand_rules(kernel);
  const Nests nests = all_nests(expanded);
  const std::vector<Name> order = NestingOrder(expanded).sorted(loops);
  const auto must_enclose = [&](Name loop, Name inner) {
    const auto only_has = [&](Name present, Name absent) {
      return std::any_of(nests.begin(), nests.end(), [&](const NameSet& other) {
        return other.contains(present) && !other.contains(absent);
      });
    };
    if (only_has(inner, loop)) return false;
    if (only_has(loop, inner)) return true;
    return std::find(order.begin(), order.end(), loop) <
               std::find(order.begin(), order.end(), inner) &&
           ((is_prioritized(kernel, loop) && is_prioritized(kernel, inner)) ||
            may_carry_values(expanded, loop));
  };
  for (size_t known = 0; known != outer.size();) {
    known = outer.size();
    for (const Name loop : loops - outer) {
      const NameSet inner = outer & loops;
      if (std::any_of(inner.begin(), inner.end(),
                      [&](Name each) { return must_enclose(loop, each); })) {
        outer.insert(loop);
      }
    }
  }
  return outer;
}

}  // namespace polyloom
