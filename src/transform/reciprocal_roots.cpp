#include "analysis/types.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/arithmetic.hpp"
#include "transform/rewrite.hpp"

namespace polyloom {

Kernel use_reciprocal_roots(const Kernel& kernel, const Match& within) {
  const Kernel typed = infer_types(kernel);
  const TypeScope types(typed);
  const auto multiply = [&](const Expr& node) {
    if (!node.is(ExprKind::Divide) || !node[1].is(ExprKind::Call) ||
        node[1]->name != Name("sqrt")) {
      return node;
    }
    const DType type = types.type_of(node);
    if ((type != float32 && type != float64) || types.type_of(node[1]) != type) return node;
    return Expr::make(ExprKind::Product, {node[0], node[1].with_name("rsqrt")});
  };
  return rewrite_selected(kernel, Selection(kernel, within),
                          [&](const Expr& expr) { return rewrite(expr, multiply); });
}

}  // namespace polyloom
