#include "tune/cpu/operands.hpp"

#include <algorithm>

#include "ir/evaluation_order.hpp"
#include "transform/factors.hpp"

namespace polyloom::tune {
namespace {

class OperandFinder {
 public:
  OperandFinder(const Nests& nests, Name root, Name loop, NameSet apart)
      : kernel_(nests.kernel()), loop_(loop), excluded_(std::move(apart)) {
    for (const Name id : nests.loop(root).statements)
      excluded_ |= written_names(kernel_.statements.at(id));
  }

  void search(const Expr& expr) {
    if (!mentions(expr, loop_) || expr.is(ExprKind::Reduction)) return;
    if (is_separable(expr)) {
      if (any_node(expr, [](const Expr& node) { return node.is(ExprKind::Subscript); })) add(expr);
      return;
    }
    // What a condition guards may not exist.
    if (expr.is_access() || is_lazy(expr)) return;
    std::vector<Expr> rest = expr->operands;
    if (expr.is(ExprKind::Product) && may_regroup_factors(TypeScope(kernel_), expr)) {
      const auto end = std::stable_partition(rest.begin(), rest.end(),
                                             [&](const Expr& each) { return is_separable(each); });
      const Expr factors = Expr::make(ExprKind::Product, {rest.begin(), end});
      if (factors->operands.size() > 1 && mentions(factors, loop_)) {
        add(factors);
        rest.erase(rest.begin(), end);
      }
    }
    for (const Expr& operand : rest) search(operand);
  }

  std::vector<Expr> found;

 private:
  void add(const Expr& operand) {
    if (std::count(found.begin(), found.end(), operand) == 0) found.push_back(operand);
  }

  [[nodiscard]] bool is_separable(const Expr& expr) const {
    return !free_names(expr).intersects(excluded_) && !holds_reduction(expr);
  }

  const Kernel& kernel_;
  Name loop_;
  NameSet excluded_;
};

}  // namespace

std::vector<Expr> separable_operands(const Nests& nests, Name root, const Computation& terms,
                                     Name loop, const NameSet& apart) {
  if (!terms.reduction || !nests.kernel().statements.at(terms.statement).predicates.empty())
    return {};
  OperandFinder finder(nests, root, loop, apart);
  for (const Expr& operand : terms.reduction->operands) finder.search(operand);
  return std::move(finder.found);
}

Name array_in(const Expr& value, Name loop) {
  Name array = loop;
  for_each_node(value, [&](const Expr& node) {
    if (node.is(ExprKind::Subscript) && mentions(node, loop)) array = node->name;
  });
  return array;
}

bool holds_part(const Expr& whole, const Expr& part) {
  return any_node(whole, [&](const Expr& node) { return node == part; });
}

}  // namespace polyloom::tune
