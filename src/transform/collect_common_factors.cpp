#include <algorithm>

#include "analysis/iteration.hpp"
#include "analysis/rules.hpp"
#include "analysis/sizes.hpp"
#include "analysis/substitution.hpp"
#include "analysis/types.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/arithmetic.hpp"
#include "support/text.hpp"
#include "transform/dependencies.hpp"
#include "transform/enclosing_loops.hpp"
#include "transform/rewrite.hpp"

namespace polyloom {
namespace {

/// How many of its first operands `term` is linear in.
size_t linear_operands(const Expr& term) {
  if (term.is(ExprKind::Product)) return term->operands.size();
  return term.is(ExprKind::Negate) || term.is(ExprKind::Divide) ? 1 : 0;
}

void collect_factors(const Expr& term, std::vector<Expr>& factors) {
  if (linear_operands(term) == 0) factors.push_back(term);
  for (size_t i = 0; i < linear_operands(term); ++i) collect_factors(term[i], factors);
}

/// The number 1, of the type that `factor` has or will have.
Expr one_like(const Kernel& kernel, const Expr& factor) {
  const DType type = TypeScope(kernel).type_of(factor);
  if (!type.is_known()) return Expr::make(ExprKind::Power, {factor, Expr::integer(0)});
  if (!is_weak(kernel, factor)) return cast_to(type, Expr::integer(1));
  return type.is_integer() ? Expr::integer(1) : Expr::real(1);
}

/// Whether operand `at` of `product` may give a wider type to what it is multiplied with.
bool may_widen(const Kernel& kernel, const Expr& product, size_t at) {
  const auto first = product->operands.begin();
  const Expr& factor = product[at];
  const Expr partner =
      at < 2 ? product[1 - at] : product.with_operands({first, first + static_cast<ptrdiff_t>(at)});
  if (factor.is_access() && partner.is_access() && factor->name == partner->name) return false;
  return !has_type(kernel, partner, TypeScope(kernel).type_of(factor * partner));
}

/// Null if `factor` is none of the factors of `term`. The others still compute in the same type.
Expr without_factor(const Kernel& kernel, const Expr& term, const Expr& factor) {
  if (term == factor) return one_like(kernel, factor);
  for (size_t i = 0; i < linear_operands(term); ++i) {
    Expr rest = without_factor(kernel, term[i], factor);
    if (!rest) continue;
    std::vector<Expr> operands = term->operands;
    operands[i] = std::move(rest);
    if (!term.is(ExprKind::Product)) return term.with_operands(std::move(operands));
    if (operands[i] == Expr::integer(1) || (term[i] == factor && !may_widen(kernel, term, i)))
      operands.erase(operands.begin() + static_cast<ptrdiff_t>(i));
    return operands.size() == 1 ? operands[0] : term.with_operands(std::move(operands));
  }
  return {};
}

bool stores_zero(const Statement& statement) {
  const Expr& value = statement.value;
  return value.is_integer(0) || (value.is(ExprKind::Real) && value->real == 0);
}

/// How a temporary is used, and which factors may leave its increments.
class Accumulator {
 public:
  Accumulator(const Kernel& kernel, const Variable& variable, std::vector<size_t> axes)
      : kernel_(kernel), variable_(variable), axes_(std::move(axes)), spaces_(kernel) {
    std::vector<Name> written;
    for (const Statement& statement : kernel.statements) {
      const NameSet targets = written_names(statement);
      written.insert(written.end(), targets.begin(), targets.end());
      learn(statement, targets.contains(variable.name));
    }
    written_ = NameSet(std::move(written));
    find_fresh_loops();
  }

  [[nodiscard]] std::vector<Statement>& increments() { return increments_; }

  [[nodiscard]] bool is_always_incremented() const {
    return std::ranges::any_of(increments_, [&](const Statement& each) {
      const NameSet outer = each.within & (fresh_loops_ | free_names(each.targets[0]));
      return each.predicates.empty() && never_empty(spaces_, outer, each.within - outer);
    });
  }

