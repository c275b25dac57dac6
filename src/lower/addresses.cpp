#include "lower/addresses.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/functions.hpp"
#include "analysis/substitution.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "lower/arguments.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace polyloom {

namespace {

bool is_declared_in_source(const Variable& variable) {
  return variable.is_temporary() &&
         (!variable.initializer.empty() || variable.space == AddressSpace::Private ||
          variable.space == AddressSpace::Local);
}

}  // namespace

bool Addresses::is_scalar(const Variable& variable) const {
  return variable.role == Variable::Role::Value ||
         (is_declared_in_source(variable) && is_held_by_value(variable) &&
          !plan_.copies.contains(variable.name));
}

const Addresses::Layout& Addresses::layout_of(Name name) const {
  Layout& layout = layouts_.at(name.hash());
  if (layout.start.variable != nullptr && layout.start.variable->name == name) return layout;
  const Variable& variable = *kernel_.find_variable(name);
  layout = {{&variable, name, storage_type(variable)}, strides_of(variable), Expr::integer(1), {}};
  if (variable.offset && !variable.is_pointer_table()) layout.shifts.push_back(variable.offset);

  const auto copies = plan_.copies.find(name);
  if (copies != plan_.copies.end()) {
    layout.start.array = copies->second.array;
    layout.unit = copies->second.scale;
    for (Expr& stride : layout.strides) stride = stride ? stride * layout.unit : stride;
    for (Expr& shift : layout.shifts) shift = shift * layout.unit;
    layout.shifts.push_back(copies->second.shift);
  }
  layout.start.is_scalar = is_scalar(variable);
  layout.start.is_wide =
      !layout.start.is_scalar &&
      needs_wide_offsets(variable, !is_declared_in_source(variable) || layout.start.array != name);
  return layout;
}

bool Addresses::needs_wide_offsets(const Variable& variable, bool is_global) const {
  if (indices_.loop_type() == int64) return true;
  const bool is_table = variable.is_pointer_table();
  if (!is_global || (promises_.small_arrays && !variable.is_temporary() && !is_table)) return false;
  if (variable.offset || variable.auto_offset || plan_.copies.contains(variable.name)) return true;
  const Expr size = storage_size(variable);
  const auto constant = evaluate(size);
  // An index that is in bounds fits wherever the size does.
  return constant ? *constant > INT32_MAX : !size.is(ExprKind::Variable);
}

Expr Addresses::exact(const Expr& arithmetic, bool wide) const {
  return indices_.exact(arithmetic, wide,
                        [&](const Expr& temporary) { return flatten(temporary); });
}

Expr Addresses::index_value(const Expr& index, bool wide) const {
  if (indices_.is_arithmetic(index)) return exact(indices_.resolve(index), wide);
  const Expr value = flatten(index);
  const DType type = indices_.types().type_of(value);
  // Annotating the access reports an index of any other type.
  if (!type.is_integer()) return value;
  return cast_of_index(wide || type.bits == 64 || type == uint32 ? int64 : int32, value);
}

void Addresses::advance(Address& address, const Expr& stride, const Expr& index) const {
  auto affine = indices_.affine_of(index);
  if (!affine) {
    const Expr term = index_value(stride, address.is_wide) * index_value(index, address.is_wide);
    address.computed = address.computed ? address.computed + term : term;
    address.computed_factor = std::gcd(address.computed_factor, evaluate(stride).value_or(1));
  } else if (const auto constant = evaluate(stride)) {
    address.fixed.add(*affine, *constant);
  } else if (*affine != 0) {
    address.scaled.emplace_back(stride, *std::move(affine));
  }
}

Name Addresses::part_at(const Address& address, const Expr& index, const Axis& axis) const {
  const auto value = indices_.affine_of(index);
  if (!value || !value->is_constant()) {
    throw Error(
        ErrorKind::StaticValue,
        fmt::format("'{}' needs a constant index on its separate axis", address.variable->name),
        {address.span, "", "tag the loops in that index as 'unr'"});
  }
  // Bounds were checked, so an index outside is in a branch that is never taken.
  const int64_t last = evaluate(axis.extent).value_or(1) - 1;
  return separate_part(address.array, std::max<int64_t>(std::min(value->constant(), last), 0));
}

