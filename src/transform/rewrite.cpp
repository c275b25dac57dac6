#include "transform/rewrite.hpp"

#include <unordered_set>

#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// Writes into `result` the versions of rules that the selected statements need.
class SharedRuleRewriter {
 public:
  SharedRuleRewriter(const Kernel& kernel, const Selection& selection, const ExprChange& change,
                     Kernel& result)
      : rules_(kernel.rules), change_(change), result_(result) {
    for (size_t i = 0; i < kernel.statements.size() && !rules_.empty(); ++i) {
      if (selection.contains(i)) continue;
      for_each_expr(kernel.statements[i], [&](const Expr& expr) { keep_rules_in(expr); });
    }
    for (const Rule& rule : rules_) {
      if (!kept_.contains(rule.name)) version_of(rule);
    }
  }

  Expr operator()(const Expr& expr) {
    if (kept_.empty()) return change_(expr);
    return change_(rewrite(expr, [&](const Expr& node) {
      const Rule* rule = rule_used_by(node);
      const Name version = rule == nullptr ? node->name : version_of(*rule);
      return version == node->name ? node : node.with_name(version);
    }));
  }

 private:
  [[nodiscard]] const Rule* rule_used_by(const Expr& node) const {
    return node.is(ExprKind::Call) || node.is(ExprKind::Variable) ? rules_.find(node->name)
                                                                  : nullptr;
  }

  void keep_rules_in(const Expr& expr) {
    for_each_node(expr, [&](const Expr& node) {
      const Rule* rule = rule_used_by(node);
      if (rule != nullptr && kept_.insert(rule->name).second) keep_rules_in(rule->body);
    });
  }

  Name version_of(const Rule& rule) {
    const auto [known, is_new] = versions_.try_emplace(rule.name, rule.name);
    if (!is_new) return known->second;
    const auto stand_in = [](size_t position) { return Name(fmt::format("%{}", position)); };
    NameMap<Expr> hide;
    for (size_t i = 0; i < rule.parameters.size(); ++i) {
      hide[rule.parameters[i]] = Expr::variable(stand_in(i));
    }
    const Expr hidden = substitute(rule.body, hide);
    Rule changed{rule.name, rule.parameters, (*this)(hidden)};
    if (changed.body.same_node(hidden)) return rule.name;

    NameMap<Expr> show;
    for (size_t i = 0; i < rule.parameters.size(); ++i) {
      Name& parameter = changed.parameters[i];
      while (mentions(changed.body, parameter) ||
             (parameter != rule.parameters[i] && hide.contains(parameter))) {
        parameter = parameter.str() + "_";
      }
      hide.try_emplace(parameter);
      show[stand_in(i)] = Expr::variable(parameter);
    }
    changed.body = substitute(changed.body, show);
    if (kept_.contains(rule.name)) changed.name = result_.fresh_name(rule.name.str());
    result_.rules.put(changed);
    return versions_[rule.name] = changed.name;
  }

  const Table<Rule>& rules_;
  const ExprChange& change_;
  Kernel& result_;
  std::unordered_set<Name, NameHash> kept_;  ///< What unselected statements use.
  NameMap<Name> versions_;
};

std::optional<Variable> with_changed_layout(const Variable& variable, const ExprChange& change) {
  std::optional<Variable> result;
  const auto update = [&](auto&& slot) {
    const Expr& old = slot(variable);
    Expr changed = old ? change(old) : old;
    if (changed.same_node(old)) return;
    if (!result) result = variable;
    slot(*result) = std::move(changed);
  };
  update([](auto& each) -> auto& { return each.offset; });
  for (size_t i = 0; i < variable.axes.size(); ++i) {
    update([i](auto& each) -> auto& { return each.axes[i].extent; });
    update([i](auto& each) -> auto& { return each.axes[i].base; });
    update([i](auto& each) -> auto& { return each.axes[i].layout.stride; });
  }
  return result;
}

}  // namespace

Kernel rewrite_selected(const Kernel& kernel, const Selection& selection, const ExprChange& change,
                        const std::function<void(Statement&)>& edit) {
  Kernel result = kernel;
  SharedRuleRewriter rewriter(kernel, selection, change, result);
  const ExprChange change_with_rules = std::ref(rewriter);
  for (size_t i = 0; i < kernel.statements.size(); ++i) {
    if (!selection.contains(i)) continue;
    std::optional<Statement> changed = map_exprs(kernel.statements[i], change_with_rules);
    if (edit) edit(changed ? *changed : changed.emplace(kernel.statements[i]));
    if (changed) result.statements.put(std::move(*changed));
  }
  return result;
}

Kernel rewrite_layouts(Kernel kernel, const ExprChange& change) {
  for (const Table<Variable>& variables : {kernel.arguments, kernel.temporaries}) {
    for (const Variable& variable : variables) {
      if (auto changed = with_changed_layout(variable, change)) {
        kernel.put_variable(std::move(*changed));
      }
    }
  }
  return kernel;
}

}  // namespace polyloom