  /// Takes `factor` out of all increments if it may move, and says whether it did.
  bool extract(const Expr& factor) {
    if (!is_invariant(factor)) return false;
    std::vector<Statement> changed = increments_;
    for (Statement& increment : changed) {
      const Expr own = at(factor, increment.targets[0]);
      std::vector<Expr> terms = increment.value->operands;
      for (Expr& term : terms) {
        if (term != increment.targets[0]) term = without_factor(kernel_, term, own);
        if (!term) return false;
      }
      increment.value = increment.value.with_operands(std::move(terms));
    }
    increments_ = std::move(changed);
    return true;
  }

  /// A factor of the first increment, as it is for the element `access`.
  [[nodiscard]] Expr at(const Expr& factor, const Expr& access) const {
    NameMap<Expr> indices;
    for (const size_t axis : axes_) {
      const Expr& index = increments_[0].targets[0][axis];
      if (index.is(ExprKind::Variable)) indices[index->name] = access[axis];
    }
    return substitute(factor, indices);
  }

 private:
  void learn(const Statement& statement, bool writes) {
    const Name name = variable_.name;
    size_t uses = statement.code_reads.contains(name) ? 1 : 0;
    bool is_plain = uses == 0;
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expand_rules(expr, kernel_.rules), [&](const Expr& node) {
        if (node.is(ExprKind::SubArray) && mentions(node, name)) is_plain = false;
        if (!node.is_access() || node->name != name) return;
        is_plain = is_plain && !node.is(ExprKind::Linear) &&
                   node->operands.size() == variable_.axes.size();
        accesses_.push_back(node);
        ++uses;
      });
    });
    if (uses == 0) return;
    users_.push_back(&statement);
    const bool assigns = statement.targets.size() == 1 && statement.targets[0].is_access();
    if (is_plain && (!writes || (assigns && uses == 1 && stores_zero(statement)))) return;
    if (!is_plain || !assigns || uses != 2 || !statement.value.is(ExprKind::Sum) ||
        std::count(statement.value->operands.begin(), statement.value->operands.end(),
                   statement.targets[0]) != 1) {
      refuse(fmt::format("statement '{}' does not just zero, increment or read '{}'",
                         statement.name, name),
             {.span = statement.span});
    }
    const DType& type = variable_.type;
    if (type.is_bool() ||
        (type.is_integer() && !TypeScope(kernel_).type_of(statement.value).is_integer())) {
      refuse(fmt::format("statement '{}' may convert its sum to {} at each step", statement.name,
                         to_string(type)),
             {.span = statement.span,
              .fix = fmt::format("make '{}' real, or give its terms integer types first", name)});
    }
    increments_.push_back(statement);
  }

  /// Whether `reset` zeroes whatever is accessed in the same iteration of `loops`.
  [[nodiscard]] bool covers_accesses(const Statement& reset, const NameSet& loops) const {
    const Expr& target = reset.targets[0];
    NameSet sweeping = reset.within - loops;
    for (size_t axis = 0; axis < target->operands.size(); ++axis) {
      const Expr& index = target[axis];
      const auto range = index.is(ExprKind::Variable) && sweeping.erase(index->name)
                             ? spaces_.range(index->name)
                             : std::nullopt;
      if (range && range->count == to_affine(variable_.axes[axis].extent)) continue;
      const auto is_same = [&](const Expr& access) { return access[axis] == index; };
      if (!loops.includes(free_names(index)) ||
          !std::all_of(accesses_.begin(), accesses_.end(), is_same)) {
        return false;
      }
    }
    return sweeping.empty();
  }

  void find_fresh_loops() {
    NameSet loops = users_.empty() ? NameSet() : users_[0]->within;
    for (const Statement* user : users_) loops = loops & user->within;
    for (const Statement* reset : users_) {
      if (!stores_zero(*reset) || !written_names(*reset).contains(variable_.name) ||
          !reset->predicates.empty() || !covers_accesses(*reset, loops)) {
        continue;
      }
      const NameSet later = all_dependents(kernel_, {reset->name});
      const auto follows = [&](const Statement* user) {
        return user == reset || later.contains(user->name);
      };
      if (std::all_of(users_.begin(), users_.end(), follows)) fresh_loops_ = loops;
    }
  }

  /// Whether `factor` has one value for all that is added to an element until it is read.
  [[nodiscard]] bool is_invariant(const Expr& factor) const {
    if (factor.is_integer(1)) return false;
    NameSet may_vary = fresh_loops_;
    for (const size_t axis : axes_) {
      const Expr& index = increments_[0].targets[0][axis];
      if (index.is(ExprKind::Variable)) may_vary.insert(index->name);
    }
    const Expr expanded = expand_rules(factor, kernel_.rules);
    // A name that a rule hides cannot be replaced by the index of a reader.
    const NameSet hidden = free_names(expanded) - free_names(factor);
    return !any_node(expanded, [&](const Expr& node) {
      if (!node.is_access()) return node.is(ExprKind::Reduction);
      if (!kernel_.inames.contains(node->name)) return written_.contains(node->name);
      return !(hidden.contains(node->name) ? fresh_loops_ : may_vary).contains(node->name);
    });
  }

  const Kernel& kernel_;
  const Variable& variable_;
  std::vector<size_t> axes_;
  IterationSpaces spaces_;
  std::vector<const Statement*> users_;
  std::vector<Expr> accesses_;
  std::vector<Statement> increments_;
  NameSet written_;
  NameSet fresh_loops_;  ///< In each iteration of these, the temporary starts from zero.
};

}  // namespace

