#include <algorithm>
#include <set>

#include "analysis/iteration.hpp"
#include "create/steps.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"

namespace polyloom::create {
namespace {

/// Spreads loops from writers to readers until nothing changes, revisiting only what did.
class InameSpreader {
 public:
  InameSpreader(const Kernel& kernel, Drafts& drafts, const std::vector<Uses>& uses,
                const Writers& writers, const NameMap<NameSet>& bounds)
      : kernel_(kernel), drafts_(drafts), uses_(uses), writers_(writers), bounds_(bounds) {}

  void run() {
    std::set<size_t> pending;
    for (size_t i = 0; i < drafts_.size(); ++i) {
      if (!drafts_[i].inames_are_final) pending.insert(pending.end(), i);
    }
    while (!pending.empty()) {
      std::vector<Name> rewritten;
      for (const size_t position : std::exchange(pending, {})) {
        if (!widen(position)) continue;
        pending.insert(position);
        for (const Expr& target : uses_[position].writes) rewritten.push_back(target->name);
      }
      for (const Name variable : NameSet(std::move(rewritten))) {
        const auto known = values_.find(variable);
        if (known == values_.end()) continue;
        NameSet loops = loops_of_value(variable);
        if (loops == known->second.loops) continue;
        known->second.loops = std::move(loops);
        pending.insert(known->second.readers.begin(), known->second.readers.end());
      }
    }
  }

 private:
  struct Value {
    NameSet loops;
    std::vector<size_t> readers;
  };

  /// The loops in each iteration of which the variable has another value.
  [[nodiscard]] NameSet loops_of_value(Name variable) const {
    std::optional<NameSet> shared;
    for (const size_t writer : writers_.at(variable)) {
      NameSet loops = drafts_[writer].statement.within;
      for (const Expr& target : uses_[writer].writes) {
        if (!loops.empty() && !target->operands.empty()) loops = loops - free_names(target);
      }
      shared = shared ? *shared & loops : std::move(loops);
    }
    return shared.value_or(NameSet());
  }

  void inherit(Name variable, size_t reader, NameSet& loops) {
    if (!writers_.contains(variable)) return;
    const auto [entry, is_new] = values_.try_emplace(variable);
    Value& value = entry->second;
    if (is_new) value.loops = loops_of_value(variable);
    if (value.readers.empty() || value.readers.back() != reader) value.readers.push_back(reader);
    if (!loops.includes(value.loops)) loops |= value.loops;
  }

  bool widen(size_t position) {
    Statement& statement = drafts_[position].statement;
    const NameSet& bound = uses_[position].bound;
    NameSet loops = statement.within;
    for (const Name iname : bounds_.empty() ? NameSet() : statement.within | bound) {
      const auto found = bounds_.find(iname);
      if (found == bounds_.end()) continue;
      for (const Name name : found->second) {
        if (kernel_.inames.contains(name)) loops.insert(name);
        inherit(name, position, loops);
      }
    }
    const NameSet needed_by_bounds = loops | bound;
    for (const Expr& access : uses_[position].reads) inherit(access->name, position, loops);
    if (!needed_by_bounds.includes(loops)) {
      warn(kernel_, "inferred_iname",
           fmt::format("statement '{}' is put inside {} because it reads a value computed there; "
                       "a 'for' block would say so",
                       statement.name, quoted_list((loops - needed_by_bounds).list())));
    }
    loops = loops - bound;
    if (statement.within.includes(loops)) return false;
    statement.within |= loops;
    check_loop_depth(statement.within.size(), statement.span);
    return true;
  }

