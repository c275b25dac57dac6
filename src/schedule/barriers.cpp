#include "schedule/barriers.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/conflicts.hpp"
#include "analysis/sub_groups.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

using AccessList = std::vector<const Site*>;

/// What a list of nodes shows to its neighbours.
struct Surface {
  AccessList head;  ///< May happen before any of its barriers.
  AccessList tail;  ///< May happen after all of them.
};

void append(AccessList& list, const AccessList& more) {
  list.insert(list.end(), more.begin(), more.end());
}

using SitesByStatement = NameMap<std::vector<Site>>;

/// The accesses to written memory that several lanes can reach.
SitesByStatement shared_sites(const Kernel& kernel, const IterationSpaces& spaces,
                              const Elements& elements) {
  std::unordered_set<Name, NameHash> written;
  for (const Statement& statement : kernel.statements) {
    for (const Expr& target : statement.targets) {
      const Variable* variable = kernel.find_variable(accessed(target)->name);
      if (variable != nullptr && variable->space != AddressSpace::Private)
        written.insert(storage_of(*variable));
    }
  }
  const auto matters = [&](const Expr& node) {
    const Variable* variable = node.is_access() ? kernel.find_variable(node->name) : nullptr;
    return variable != nullptr && written.contains(storage_of(*variable));
  };
  SitesByStatement sites;
  for (const Statement& statement : kernel.statements) {
    bool found =
        !statement.code_reads.empty() || !spaces.bounding_temporaries(statement.within).empty();
    for_each_expr(statement, [&](const Expr& expr) { found = found || any_node(expr, matters); });
    if (!found) continue;
    std::vector<Site>& own = sites[statement.name];
    for (Access& access : accesses_of(kernel, spaces, statement)) {
      if (matters(access.expr)) own.push_back(elements.site_of(std::move(access)));
    }
  }
  return sites;
}

class BarrierPlacement {
 public:
  /// Places barriers of `scope` between the instances that lie `across`.
  BarrierPlacement(const Kernel& kernel, const IterationSpaces& spaces, const Conflicts& conflicts,
                   const SitesByStatement& sites, Scope scope, Scope across)
      : kernel_(kernel),
        spaces_(spaces),
        conflicts_(conflicts),
        by_statement_(sites),
        scope_(scope),
        across_(across) {
    collect_accesses();
    drop_unshared_memory();
  }

  [[nodiscard]] bool has_work() const { return !by_memory_.empty(); }

  Surface place(std::vector<ScheduleNode>& nodes, const NameSet& outer, Name loop = {}) {
    const NameSet same = loop.empty() ? outer : outer | NameSet{loop};
    const bool may_insert = scope_ != Scope::Global || spaces_.bounding_temporaries(same).empty();
    std::vector<ScheduleNode> placed;
    std::vector<AccessList> heads;  // One for each node before the first barrier.
    NameMap<AccessList> pending;
    Surface surface;
    const auto pass = [&](ScheduleNode barrier) {
      if (reaches_global_memory_) barrier.memory = Scope::Any;
      insert_barrier(placed, placed.size(), std::move(barrier));
      pending.clear();
      surface.tail.clear();
    };
    for (ScheduleNode& node : nodes) {
      const bool is_barrier = node.kind == ScheduleNode::Kind::Barrier;
      if (is_barrier && (node.scope == Scope::Global || scope_ != Scope::Global)) {
        pass(std::move(node));
        continue;
      }
      const Surface inner = node.kind == ScheduleNode::Kind::Loop
                                ? place(node.body, same, node.name)
                                : surface_of(node.name);
      if (auto barrier = barrier_between(pending, inner.head, {same, {}, across_}, may_insert)) {
        pass(*std::move(barrier));
      }
      if (heads.size() == placed.size()) heads.push_back(inner.head);
      for (const Site* access : inner.tail) pending[memory_of(*access)].push_back(access);
      append(surface.tail, inner.tail);
      placed.push_back(std::move(node));
    }
    for (size_t i = 0; i < heads.size(); ++i) {
      const bool may_carry = may_insert && !loop.empty();
      if (auto barrier = barrier_between(pending, heads[i], {outer, loop, across_}, may_carry)) {
        insert_barrier(placed, i, *std::move(barrier));
        break;
      }
      append(surface.head, heads[i]);
    }
    nodes = std::move(placed);
    return surface;
  }

