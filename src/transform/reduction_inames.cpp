#include "transform/reduction_inames.hpp"

#include <algorithm>

#include "analysis/reduction_origins.hpp"
#include "analysis/rules.hpp"
#include "ir/evaluation_order.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "polyloom/transform/reductions.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

template <class Visit>
void for_each_reduction(const Statement& statement, Visit&& visit) {
  for_each_expr(statement, [&](const Expr& expr) {
    if (!holds_reduction(expr)) return;
    for_each_node(expr, [&](const Expr& node) {
      if (node.is(ExprKind::Reduction)) visit(node);
    });
  });
}

/// `reduction` over new copies of `inames`, and of the inner reductions' inames that they bound.
Expr with_own_inames(Kernel& kernel, const Expr& reduction, NameSet inames,
                     const NameSet& enclosing, const std::string& prefix) {
  NameSet bound;
  for_each_node(reduction, [&](const Expr& node) { bound |= NameSet(node->inames); });
  const NameSet inner = bound - NameSet(reduction->inames);
  NameSet domains;
  for (const Name iname : bound) domains.insert(kernel.inames.at(iname).domain);
  // In `{[i]: j <= i < n}`, a bound of the reduction over `j` stands in the domain of `i`.
  NameSet outer_domains;
  for (const Name iname : enclosing) outer_domains.insert(kernel.inames.at(iname).domain);
  const auto is_at_hand = [&](Name name) {
    return bound.contains(name) || enclosing.contains(name) || !kernel.inames.contains(name);
  };
  Conjunction constraints;
  for (size_t known = 0; known != inames.size();) {
    known = inames.size();
    constraints.clear();
    for (const Name domain : domains | outer_domains) {
      for (const Constraint& constraint : kernel.domains.at(domain).constraints) {
        if (!constraint.value.mentions_any(inames)) continue;
        if (domains.contains(domain) ||
            std::ranges::all_of(constraint.value.variables(), is_at_hand))
          constraints.push_back(constraint);
      }
    }
    inames |= poly::variables_of(constraints) & inner;
  }

  std::vector<Name> originals = inames.list();
  std::sort(originals.begin(), originals.end(),
            [&](Name a, Name b) { return kernel.inames.position(a) < kernel.inames.position(b); });
  Domain domain;
  NameMap<Name> copies;
  NameMap<Affine> values;
  for (const Name iname : originals) {
    domain.inames.push_back(kernel.fresh_name(prefix + iname.str()));
    copies[iname] = domain.inames.back();
    values[iname] = Affine(domain.inames.back());
  }
  domain.constraints = poly::substitute(constraints, values);
  const Name key = kernel.add_domain(std::move(domain));
  for (const Name iname : originals) {
    Iname copy = kernel.inames.at(iname);
    copy.name = copies[iname];
    copy.domain = key;
    kernel.inames.put(std::move(copy));
  }
  const auto renamed = [&](std::vector<Name> names) {
    for (Name& name : names) name = inames.contains(name) ? copies[name] : name;
    return names;
  };
  for (const std::vector<Name>& priority : std::vector(kernel.loop_priorities)) {
    if (inames.intersects(NameSet(priority))) kernel.loop_priorities.push_back(renamed(priority));
  }
  return rewrite(reduction, [&](const Expr& node) {
    if (node.is(ExprKind::Variable)) return node.with_name(renamed({node->name})[0]);
    if (node->inames.empty()) return node;
    ExprNode copy = *node;
    copy.inames = renamed(copy.inames);
    return Expr(std::move(copy));
  });
}

/// The length of the longest chain of dependencies below each statement. Statements of equal depth
/// cannot need each other.
std::vector<size_t> dependency_depths(const Table<Statement>& statements) {
  std::vector<std::vector<size_t>> followers(statements.size() + 1);
  std::vector<size_t> waiting(statements.size());
  std::vector<size_t> ready;
  for (size_t i = 0; i < statements.size(); ++i) {
    for (const Name id : statements[i].depends_on) {
      followers[statements.position(id)].push_back(i);
      waiting[i] += statements.contains(id) ? 1 : 0;
    }
    if (waiting[i] == 0) ready.push_back(i);
  }
  std::vector<size_t> depths(statements.size());
  while (!ready.empty()) {
    const size_t next = ready.back();
    ready.pop_back();
    for (const size_t follower : followers[next]) {
      depths[follower] = std::max(depths[follower], depths[next] + 1);
      if (--waiting[follower] == 0) ready.push_back(follower);
    }
  }
  return depths;
}

