#include "polyloom/transform/rules.hpp"

#include "analysis/rules.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"
#include "transform/occurrences.hpp"
#include "transform/selection.hpp"

namespace polyloom {

Kernel expand_subst(const Kernel& kernel, const StackMatch& within) {
  if (within.levels.empty()) return expand_rules(kernel);
  std::vector<Name> rules;
  for (const Rule& rule : kernel.rules) rules.push_back(rule.name);
  bool has_match = false;
  Kernel result = rewrite_occurrences(
      kernel, NameSet(rules), [](const Expr&, const Occurrence&) { return Expr(); },
      [&](const Occurrence& place) {
        const bool matches = within.matches(kernel, *place.statement, place.stack);
        has_match = has_match || matches;
        return matches;
      });
  if (has_match) return result;
  warn(kernel, "no_match", "expand_subst changes nothing: 'within' matches no use of a rule");
  return kernel;
}

Kernel reduction_arg_to_subst_rule(const Kernel& kernel, const std::vector<Name>& inames,
                                   const Match& within, Name rule) {
  std::vector<Expr> arguments;
  for (const Name iname : inames) {
    arguments.push_back(Expr::variable(require_iname(kernel, iname).name));
  }
  const NameSet wanted(inames);
  Kernel result = kernel;
  const auto extract = [&](const Expr& node) {
    if (!node.is(ExprKind::Reduction) || NameSet(node->inames) != wanted) return node;
    return map_operands(node, [&](const Expr& operand) {
      const Name name = claim_name(result, rule, fmt::format("red_{}_arg", join(inames, "_")));
      result.rules.put({name, inames, operand});
      return Expr::call(name, arguments);
    });
  };
  for (const Statement& statement : kernel.statements) {
    if (!within.matches(kernel, statement)) continue;
    auto changed = map_exprs(statement, [&](const Expr& expr) { return rewrite(expr, extract); });
    if (changed) result.statements.put(std::move(*changed));
  }
  if (result.rules.size() == kernel.rules.size()) {
    refuse(fmt::format("no statement has a reduction over exactly {}", quoted_list(inames)),
           {.fix = "set those loops apart with split_reduction_outward"});
  }
  return result;
}

std::vector<Rule> find_rules_matching(const Program& program, const std::string& glob) {
  std::vector<Rule> found;
  for (const Kernel& kernel : program.kernels) {
    for (const Rule& rule : kernel.rules) {
      if (glob_matches(glob, rule.name.str())) found.push_back(rule);
    }
  }
  return found;
}

Rule find_one_rule_matching(const Program& program, const std::string& glob) {
  const std::vector<Rule> found = find_rules_matching(program, glob);
  if (found.size() != 1) refuse(fmt::format("'{}' matches {} rules, not one", glob, found.size()));
  return found[0];
}

}  // namespace polyloom