 private:
  /// A global barrier goes before the start of an accumulator, which would else have to be saved.
  void insert_barrier(std::vector<ScheduleNode>& nodes, size_t at, ScheduleNode barrier) const {
    const auto starts_accumulator = [&](const ScheduleNode& node) {
      if (node.kind != ScheduleNode::Kind::Run) return false;
      const Statement& statement = kernel_.statements.at(node.name);
      const auto is_stored = [&](const Expr& expr) {
        return expr.is_access() && kernel_.find_variable(expr->name) != nullptr;
      };
      return statement.kind == Statement::Kind::Assign && statement.targets.size() == 1 &&
             !by_statement_.contains(node.name) && !any_node(statement.value, is_stored) &&
             kernel_.find_variable(accessed(statement.targets[0])->name)->space ==
                 AddressSpace::Private;
    };
    const bool is_inserted = kernel_.statements.at(barrier.name).kind != Statement::Kind::Barrier;
    while (scope_ == Scope::Global && is_inserted && at > 0 && starts_accumulator(nodes[at - 1])) {
      --at;
    }
    nodes.insert(nodes.begin() + static_cast<std::ptrdiff_t>(at), std::move(barrier));
  }

  /// The name of the storage, if more than one lane or group can reach it.
  [[nodiscard]] Name shared_memory(Name name) const {
    const Variable* variable = kernel_.find_variable(name);
    if (variable == nullptr || variable->space == AddressSpace::Private ||
        (variable->space == AddressSpace::Local && scope_ == Scope::Global)) {
      return {};
    }
    return variable->base_storage.empty() ? name : variable->base_storage;
  }
  [[nodiscard]] Name memory_of(const Site& access) const {
    return shared_memory(access.expr->name);
  }
  [[nodiscard]] Scope memory_scope(const Site& access) const {
    const bool is_local = kernel_.find_variable(access.expr->name)->space == AddressSpace::Local;
    return is_local ? Scope::Local : Scope::Global;
  }

  void collect_accesses() {
    for (const Statement& statement : kernel_.statements) {
      const auto found = by_statement_.find(statement.name);
      if (found == by_statement_.end()) continue;
      for (const Site& site : found->second) {
        if (const Name memory = memory_of(site); !memory.empty())
          by_memory_[memory].push_back(&site);
      }
    }
  }

  /// One question for each pair saves asking again in each loop. It pays for a few global accesses.
  [[nodiscard]] bool never_conflict(const AccessList& accesses) const {
    constexpr size_t few = 4;
    if (conflicts_.keep_to_themselves(accesses, across_)) return true;
    if (accesses.size() > few) return false;
    for (size_t i = 0; i < accesses.size(); ++i) {
      for (size_t j = 0; j <= i; ++j) {
        if ((accesses[i]->is_write || accesses[j]->is_write) &&
            conflicts_.may_conflict(*accesses[j], *accesses[i], {{}, {}, across_})) {
          return false;
        }
      }
    }
    return true;
  }

  void drop_unshared_memory() {
    std::erase_if(by_memory_, [&](const auto& entry) {
      const AccessList& accesses = entry.second;
      const bool is_lone = accesses.size() == 1 && !in_sequential_loop(*accesses[0]);
      return is_lone || (memory_scope(*accesses[0]) == Scope::Global && never_conflict(accesses));
    });
    for (const auto& [memory, accesses] : by_memory_) {
      reaches_global_memory_ =
          reaches_global_memory_ || memory_scope(*accesses[0]) == Scope::Global;
    }
  }

  [[nodiscard]] bool in_sequential_loop(const Site& access) const {
    return std::any_of(access.inames.begin(), access.inames.end(),
                       [&](Name iname) { return !kernel_.inames.at(iname).tag.is_concurrent(); });
  }

  [[nodiscard]] Surface surface_of(Name statement) const {
    const auto found = by_statement_.find(statement);
    if (found == by_statement_.end()) return {};
    AccessList accesses;
    for (const Site& access : found->second) {
      if (by_memory_.contains(memory_of(access))) accesses.push_back(&access);
    }
    return {accesses, accesses};
  }

