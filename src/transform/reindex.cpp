#include "transform/reindex.hpp"

#include <algorithm>

#include "analysis/substitution.hpp"
#include "ir/affine_expr.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"
#include "transform/reindex_domains.hpp"
#include "transform/rewrite.hpp"

namespace polyloom {
namespace {

/// What a reindexing does to statements and to lists of inames.
class InameReplacer {
 public:
  explicit InameReplacer(const NameMap<Name>& moves) : renames_(true) {
    for (const auto& [from, to] : moves) learn({from, Affine(to)}, {to});
  }

  InameReplacer(const Kernel& kernel, const Reindexing& change) : renames_(only_renames(change)) {
    std::vector<Name> added;
    added.reserve(change.added.size());
    for (const Iname& iname : change.added) added.push_back(iname.name);
    for (size_t i = 0; i < change.replaced.size(); ++i) {
      learn(change.replaced[i], renames_ ? std::vector{added[i]} : added);
      if (!renames_) required_ |= change.replaced[i].value.variables() - NameSet(added);
    }
    for (const Name name : NameSet(required_)) {
      if (!kernel.inames.contains(name)) required_.erase(name);
    }
    if (!renames_) required_ |= replaced();
  }

  [[nodiscard]] NameSet replaced() const {
    std::vector<Name> names;
    names.reserve(values_.size());
    for (const auto& entry : values_) names.push_back(entry.first);
    return NameSet(std::move(names));
  }

  [[nodiscard]] bool touches(const std::vector<Name>& inames) const {
    // Comparing with one name is much quicker than hashing.
    return std::any_of(inames.begin(), inames.end(), [&](Name iname) {
      return values_.size() == 1 ? iname == values_.begin()->first : values_.contains(iname);
    });
  }

  [[nodiscard]] bool touches(const Kernel& kernel, const Statement& statement) const {
    if (touches(statement.within.list())) return true;
    if (!kernel.rules.empty()) return touches(loops_of(kernel, statement).list());
    const auto binds = [&](const Expr& expr) {
      return binds_inames(expr) &&
             any_node(expr, [&](const Expr& node) { return touches(node->inames); });
    };
    return binds(statement.value) ||
           std::any_of(statement.targets.begin(), statement.targets.end(), binds) ||
           std::any_of(statement.predicates.begin(), statement.predicates.end(), binds);
  }

  /// Refuses a statement that lacks a loop which the new inames need.
  void check(const Kernel& kernel, const Statement& statement) const {
    if (required_.size() < 2) return;
    const bool is_inside = touches(statement.within.list());
    const NameSet missing =
        required_ - (is_inside ? statement.within : loops_of(kernel, statement));
    if (missing.empty()) return;
    refuse(fmt::format("the loops {} change together, but statement '{}' is not inside {}",
                       quoted_list(required_.list()), statement.name, quoted_list(missing.list())),
           {.span = statement.span,
            .fix = "give that statement loops of its own with duplicate_inames"});
  }

  /// Each old iname gives way to its successors, where the first of them stood.
  [[nodiscard]] std::vector<Name> operator()(const std::vector<Name>& inames) const {
    std::vector<Name> result;
    const auto add = [&](Name iname) {
      if (std::find(result.begin(), result.end(), iname) == result.end()) result.push_back(iname);
    };
    for (const Name iname : inames) {
      const auto found = successors_.find(iname);
      if (found == successors_.end()) {
        add(iname);
      } else {
        std::for_each(found->second.begin(), found->second.end(), add);
      }
    }
    return result;
  }

  [[nodiscard]] Kernel apply(const Kernel& kernel, const Selection& selection) const {
    return rewrite_selected(
        kernel, selection,
        [&](const Expr& expr) {
          const Expr fixed =
              constants_.empty() ? expr : substitute_inames(kernel, expr, constants_);
          return rewrite(fixed, [&](const Expr& node) { return at(node); });
        },
        [&](Statement& statement) {
          statement.within = NameSet((*this)(statement.within.list()));
          for (Origin& loop : statement.origin) loop.value = loop.value.substitute(values_);
        });
  }