  const Kernel& kernel_;
  Drafts& drafts_;
  const std::vector<Uses>& uses_;
  const Writers& writers_;
  const NameMap<NameSet>& bounds_;
  NameMap<Value> values_;
};

/// Each iname after those that are `outside` it, and otherwise in the order given. Where that
/// goes in a circle, the wish that closes the circle is passed over.
Table<Iname> outer_first(const Table<Iname>& inames, const std::vector<std::set<size_t>>& outside) {
  Table<Iname> sorted;
  std::vector<bool> is_reached(inames.size());
  std::vector<std::pair<size_t, std::set<size_t>::const_iterator>> path;
  const auto reach = [&](size_t position) {
    if (!is_reached[position]) path.emplace_back(position, outside[position].begin());
    is_reached[position] = true;
  };
  for (size_t root = 0; root < inames.size(); ++root) {
    for (reach(root); !path.empty();) {
      auto& [position, next] = path.back();
      if (next != outside[position].end()) {
        reach(*next++);
      } else {
        sorted.put(inames[position]);
        path.pop_back();
      }
    }
  }
  return sorted;
}

/// Later passes follow a domain's parents by recursion.
void check_domain_depth(const Kernel& kernel, const NameMap<NameSet>& bounds) {
  if (bounds.size() <= max_nesting) return;
  std::vector<std::set<size_t>> parents(kernel.inames.size());
  for (const auto& [iname, names] : bounds) {
    for (const Name name : names) {
      if (kernel.inames.contains(name))
        parents[kernel.inames.position(iname)].insert(kernel.inames.position(name));
    }
  }
  std::vector<size_t> depths(parents.size());
  for (const Iname& iname : outer_first(kernel.inames, parents)) {
    const size_t position = kernel.inames.position(iname.name);
    for (const size_t parent : parents[position])
      depths[position] = std::max(depths[position], depths[parent] + 1);
    check_loop_depth(depths[position], kernel.domains.at(iname.domain).span);
  }
}

}  // namespace

NameMap<NameSet> bounding_names(const Kernel& kernel) {
  NameMap<NameSet> bounds;
  for (const Domain& domain : kernel.domains) {
    for (const Constraint& constraint : domain.constraints) {
      poly::for_each_variable(constraint.value, [&](Name name) {
        const Iname* other = kernel.inames.find(name);
        if (other != nullptr ? other->domain == domain.name : !kernel.temporaries.contains(name))
          return;
        const bool is_for_all =
            other != nullptr || !constraint.value.mentions_any(NameSet(domain.inames));
        for (const Name iname : domain.inames) {
          if (is_for_all || constraint.value.mentions(iname)) bounds[iname].insert(name);
        }
      });
    }
  }
  check_domain_depth(kernel, bounds);
  return bounds;
}

void infer_inames(const Kernel& kernel, Drafts& drafts, const std::vector<Uses>& uses,
                  const Writers& writers, const NameMap<NameSet>& bounds) {
  InameSpreader(kernel, drafts, uses, writers, bounds).run();
}

void order_inames(Kernel& kernel, const std::vector<syntax::LoopBlock>& blocks,
                  const std::vector<size_t>& block_of_statement) {
  if (kernel.inames.size() < 2) return;
  const IterationSpaces spaces(kernel);
  std::vector<std::set<size_t>> outside(kernel.inames.size());
  const auto wish = [&](Name outer, Name inner) {
    if (spaces.outer_inames(outer).contains(inner)) return;
    outside[kernel.inames.position(inner)].insert(kernel.inames.position(outer));
  };
  for (const Domain& domain : kernel.domains) {
    if (domain.inames.empty()) continue;
    for (const Name parent : spaces.outer_inames(domain.inames[0])) {
      for (const Name iname : domain.inames) wish(parent, iname);
    }
  }
  for (const syntax::LoopBlock& block : blocks) {
    for (size_t i = 1; i < block.inames.size(); ++i) wish(block.inames[i - 1], block.inames[i]);
  }
  for (size_t i = 0; i < block_of_statement.size(); ++i) {
    const std::vector<Name>& opened = blocks[block_of_statement[i]].inames;
    if (opened.empty() || opened.size() == kernel.statements[i].within.size()) continue;
    for (const Name iname : kernel.statements[i].within - NameSet(opened))
      wish(opened.back(), iname);
  }
  kernel.inames = outer_first(kernel.inames, outside);
}

}  // namespace polyloom::create
