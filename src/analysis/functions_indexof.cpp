#include "analysis/functions.hpp"
#include "analysis/substitution.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

Expr offset_of_element(const Expr& call, const Kernel& kernel) {
  if (call->operands.size() != 1 || !call[0].is(ExprKind::Subscript)) {
    throw Error(ErrorKind::Type, fmt::format("'{}' takes one array element", call->name),
                {.span = call->span, .fix = fmt::format("write {}(a[i, j])", call->name)});
  }
  const Expr& element = call[0];
  const Variable& array = require_variable(kernel, element->name);
  const auto refuse = [&](const std::string& reason) {
    return Error(
        ErrorKind::Type,
        fmt::format("'{}' cannot locate an element of '{}': {}", call->name, array.name, reason),
        {.span = call->span});
  };
  if (array.axes.empty() && element->operands.size() == 1) return element[0];
  if (array.axes.size() != element->operands.size()) {
    throw refuse(fmt::format("it has {} axes", array.axes.size()));
  }

  const std::vector<Expr> strides = strides_of(array);
  Expr offset = Expr::integer(0);
  Expr lane = Expr::integer(0);
  for (size_t i = 0; i < strides.size(); ++i) {
    const Axis& axis = array.axes[i];
    const Expr position = widened_index(kernel, element[i]);
    const Expr index = axis.base ? position - axis.base : position;
    if (axis.layout.kind == AxisLayout::Kind::Vector) {
      lane = index;
    } else if (strides[i]) {
      offset = offset + strides[i] * index;
    } else {
      throw refuse(fmt::format("the stride of axis {} is not known", i));
    }
  }
  if (call->name == Name("indexof")) return offset;
  return Expr::integer(storage_type(array).size() / array.type.size()) * offset + lane;
}

template <class Chooses>
Expr expand_chosen(const Expr& expr, const Kernel& kernel, const Chooses& is_chosen) {
  if (!expr.holds(ExprKind::Call)) return expr;
  return rewrite(expr, [&](const Expr& node) {
    const Builtin* builtin = node.is(ExprKind::Call) ? find_builtin(node->name) : nullptr;
    if (builtin == nullptr || builtin->family != Builtin::Family::Index || !is_chosen(node))
      return node;
    return Expr::cast(kernel.index_type, offset_of_element(node, kernel));
  });
}

}  // namespace

Expr expand_indexof(const Expr& expr, const Kernel& kernel) {
  return expand_chosen(expr, kernel, [](const Expr& /*call*/) { return true; });
}

Expr expand_indexof(const Expr& expr, const Kernel& kernel, const NameSet& arrays) {
  return expand_chosen(expr, kernel, [&](const Expr& call) {
    return call->operands.size() == 1 && arrays.contains(call[0]->name);
  });
}

}  // namespace polyloom
