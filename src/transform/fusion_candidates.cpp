#include <algorithm>
#include <unordered_set>

#include "analysis/elements.hpp"
#include "analysis/nesting.hpp"
#include "analysis/rules.hpp"
#include "ir/diagnostics.hpp"
#include "poly/sets.hpp"
#include "polyloom/transform/fusion.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"
#include "transform/shared_loops.hpp"

namespace polyloom {
namespace {

using poly::operator&;

/// A loop that may be fused.
struct FusibleLoop {
  Name iname;
  NameSet outside = {};  ///< The loops that stay around it.
  std::vector<Access> accesses = {};
};

/// What there is to know of the loops of a kernel whose rules are expanded.
class LoopFacts {
 public:
  explicit LoopFacts(const Kernel& kernel) : kernel_(kernel), spaces_(kernel), order_(kernel) {
    for (const Statement& statement : kernel.statements) {
      for (const Name iname : loops_of(kernel, statement)) users_[iname].push_back(&statement);
    }
  }

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const NestingOrder& order() const { return order_; }
  [[nodiscard]] const std::vector<const Statement*>& users(Name iname) { return users_[iname]; }

  [[nodiscard]] FusibleLoop describe(Name iname) {
    FusibleLoop loop{iname, spaces_.outer_inames(iname)};
    NameSet peers;  // Loops around it that hold nothing else, which fusion would move inside.
    for (const Statement* user : users(iname)) {
      for (Access& access : accesses_of(kernel_, spaces_, *user)) {
        if (access.inames.contains(iname)) loop.accesses.push_back(std::move(access));
      }
      if (!user->within.contains(iname)) {
        loop.outside |= around_reduction(*user, iname);
        continue;
      }
      for (const Name outer : order_.sorted(user->within)) {
        if (outer == iname) break;
        (users(outer).size() > users(iname).size() ? loop.outside : peers).insert(outer);
      }
    }
    const auto carries = [&](Name peer) {
      return find_carried_dependence(kernel_, spaces_, loop.accesses, loop.outside, peer) !=
             nullptr;
    };
    if (std::any_of(peers.begin(), peers.end(), carries)) loop.outside |= peers;
    return loop;
  }

  [[nodiscard]] bool are_alike(const FusibleLoop& a, const FusibleLoop& b) const {
    return a.outside == b.outside &&
           kernel_.inames.at(a.iname).tag == kernel_.inames.at(b.iname).tag &&
           are_same_points(spaces_.points(a.outside | NameSet{a.iname}),
                           {{a.iname, Affine(b.iname)}},
                           spaces_.points(b.outside | NameSet{b.iname}), kernel_.assumptions);
  }

  /// Whether, in one loop, `second` could touch an element before `first` has.
  [[nodiscard]] bool may_overtake(const FusibleLoop& earlier, const Access& first,
                                  const FusibleLoop& later, const Access& second) const {
    const auto apart = [&](const Affine& value) {
      Affine result = value;
      for (const Name name : value.variables() - later.outside) {
        if (!kernel_.arguments.contains(name)) {
          result = result.substitute(name, Affine(Name(name.str() + "'")));
        }
      }
      return result;
    };
    Conjunction both = spaces_.context(first.inames);
    for (const Constraint& each : spaces_.context(second.inames)) {
      both.push_back({apart(each.value), each.is_equality});
    }
    const bool comparable = first.expr->name == second.expr->name &&
                            first.expr->kind == second.expr->kind &&
                            first.indices.size() == second.indices.size();
    for (size_t i = 0; comparable && i < first.indices.size(); ++i) {
      const auto& [ours, theirs] = std::pair(first.indices[i], second.indices[i]);
      if (ours && theirs) both.push_back(equal_to(*ours, apart(*theirs)));
    }
    const Affine lead = Affine(earlier.iname) - apart(Affine(later.iname));
    return !poly::is_empty(both & at_least(lead, 1)) ||
           (kernel_.inames.at(later.iname).tag.is_concurrent() &&
            !poly::is_empty(both & at_most(lead, -1)));
  }

