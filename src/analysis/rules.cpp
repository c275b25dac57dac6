#include "analysis/rules.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "polyloom/parse.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// Arguments are shared, not copied, but later passes walk the result as a tree. So this measures
/// the tree as it goes, and refuses one that they could not finish.
class RuleExpander {
 public:
  explicit RuleExpander(const Table<Rule>& rules) : rules_(rules) {}

  Expr operator()(const Expr& expr) { return expr ? expand(expr, {}, 0) : expr; }

 private:
  struct Binding {
    Name parameter;
    Expr value;
    int64_t size;
    int height;
  };
  using Bindings = std::vector<Binding>;

  void grow(const Expr& where, int64_t nodes, int depth) {
    constexpr int deepest = 4 * max_nesting;
    size_ += nodes;
    depth_reached_ = std::max(depth_reached_, depth);
    if (size_ <= max_expression_nodes && depth <= deepest) return;
    throw Error(ErrorKind::Limit,
                depth > deepest
                    ? fmt::format("the rules expand to more than {} levels", deepest)
                    : fmt::format("the rules expand to more than {} operands and operators",
                                  max_expression_nodes),
                {.span = where->span, .fix = "store some of their values in temporaries"});
  }

  Expr expand(const Expr& expr, const Bindings& bindings, int depth) {
    grow(expr, 1, depth);
    const auto bound = std::find_if(bindings.begin(), bindings.end(), [&](const Binding& each) {
      return each.parameter == expr->name;
    });
    const bool is_bound = bound != bindings.end() && expr.is_access();
    if (is_bound && expr.is(ExprKind::Variable)) {
      grow(expr, bound->size, depth + bound->height);
      return bound->value;
    }
    if (expr.is(ExprKind::Variable) || expr.is(ExprKind::Call)) {
      if (const Rule* rule = rules_.find(expr->name))
        return invoke(*rule, expr, bindings, depth + 1);
    }
    Expr result = map_operands(
        expr, [&](const Expr& operand) { return expand(operand, bindings, depth + 1); });
    return is_bound ? result.with_name(array_passed(*bound, expr)) : result;
  }

  static Name array_passed(const Binding& binding, const Expr& use) {
    if (binding.value.is(ExprKind::Variable)) return binding.value->name;
    throw Error(
        ErrorKind::General,
        fmt::format("'{}' is subscripted, so it must be given an array's name", binding.parameter),
        {.span = use->span});
  }

  void check_use(const Rule& rule, const Expr& use) const {
    if (std::find(active_.begin(), active_.end(), rule.name) != active_.end()) {
      throw Error(ErrorKind::General, fmt::format("the rule '{}' uses itself", rule.name),
                  {.span = use->span, .fix = "write the recurrence as a statement in a loop"});
    }
    if (use->operands.size() != rule.parameters.size()) {
      throw Error(ErrorKind::General,
                  fmt::format("the rule '{}' takes {} arguments, not {}", rule.name,
                              rule.parameters.size(), use->operands.size()),
                  {.span = use->span,
                   .fix = fmt::format("write {}({})", rule.name, join(rule.parameters, ", "))});
    }
  }

  Expr invoke(const Rule& rule, const Expr& use, const Bindings& outer, int depth) {
    check_use(rule, use);
    Bindings bindings;
    bindings.reserve(rule.parameters.size());
    for (size_t i = 0; i < rule.parameters.size(); ++i) {
      const int64_t size_before = size_;
      const int reached_before = std::exchange(depth_reached_, depth);
      Expr value = expand(use[i], outer, depth);
      bindings.push_back(
          {rule.parameters[i], std::move(value), size_ - size_before - 1, depth_reached_ - depth});
      depth_reached_ = reached_before;
    }
    active_.push_back(rule.name);
    Expr body = expand(rule.body, bindings, depth);
    active_.pop_back();
    return body;
  }

  const Table<Rule>& rules_;
  std::vector<Name> active_;
  int64_t size_ = 0;
  int depth_reached_ = 0;
};

}  // namespace

Expr expand_rules(const Expr& expr, const Table<Rule>& rules) {
  return rules.empty() ? expr : RuleExpander(rules)(expr);
}

Kernel expand_rules(Kernel kernel) {
  if (kernel.rules.empty()) return kernel;
  const Table<Rule> rules = std::exchange(kernel.rules, {});
  RuleExpander expander(rules);
  const Table<Statement> before = kernel.statements;
  for (const Statement& statement : before) {
    if (auto expanded = map_exprs(statement, std::ref(expander)))
      kernel.statements.put(std::move(*expanded));
  }
  return kernel;
}

}  // namespace polyloom
