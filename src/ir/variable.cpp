#include "polyloom/variable.hpp"

#include <algorithm>

#include "ir/affine_expr.hpp"
#include "ir/evaluate.hpp"

namespace polyloom {
namespace {

Expr round_up(const Expr& value, int64_t multiple) {
  if (!value || multiple == 1) return value;
  const Expr step = Expr::integer(multiple);
  const Expr count = Expr::make(ExprKind::FloorDivide, {value + Expr::integer(multiple - 1), step});
  return simplify_index(step * count);
}

/// The strides, and how many elements the nested axes span together.
std::pair<std::vector<Expr>, Expr> lay_out(const std::vector<Axis>& axes) {
  std::vector<Expr> strides(axes.size());
  std::vector<size_t> nested;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].layout.kind == AxisLayout::Kind::Stride) strides[i] = axes[i].layout.stride;
    if (axes[i].layout.kind == AxisLayout::Kind::Nested) nested.push_back(i);
  }
  std::sort(nested.begin(), nested.end(), [&](size_t a, size_t b) {
    return std::pair(axes[a].layout.level, b) < std::pair(axes[b].layout.level, a);
  });
  Expr span = Expr::integer(1);
  for (const size_t i : nested) {
    strides[i] = round_up(span, axes[i].layout.pad_to);
    span = span && axes[i].extent ? strides[i] * axes[i].extent : Expr();
  }
  return {strides, span};
}

}  // namespace

std::vector<Axis> dense_axes(const std::vector<Expr>& extents, Variable::Order order) {
  std::vector<Axis> axes;
  for (size_t i = 0; i < extents.size(); ++i) {
    const size_t level = order == Variable::Order::Fortran ? i : extents.size() - 1 - i;
    axes.push_back({.extent = extents[i], .layout = {.level = static_cast<int>(level)}});
  }
  return axes;
}

std::vector<Expr> strides_of(const Variable& variable) { return lay_out(variable.axes).first; }

Expr storage_size(const Variable& variable) {
  if (variable.shape != Variable::Shape::Known) return {};
  auto [strides, size] = lay_out(variable.axes);
  for (size_t i = 0; size && i < strides.size(); ++i) {
    const Axis& axis = variable.axes[i];
    if (axis.layout.kind == AxisLayout::Kind::AutoStride) return {};
    if (axis.layout.kind != AxisLayout::Kind::Stride) continue;
    if (!axis.extent) return {};
    size = size + strides[i] * (axis.extent - Expr::integer(1));
  }
  return simplify_index(size);
}

DType storage_type(const Variable& variable) {
  for (const Axis& axis : variable.axes) {
    if (axis.layout.kind != AxisLayout::Kind::Vector) continue;
    return variable.type.with_lanes(evaluate(axis.extent).value_or(1));
  }
  return variable.type;
}

}  // namespace polyloom