 private:
  [[nodiscard]] NameSet around_reduction(const Statement& statement, Name iname) const {
    for (NameSet& nest : nests_of(kernel_, statement)) {
      if (nest.erase(iname)) return std::move(nest);
    }
    return {};
  }

  const Kernel& kernel_;
  IterationSpaces spaces_;
  NestingOrder order_;
  NameMap<std::vector<const Statement*>> users_;
};

/// The order that dependencies impose on the loops and statements directly inside some loops.
class SiblingGraph {
 public:
  struct Edge {
    Name to;
    bool needs_whole_loop = false;
  };

  /// `fused` gives the first loop of the batch for loops that have one already.
  SiblingGraph(LoopFacts& facts, const NameSet& outside, const NameMap<Name>& fused)
      : facts_(facts), outside_(outside), fused_(fused) {
    if (outside.empty()) {
      for (const Statement& statement : facts.kernel().statements) add(statement);
    } else {
      for (const Statement* statement : facts.users(*outside.begin())) add(*statement);
    }
  }

  [[nodiscard]] const std::vector<Edge>& edges_from(Name node) { return edges_[node]; }

  /// Leaves out what lies on or after a cycle.
  [[nodiscard]] std::vector<Name> in_order() {
    std::vector<Name> order;
    std::copy_if(nodes_.begin(), nodes_.end(), std::back_inserter(order),
                 [&](Name node) { return waiting_[node] == 0; });
    for (size_t i = 0; i < order.size(); ++i) {
      for (const Edge& edge : edges_[order[i]]) {
        if (--waiting_[edge.to] == 0) order.push_back(edge.to);
      }
    }
    return order;
  }

 private:
  Name enter(Name node) {
    if (const auto found = fused_.find(node); found != fused_.end()) node = found->second;
    if (waiting_.try_emplace(node, 0).second) nodes_.push_back(node);
    return node;
  }

  /// The loop being fused that holds a statement, else its outermost loop, else itself.
  Name node_of(const Statement& statement) {
    const NameSet inner = statement.within - outside_;
    for (const Name iname : inner) {
      if (fused_.contains(iname)) return enter(iname);
    }
    return enter(inner.empty() ? Name("id:" + statement.name.str())
                               : facts_.order().sorted(inner)[0]);
  }

  void link(Name from, Name to, bool needs_whole_loop) {
    if (from == to) return;
    edges_[from].push_back({to, needs_whole_loop});
    ++waiting_[to];
  }

  void add(const Statement& statement) {
    const Name own = node_of(statement);
    std::vector<Name> reductions;
    for (const Name iname : loops_of(facts_.kernel(), statement) - statement.within - outside_) {
      link(reductions.emplace_back(enter(iname)), own, true);
    }
    for (const Name id : statement.depends_on) {
      const Statement* prerequisite = facts_.kernel().statements.find(id);
      if (prerequisite == nullptr) continue;
      const Name before = node_of(*prerequisite);
      // A barrier between two loops is there to keep them apart.
      link(before, own,
           statement.kind == Statement::Kind::Barrier ||
               prerequisite->kind == Statement::Kind::Barrier);
      for (const Name reduction : reductions) link(before, reduction, true);
    }
  }

  LoopFacts& facts_;
  const NameSet& outside_;
  const NameMap<Name>& fused_;
  std::vector<Name> nodes_;
  NameMap<std::vector<Edge>> edges_;
  NameMap<size_t> waiting_;
};

/// Loops that become one.
class FusionBatch {
 public:
  [[nodiscard]] const std::vector<Name>& inames() const { return inames_; }

  /// Takes `loop`, which runs after the members, unless that would break a dependence.
  bool admit(const LoopFacts& facts, const FusibleLoop& loop) {
    const auto storage = [&](const Access& access) {
      return storage_of(*facts.kernel().find_variable(access.expr->name));
    };
    for (const Access& second : loop.accesses) {
      const auto overtakes = [&](const auto& seen) {
        return std::any_of(seen.begin(), seen.end(), [&](const auto& first) {
          return facts.may_overtake(*first.first, *first.second, loop, second);
        });
      };
      if (overtakes(writes_[storage(second)])) return false;
      if (second.is_write && overtakes(reads_[storage(second)])) return false;
    }
    inames_.push_back(loop.iname);
    for (const Access& access : loop.accesses) {
      (access.is_write ? writes_ : reads_)[storage(access)].emplace_back(&loop, &access);
    }
    return true;
  }