bool Addresses::has_stride(const Expr& access, size_t axis) const {
  const std::vector<Axis>& axes = kernel_.find_variable(access->name)->axes;
  return access.is(ExprKind::Linear) || axis >= axes.size() ||
         (axes[axis].layout.kind != AxisLayout::Kind::Separate &&
          axes[axis].layout.kind != AxisLayout::Kind::Pointer);
}

Address Addresses::locate(const Expr& access) const {
  const Layout layout = layout_of(access->name);  // An index may ask for another.
  Address address = layout.start;
  address.span = access->span;
  const std::vector<Axis>& axes = address.variable->axes;
  const size_t given = access->operands.size();
  const bool is_shapeless = axes.empty() && address.variable->shape != Variable::Shape::Known;
  if (access.is(ExprKind::Linear) && address.variable->is_pointer_table()) {
    throw Error(
        ErrorKind::Unsupported,
        fmt::format("'{}' has an axis of pointers, so it takes no flat index", access->name),
        {access->span});
  }
  if (access.is(ExprKind::Linear) || (is_shapeless && given == 1)) {
    advance(address, layout.unit, access[0]);
  } else if (given != axes.size()) {
    throw Error(ErrorKind::Type,
                is_shapeless
                    ? fmt::format("'{}' has {} indices, but no known shape", access->name, given)
                    : fmt::format("'{}' has {} axes, not {}", access->name, axes.size(), given),
                {access->span, "", is_shapeless ? "declare its shape or strides" : ""});
  }
  for (size_t i = 0; i < axes.size() && !access.is(ExprKind::Linear); ++i) {
    const Expr index = axes[i].base ? widened_index(kernel_, access[i]) - axes[i].base : access[i];
    if (axes[i].layout.kind == AxisLayout::Kind::Vector) {
      address.lane = index;
    } else if (axes[i].layout.kind == AxisLayout::Kind::Separate) {
      address.array = part_at(address, index, axes[i]);
    } else if (axes[i].layout.kind == AxisLayout::Kind::Pointer) {
      address.entry = index_value(index, indices_.loop_type() == int64);
    } else if (layout.strides[i]) {
      advance(address, layout.strides[i], index);
    } else {
      throw Error(ErrorKind::StaticValue,
                  fmt::format("the stride of axis {} of '{}' is not known", i, access->name),
                  {access->span, "", "declare its shape or strides"});
    }
  }
  for (const Expr& shift : layout.shifts) advance(address, Expr::integer(1), shift);
  if (address.variable->auto_offset && !address.variable->is_temporary()) {
    advance(address, Expr::integer(1), offset_of_part(address.array));
  }
  return address;
}

Expr Addresses::offset_of(const Address& address) const {
  // Apart from the rest, since a table's alignment is that of an entry with its offset.
  const bool is_shifted = address.entry && address.variable->offset;
  Expr offset = is_shifted ? index_value(address.variable->offset, true) : Expr::integer(0);
  for (const auto& [stride, index] : address.scaled) {
    offset = offset + index_value(stride, address.is_wide) * exact(to_expr(index), address.is_wide);
  }
  if (address.computed) offset = offset + address.computed;
  const Expr fixed = exact(to_expr(address.fixed), address.is_wide);
  if (fixed.is(ExprKind::Sum) && !offset.is_integer(0)) {
    for (const Expr& term : fixed->operands) offset = offset + term;
  } else {
    offset = offset + fixed;
  }
  return offset;
}

