#include <algorithm>

#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/reductions.hpp"
#include "support/text.hpp"
#include "transform/reduction_operation.hpp"

namespace polyloom {
namespace {

Kernel nest_reductions(const Kernel& kernel, const std::vector<Name>& inames, const Match& within,
                       bool inward) {
  for (const Name iname : inames) require_iname(kernel, iname);
  const NameSet moved(inames);
  bool found = false;
  const auto nest = [&](const Expr& node) {
    if (!node.is(ExprKind::Reduction) || !NameSet(node->inames).includes(moved)) return node;
    found = true;
    if (node->inames.size() == moved.size()) return node;
    if (!ReductionOperation(node).commutes()) {
      throw Error(ErrorKind::Transform, "a segmented reduction cannot be split: its order matters",
                  {node->span});
    }
    ExprNode others = *node;
    std::erase_if(others.inames, [&](Name iname) { return moved.contains(iname); });
    ExprNode chosen = *node;
    chosen.inames = inames;
    ExprNode& outer = inward ? others : chosen;
    outer.operands = {Expr(inward ? chosen : others)};
    return Expr(outer);
  };

  Kernel result = kernel;
  for (const Statement& statement : kernel.statements) {
    if (!within.matches(kernel, statement)) continue;
    auto changed = map_exprs(statement, [&](const Expr& expr) { return rewrite(expr, nest); });
    if (changed) result.statements.put(*std::move(changed));
  }
  // A rule may serve other statements too, which the change leaves with the same value.
  for (const Rule& rule : kernel.rules) {
    result.rules.put({rule.name, rule.parameters, rewrite(rule.body, nest)});
  }
  if (!found) {
    warn(kernel, "no_match", fmt::format("no reduction over {} was found", quoted_list(inames)));
  }
  return result;
}

}  // namespace

Kernel split_reduction_inward(const Kernel& kernel, const std::vector<Name>& inames,
                              const Match& within) {
  return nest_reductions(kernel, inames, within, true);
}

Kernel split_reduction_outward(const Kernel& kernel, const std::vector<Name>& inames,
                               const Match& within) {
  return nest_reductions(kernel, inames, within, false);
}

}  // namespace polyloom