NameMap<int> count_reductions(const Kernel& kernel) {
  NameMap<int> counts;
  for (const Statement& statement : kernel.statements) {
    for_each_reduction(statement, [&](const Expr& reduction) {
      for (const Name iname : reduction->inames) ++counts[iname];
    });
  }
  return counts;
}

class LoopSharing {
 public:
  LoopSharing(const Kernel& kernel, NameMap<bool> has_statements)
      : original_(kernel),
        result_(kernel),
        has_statements_(std::move(has_statements)),
        depths_(dependency_depths(kernel.statements)) {}

  Kernel run() && {
    for (position_ = 0; position_ < original_.statements.size(); ++position_) {
      const Statement& host = original_.statements[position_];
      const bool is_conditional = !host.predicates.empty();
      auto changed = map_exprs(host, [&](const Expr& expr) {
        return separate(
            expr, host.within,
            is_conditional && expr.same_node(host.value) &&
                std::any_of(host.predicates.begin(), host.predicates.end(), holds_reduction));
      });
      if (changed) result_.statements.put(*std::move(changed));
    }
    return std::move(result_);
  }

 private:
  struct Claim {
    NameSet enclosing;
    std::vector<Name> inames;
    size_t depth;
    friend bool operator==(const Claim&, const Claim&) = default;
  };

  bool can_share(Name iname, const Claim& claim, bool needs_another) {
    const Statement& host = original_.statements[position_];
    if (result_.inames.at(iname).tag.is_concurrent() || host.within.contains(iname)) return true;
    if (has_statements_.contains(iname)) {
      // It may read what they compute in each iteration, such as a prefetched tile.
      return needs_statement_in(original_.statements, host, iname);
    }
    const auto [first, is_new] = claims_.try_emplace(iname, claim);
    return is_new || (first->second == claim && !needs_another);
  }

  Expr separate(Expr expr, NameSet enclosing, bool needs_another) {
    if (expr.is(ExprKind::Reduction)) {
      const Claim claim{enclosing, NameSet(expr->inames).list(), depths_[position_]};
      NameSet copied;
      for (const Name iname : expr->inames) {
        if (!can_share(iname, claim, needs_another)) copied.insert(iname);
      }
      if (!copied.empty()) {
        expr = with_own_inames(result_, expr, copied, enclosing,
                               original_.statements[position_].name.str() + "_");
      }
      enclosing |= NameSet(expr->inames);
    }
    return map_operands(expr, [&](const Expr& operand) {
      Expr changed = separate(operand, enclosing, needs_another);
      needs_another = needs_another || (is_lazy(expr) && holds_reduction(operand));
      return changed;
    });
  }

  const Kernel& original_;
  Kernel result_;
  NameMap<bool> has_statements_;
  std::vector<size_t> depths_;
  NameMap<Claim> claims_;
  size_t position_ = 0;
};

}  // namespace

Kernel separate_reduction_loops(const Kernel& kernel) {
  const NameMap<int> counts = count_reductions(kernel);
  if (counts.empty()) return kernel;
  NameMap<bool> has_statements;
  for (const Statement& statement : kernel.statements) {
    for (const Name iname : statement.within) {
      if (counts.contains(iname)) has_statements[iname] = true;
    }
  }
  const auto is_shared = [](const auto& entry) { return entry.second > 1; };
  if (has_statements.empty() && std::none_of(counts.begin(), counts.end(), is_shared))
    return kernel;
  return LoopSharing(kernel, std::move(has_statements)).run();
}

Kernel make_reduction_inames_unique(const Kernel& kernel, const NameSet& inames,
                                    const Match& within) {
  const auto hides_one = [](const Rule& rule) { return holds_reduction(rule.body); };
  const Kernel expanded = std::any_of(kernel.rules.begin(), kernel.rules.end(), hides_one)
                              ? expand_rules(kernel)
                              : kernel;
  NameMap<int> uses;
  Kernel result = expanded;
  for (const Statement& statement : expanded.statements) {
    if (!within.matches(expanded, statement)) continue;
    const auto make_unique = [&](const Expr& node) {
      if (!node.is(ExprKind::Reduction) || node->integer != 0) return node;
      NameSet shared;
      for (const Name iname : node->inames) {
        if (++uses[iname] > 1 && (inames.empty() || inames.contains(iname)) &&
            !needs_statement_in(expanded.statements, statement, iname)) {
          shared.insert(iname);
        }
      }
      return shared.empty() ? node : with_own_inames(result, node, shared, statement.within, "");
    };
    auto changed =
        map_exprs(statement, [&](const Expr& expr) { return rewrite(expr, make_unique); });
    if (changed) result.statements.put(*std::move(changed));
  }
  return result.inames.size() == kernel.inames.size() ? kernel : result;
}

}  // namespace polyloom