Kernel collect_common_factors_on_increment(const Kernel& kernel, Name temporary,
                                           const std::vector<size_t>& vary_by_axes) {
  const Variable& variable = require_variable(kernel, temporary);
  if (!variable.is_temporary() || !variable.initializer.empty()) {
    refuse(fmt::format("'{}' must be a temporary that starts from zero", temporary),
           {.fix = "accumulate into one, as buffer_array does"});
  }
  for (const size_t axis : vary_by_axes) {
    if (axis >= variable.axes.size()) refuse(fmt::format("'{}' has no axis {}", temporary, axis));
  }
  if (!variable.base_storage.empty() || size_names(kernel).contains(temporary)) {
    refuse(
        fmt::format("'{}' must keep its value: it bounds a loop or shares its storage", temporary),
        {.fix = "accumulate into another temporary, and copy that"});
  }
  const Kernel typed = infer_types(kernel);
  Accumulator accumulator(typed, typed.temporaries.at(temporary), vary_by_axes);
  if (accumulator.increments().empty()) refuse(fmt::format("nothing increments '{}'", temporary));
  const Statement first = accumulator.increments()[0];
  std::vector<Expr> factors;
  collect_factors(first.value[first.value[0] == first.targets[0] ? 1 : 0], factors);
  std::vector<Expr> moved;
  std::copy_if(factors.begin(), factors.end(), std::back_inserter(moved),
               [&](const Expr& factor) { return accumulator.extract(factor); });
  if (moved.empty()) {
    refuse(fmt::format("the increments of '{}' share no factor that can move", temporary),
           {.span = first.span});
  }

  // Where no increment runs, a factor may be infinite or out of bounds.
  const bool is_guarded = !accumulator.is_always_incremented();
  const Selection readers(
      kernel, [&](const Statement& each) { return !written_names(each).contains(temporary); });
  Kernel result = rewrite_selected(kernel, readers, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      if (!node.is_access() || node->name != temporary) return node;
      // One at a time, since the factors' own type may not hold their product.
      Expr product = node;
      for (const Expr& factor : moved)
        product = Expr::make(ExprKind::Product, {accumulator.at(factor, node), product});
      if (variable.type.is_known() && !has_type(typed, product, variable.type))
        product = Expr::cast(variable.type, product);
      if (!is_guarded) return product;
      const Expr is_zero = Expr::make(ExprKind::Equal, {node, Expr::integer(0)});
      return Expr::make(ExprKind::Conditional, {is_zero, node, product});
    });
  });
  for (Statement& increment : accumulator.increments()) result.statements.put(std::move(increment));
  return result;
}

}  // namespace polyloom