  [[nodiscard]] bool is_waived(const Site& first, const Site& second) const {
    const auto waives = [&](const Statement& a, const Statement& b) {
      return std::any_of(a.no_sync_with.begin(), a.no_sync_with.end(), [&](const NoSync& entry) {
        return entry.statement == b.name &&
               (entry.scope == Scope::Any || entry.scope == memory_scope(first));
      });
    };
    if (first.statement == second.statement && first.expr == second.expr) {
      // No barrier helps a scatter or an atomic update: its lanes meet within one iteration too.
      const bool scatters =
          std::count(first.indices.begin(), first.indices.end(), std::nullopt) > 0;
      if (scatters || first.statement->atomicity != Atomicity::None) return true;
    }
    return waives(*first.statement, *second.statement) ||
           waives(*second.statement, *first.statement);
  }

  [[nodiscard]] std::optional<ScheduleNode> barrier_between(const NameMap<AccessList>& pending,
                                                            const AccessList& next,
                                                            const InstancePairs& pairs,
                                                            bool is_possible) const {
    for (const Site* second : is_possible ? next : AccessList{}) {
      const auto earlier = pending.find(memory_of(*second));
      if (earlier == pending.end()) continue;
      for (const Site* first : earlier->second) {
        if (!(first->is_write || second->is_write) || is_waived(*first, *second) ||
            !conflicts_.may_conflict(*first, *second, pairs)) {
          continue;
        }
        if (scope_ == Scope::Global && !kernel_.options.insert_gbarriers) refuse(*first, *second);
        return ScheduleNode{ScheduleNode::Kind::Barrier,
                            second->statement->name,
                            {},
                            scope_,
                            reaches_global_memory_ ? Scope::Any : Scope::Local};
      }
    }
    return std::nullopt;
  }

  [[noreturn]] static void refuse(const Site& first, const Site& second) {
    throw Error(ErrorKind::MissingBarrier,
                fmt::format("'{}' needs a global barrier after '{}'", second.statement->name,
                            first.statement->name),
                {second.expr->span, fmt::format("other groups also use '{}'", second.expr->name),
                 "add '... gbarrier' between them, or leave the option insert_gbarriers on"});
  }

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  const Conflicts& conflicts_;
  const SitesByStatement& by_statement_;
  Scope scope_;
  Scope across_;
  NameMap<AccessList> by_memory_;  ///< Only memory that is written and may be shared.
  bool reaches_global_memory_ = false;
};

}  // namespace

void place_barriers(const Kernel& kernel, std::vector<ScheduleNode>& nodes) {
  const auto is_on_grid = [](const Iname& iname) { return iname.tag.is_hardware(); };
  if (std::none_of(kernel.inames.begin(), kernel.inames.end(), is_on_grid)) return;
  const IterationSpaces spaces(kernel);
  const Conflicts conflicts(kernel, spaces);
  const SitesByStatement sites = shared_sites(kernel, spaces, conflicts.elements());
  const auto place = [&](Scope scope, Scope across) {
    const auto kind = scope == Scope::Global ? LoopTag::Kind::Group : LoopTag::Kind::Local;
    const auto is_on_axis = [&](const Iname& iname) { return iname.tag.kind == kind; };
    if (std::none_of(kernel.inames.begin(), kernel.inames.end(), is_on_axis)) return;
    BarrierPlacement placement(kernel, spaces, conflicts, sites, scope, across);
    if (placement.has_work()) placement.place(nodes, {});
  };
  // A wide barrier serves as a narrow one too, so those come first.
  place(Scope::Global, Scope::Global);
  if (rows_are_warps(kernel, spaces)) {
    place(Scope::Local, Scope::SubGroup);
    place(Scope::SubGroup, Scope::Local);
  } else {
    place(Scope::Local, Scope::Local);
  }
}

bool has_barrier(const ScheduleNode& node, Scope scope) {
  if (node.kind == ScheduleNode::Kind::Barrier) return scope == Scope::Any || scope == node.scope;
  return std::any_of(node.body.begin(), node.body.end(),
                     [&](const ScheduleNode& inner) { return has_barrier(inner, scope); });
}

}  // namespace polyloom