  void update_priorities(Kernel& kernel, bool old_stay) const {
    std::vector<std::vector<Name>> priorities;
    for (const std::vector<Name>& priority : kernel.loop_priorities) {
      if (old_stay && touches(priority)) priorities.push_back(priority);
      priorities.push_back((*this)(priority));
    }
    kernel.loop_priorities = std::move(priorities);
  }

 private:
  void learn(const Reindexing::Replaced& old, std::vector<Name> successors) {
    values_[old.iname] = old.value;
    spellings_[old.iname] = old.spelling ? old.spelling : to_expr(old.value);
    if (old.value.is_constant()) constants_[old.iname] = to_expr(old.value);
    successors_[old.iname] = std::move(successors);
  }

  [[nodiscard]] Expr at(const Expr& node) const {
    if (node.is(ExprKind::Variable)) {
      const auto found = spellings_.find(node->name);
      return found == spellings_.end() ? node : found->second;
    }
    if (!touches(node->inames)) return node;
    if (!renames_) check_binding(node);
    ExprNode changed = *node;
    changed.inames = (*this)(node->inames);
    return Expr(std::move(changed));
  }

  void check_binding(const Expr& node) const {
    const NameSet old = replaced();
    if (node.is(ExprKind::SubArray)) {
      refuse(fmt::format("{} cannot change, as it sweeps an array that a call gets",
                         quoted_list((old & NameSet(node->inames)).list())),
             {.span = node->span, .fix = "inline the call first"});
    }
    if (!NameSet(node->inames).includes(old)) {
      refuse(fmt::format("the loops {} change together, but a reduction runs over only some",
                         quoted_list(old.list())),
             {.span = node->span});
    }
  }

  bool renames_;
  NameSet required_;  ///< A statement that has one old iname must have all of these.
  NameMap<Affine> values_;
  NameMap<Expr> spellings_;
  NameMap<Expr> constants_;  ///< Of the loops with one iteration. A bare literal would be weak.
  NameMap<std::vector<Name>> successors_;
};

/// Drops the statements that use no old iname. Returns whether an unselected one uses any.
bool narrow_to_users(const Kernel& kernel, const InameReplacer& replacer, Selection& selection) {
  bool used_elsewhere = false;
  for (size_t i = 0; i < kernel.statements.size(); ++i) {
    const Statement& statement = kernel.statements[i];
    if (!selection.contains(i)) {
      used_elsewhere = used_elsewhere || replacer.touches(kernel, statement);
    } else if (replacer.touches(kernel, statement)) {
      replacer.check(kernel, statement);
    } else {
      selection.remove(i);
    }
  }
  return used_elsewhere;
}

}  // namespace

Kernel reindex(const Kernel& kernel, const Reindexing& change, Selection selection) {
  const InameReplacer replacer(kernel, change);
  const bool old_stay = narrow_to_users(kernel, replacer, selection) || change.keeps_replaced;
  // Domains come first, so that a copied rule cannot take the name of a new iname.
  const Kernel with_loops = reindex_domains(kernel, change, selection, old_stay);
  Kernel result = replacer.apply(with_loops, selection);
  replacer.update_priorities(result, old_stay);
  return result;
}

Kernel move_to_inames(const Kernel& kernel, const NameMap<Name>& moves, Selection selection) {
  const InameReplacer replacer(moves);
  const bool old_stay = narrow_to_users(kernel, replacer, selection);
  NameMap<Affine> values;
  for (const auto& [from, to] : moves) values[from] = Affine(to);
  Kernel result = replacer.apply(relink_domains(kernel, values, selection), selection);
  replacer.update_priorities(result, old_stay);
  return result;
}

}  // namespace polyloom