 private:
  using Seen = NameMap<std::vector<std::pair<const FusibleLoop*, const Access*>>>;
  std::vector<Name> inames_;
  Seen writes_;
  Seen reads_;
};

/// Gives each node the earliest batch that its predecessors leave open. A path from one of `alike`
/// through anything else closes that loop's batch, since the fused loop would have to wait for
/// itself.
std::vector<FusionBatch> batch_alike_loops(LoopFacts& facts, const std::vector<FusibleLoop>& alike,
                                           NameMap<Name>& fused) {
  NameMap<const FusibleLoop*> loops;
  for (const FusibleLoop& loop : alike) {
    loops[loop.iname] = &loop;
    fused[loop.iname] = loop.iname;
  }
  SiblingGraph graph(facts, alike[0].outside, fused);
  std::vector<FusionBatch> batches;
  NameMap<size_t> earliest;
  for (const Name node : graph.in_order()) {
    size_t level = earliest[node];
    const auto loop = loops.find(node);
    for (; loop != loops.end(); ++level) {
      if (batches.size() <= level) batches.resize(level + 1);
      if (batches[level].admit(facts, *loop->second)) break;
    }
    for (const auto& [next, needs_whole_loop] : graph.edges_from(node)) {
      const bool closes = loop != loops.end() && (needs_whole_loop || !loops.contains(next));
      earliest[next] = std::max(earliest[next], level + (closes ? 1 : 0));
    }
  }
  return batches;
}

void refuse_nested_candidates(const Kernel& kernel, const NameSet& candidates) {
  for (const Statement& statement : kernel.statements) {
    for (const NameSet& nest : nests_of(kernel, statement)) {
      std::vector<Name> nested;
      std::copy_if(nest.begin(), nest.end(), std::back_inserter(nested), [&](Name iname) {
        return std::binary_search(candidates.begin(), candidates.end(), iname);
      });
      if (nested.size() < 2) continue;
      refuse(fmt::format("{} can be nested within one another, so they cannot be fused",
                         quoted_list(nested)),
             {.span = statement.span});
    }
  }
}

}  // namespace

InameBatches get_kennedy_unweighted_fusion_candidates(const Kernel& kernel,
                                                      const NameSet& candidates,
                                                      const std::string& prefix) {
  for (const Name iname : candidates) require_iname(kernel, iname);
  const Kernel expanded = expand_rules(kernel);
  refuse_nested_candidates(expanded, candidates);
  LoopFacts facts(expanded);
  std::vector<std::vector<FusibleLoop>> classes;
  for (const Name iname : candidates) {
    FusibleLoop loop = facts.describe(iname);
    const auto found = std::find_if(classes.begin(), classes.end(), [&](const auto& alike) {
      return facts.are_alike(alike[0], loop);
    });
    (found == classes.end() ? classes.emplace_back() : *found).push_back(std::move(loop));
  }

  InameBatches result;
  int number = -1;
  const auto add_batch = [&](const std::vector<Name>& inames) {
    Name name;
    for (; name.empty() || kernel.uses_name(name); ++number) {
      name = number < 0 ? prefix : fmt::format("{}_{}", prefix, number);
    }
    result.emplace_back(name, NameSet(inames));
  };
  std::unordered_map<NameSet, NameMap<Name>, MemberHash> fused_inside;
  std::unordered_set<Name, NameHash> placed;
  for (const std::vector<FusibleLoop>& alike : classes) {
    NameMap<Name>& fused = fused_inside[alike[0].outside];
    for (const FusionBatch& batch : batch_alike_loops(facts, alike, fused)) {
      for (const Name iname : batch.inames()) fused[iname] = batch.inames()[0];
      placed.insert(batch.inames().begin(), batch.inames().end());
      if (!batch.inames().empty()) add_batch(batch.inames());
    }
  }
  for (const Name iname : candidates) {
    if (!placed.contains(iname)) add_batch({iname});
  }
  return result;
}

}  // namespace polyloom