/// Most offsets differ from an earlier one by a constant at most, and share its annotated terms.
/// Null where that is not simple.
Expr Addresses::remembered_offset_of(const Address& address) const {
  const int64_t constant = address.fixed.constant();
  const auto is_plain = [&](const std::pair<Expr, Affine>& term) {
    return !term.second.has_floor() && !any_node(term.first, [&](const Expr& node) {
      return node.is_access() && !kernel_.arguments.contains(node->name);
    });
  };
  const auto adds = [](const Affine::Term& term) { return term.coefficient > 0; };
  const auto is_stored = [&](const Affine::Term& term) {
    return kernel_.temporaries.contains(term.variable);
  };
  const auto& terms = address.fixed.terms();
  if (address.computed || address.entry || address.fixed.has_floor() ||
      std::abs(constant) > INT32_MAX ||
      terms.size() + address.scaled.size() < (constant != 0 ? 1U : 2U) ||
      (constant > 0 && !terms.empty() && std::ranges::none_of(terms, adds))) {
    return {};
  }
  uint64_t hash = 0;
  for (const Affine::Term& term : terms) hash += term.variable.hash() * term.coefficient;
  for (const auto& [stride, index] : address.scaled) hash += stride.hash() ^ index.hash();
  Remembered& known = offsets_.at(hash_combine(hash, address.is_wide ? 1 : 0));
  if (!known.annotated || known.fixed.terms() != terms || known.scaled != address.scaled ||
      known.is_wide != address.is_wide) {
    const auto reads_data = [&](const auto& term) {
      return std::ranges::any_of(term.second.terms(), is_stored);
    };
    if (std::ranges::any_of(terms, is_stored) || !std::ranges::all_of(address.scaled, is_plain) ||
        std::ranges::any_of(address.scaled, reads_data)) {
      return {};
    }
    Address start = address;
    start.fixed -= constant;
    const Expr annotated = indices_.types().annotate_offset(offset_of(start));
    known = {std::move(start.fixed), std::move(start.scaled), address.is_wide, annotated};
  }
  const DType& type = known.annotated->type;
  ExprNode sum{.kind = ExprKind::Sum, .type = type, .integer = annotated_offset};
  if (known.annotated.is(ExprKind::Sum)) {
    sum.operands.reserve(known.annotated->operands.size() + 1);
    sum.operands = known.annotated->operands;
  } else {
    sum.operands.push_back(known.annotated);
  }
  if (constant != 0) sum.operands.push_back(Expr::integer(constant, type));
  return sum.operands.size() > 1 ? Expr(std::move(sum)) : Expr();
}

Expr Addresses::stored_at(const Address& address, const DType& type) const {
  ExprNode node{
      .kind = ExprKind::Variable, .name = address.array, .type = type, .span = address.span};
  if (address.is_scalar) return Expr(std::move(node));
  node.kind = ExprKind::Linear;
  const Expr remembered = remembered_offset_of(address);
  node.operands.push_back(remembered ? remembered : offset_of(address));
  if (address.entry) node.operands.push_back(address.entry);
  return Expr(std::move(node));
}

Expr Addresses::element(const Expr& access, const Variable& variable) const {
  if (variable.role == Variable::Role::Image) {
    return map_operands(access, [&](const Expr& index) { return flatten(index); });
  }
  if (access.is(ExprKind::Variable) && variable.axes.empty() && is_scalar(variable)) return access;
  const Address address = locate(access);
  const Expr whole = stored_at(address, address.stored);
  if (!address.lane || !address.stored.is_vector()) return whole;
  return Expr::make(ExprKind::Lane, {whole, index_value(address.lane, false)});
}

Expr Addresses::flatten(const Expr& expr) const {
  if (expr.is_access()) {
    if (const Variable* variable = kernel_.find_variable(expr->name))
      return element(expr, *variable);
    if (expr.is(ExprKind::Variable) && kernel_.inames.contains(expr->name)) {
      return rewrite(indices_.value_of(expr), [&](const Expr& node) {
        const bool is_stored =
            node.is(ExprKind::Variable) && kernel_.temporaries.contains(node->name);
        return is_stored ? flatten(node) : node;
      });
    }
  } else if (expr.is(ExprKind::Call)) {
    const Builtin* builtin = find_builtin(expr->name);
    if (builtin != nullptr && builtin->family == Builtin::Family::Index) {
      return flatten(expand_indexof(expr, kernel_));
    }
  }
  return map_operands(expr, [&](const Expr& operand) { return flatten(operand); });
}

}  // namespace polyloom
