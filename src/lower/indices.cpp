#include "lower/indices.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

bool exceeds_int32(const DType& type) { return type.bits == 64 || type == uint32; }

}  // namespace

Indices::Indices(const Kernel& kernel, const IterationSpaces& spaces, const Grid& grid,
                 const CallPromises& promises, const NameMap<SizeLimits>& limits, DType loop_type)
    : kernel_(kernel),
      grid_(grid),
      promises_(promises),
      loop_type_(std::move(loop_type)),
      types_(kernel),
      admits_([&](Name name) { return spaces.affine_names()(name) || declared_.contains(name); }) {
  for (const auto& [size, limit] : limits) {
    const auto most = static_cast<double>(limit.narrow);
    types_.declare(size, kernel.arguments.at(size).type, {-most, most});
  }
  for (const GridAxis& axis : grid.axes) {
    declare(axis.variable, true, loop_type_,
            {0, std::max(types_.range_of(axis.size).high - 1, 0.0)});
  }
  for (const auto& [symbol, size] : grid.symbols)
    declare(symbol, false, loop_type_, types_.range_of(size));
}

Indices::Binding::Binding(Indices& indices, Name name, std::optional<Affine> value)
    : indices_(indices), name_(name), outer_(indices.exchange(name, std::move(value))) {}

std::optional<Affine> Indices::exchange(Name name, std::optional<Affine> value) {
  ++changes_;
  std::optional<Affine> outer;
  if (const auto found = values_.find(name); found != values_.end()) {
    outer = std::move(found->second);
    values_.erase(found);
  }
  if (value) values_.emplace(name, *std::move(value));
  return outer;
}

void Indices::declare(Name name, bool is_nonnegative, const DType& type, const ValueRange& range) {
  declared_[name] = {type, is_nonnegative};
  types_.declare(name, type, range);
}

void Indices::note_assigned(const Variable& temporary, const Expr& size) {
  const ValueRange range = types_.range_of(size);
  ValueRange& all = assigned_.try_emplace(temporary.name, range).first->second;
  all = {std::min(all.low, range.low), std::max(all.high, range.high)};
  types_.declare(temporary.name, temporary.type, all);
}

ValueRange Indices::range_between(const Expr& first, const Expr& last) const {
  const double low = types_.range_of(first).low;
  return {low, std::max(low, types_.range_of(last).high)};
}

bool Indices::is_replaced(const Affine& value) const {
  bool found = false;
  poly::for_each_variable(value, [&](Name name) {
    found = found || values_.contains(name) || grid_.values.contains(name);
  });
  return found;
}

Affine Indices::resolve(const Affine& value) const {
  if (!is_replaced(value)) return value;
  const Affine on_grid = grid_.values.empty() ? value : value.substitute(grid_.values);
  return values_.empty() ? on_grid : on_grid.substitute(values_);
}

std::optional<Affine> Indices::affine_of(const Expr& index) const {
  auto value = to_affine(index, admits_);
  if (value && is_replaced(*value)) value = resolve(*value);
  return value;
}

Set Indices::resolve(const Set& condition) const {
  Set result;
  for (const Conjunction& part : condition) {
    Conjunction open;
    bool is_possible = true;
    for (const Constraint& constraint : part) {
      const Affine value = resolve(constraint.value);
      if (!value.is_constant()) {
        open.push_back({value, constraint.is_equality});
      } else if (constraint.is_equality ? value.constant() != 0 : value.constant() < 0) {
        is_possible = false;
      }
    }
    if (is_possible && open.empty()) return {{}};
    if (is_possible) result.push_back(std::move(open));
  }
  return result;
}

bool Indices::is_nonnegative(const Affine& resolved) const {
  const auto is_nonnegative_term = [&](const Affine::Term& term) {
    if (term.coefficient < 0) return false;
    if (term.floor) return is_nonnegative(term.floor->numerator);
    const auto found = declared_.find(term.variable);
    return found != declared_.end() && found->second.is_nonnegative;
  };
  return resolved.constant() >= 0 &&
         std::all_of(resolved.terms().begin(), resolved.terms().end(), is_nonnegative_term);
}

bool Indices::is_arithmetic(const Expr& expr) const {
  return !any_node(expr, [&](const Expr& node) {
    switch (node->kind) {
      case ExprKind::Variable:
        return !admits_(node->name);
      case ExprKind::Integer:
        return node->type.is_known();
      case ExprKind::Sum:
      case ExprKind::Product:
      case ExprKind::Negate:
      case ExprKind::FloorDivide:
      case ExprKind::Remainder:
      case ExprKind::Minimum:
      case ExprKind::Maximum:
        return false;
      default:
        return true;
    }
  });
}

Expr Indices::resolve(const Expr& arithmetic) const {
  if (const auto value = affine_of(arithmetic)) return to_expr(*value);
  return map_operands(arithmetic, [&](const Expr& operand) { return resolve(operand); });
}

Expr Indices::exact(const Expr& arithmetic, bool wide,
                    const std::function<Expr(const Expr&)>& read) const {
  if (arithmetic.is(ExprKind::Variable)) {
    const auto declared = declared_.find(arithmetic->name);
    const Variable* variable =
        declared != declared_.end() ? nullptr : kernel_.find_variable(arithmetic->name);
    if (declared == declared_.end() && variable == nullptr) {
      throw Error(ErrorKind::StaticValue,
                  fmt::format("the value of '{}' is needed outside its loop", arithmetic->name));
    }
    const DType& type = variable != nullptr ? variable->type : declared->second.type;
    const bool is_stored = variable != nullptr && variable->role != Variable::Role::Value;
    const Expr leaf = is_stored ? read(arithmetic) : arithmetic;
    const DType& wanted = wide || exceeds_int32(type) ? int64 : int32;
    return type == wanted ? leaf : Expr::cast(wanted, leaf);
  }
  const Expr result =
      map_operands(arithmetic, [&](const Expr& operand) { return exact(operand, wide, read); });
  const bool divides = result.is(ExprKind::FloorDivide) || result.is(ExprKind::Remainder);
  if (!divides || !result[1].is(ExprKind::Integer) || result[1]->integer <= 0) return result;
  const auto dividend = to_affine(arithmetic[0]);
  if (!dividend || !is_nonnegative(*dividend)) return result;
  return Expr::make(result.is(ExprKind::Remainder) ? ExprKind::Residue : ExprKind::Quotient,
                    result->operands);
}

bool Indices::needs_wide(const Affine& resolved) const {
  const auto& terms = resolved.terms();
  const auto is_scaled = [](const Affine::Term& term) {
    return term.floor || std::abs(term.coefficient) > 1;
  };
  const bool is_plain = terms.size() <= 2 && std::abs(resolved.constant()) <= 1 &&
                        std::none_of(terms.begin(), terms.end(), is_scaled);
  if (is_plain) return false;
  if (loop_type_ == int64) return true;
  bool has_parameter = false;
  poly::for_each_variable(
      resolved, [&](Name name) { has_parameter = has_parameter || !declared_.contains(name); });
  return has_parameter && !promises_.small_arrays;
}

Expr Indices::value_of(const Expr& iname) const {
  const DType& type = kernel_.index_type;
  const Affine value = resolve(Affine(iname->name));
  if (value.is_constant()) return Expr::integer(value.constant(), type);
  const Expr spelled = to_expr(value);
  return types_.type_of(spelled) == type ? spelled : cast_of_index(type, spelled);
}

DType choose_loop_type(const Kernel& kernel, const CallPromises& promises) {
  if (kernel.target.language == Target::Language::C || exceeds_int32(kernel.index_type))
    return int64;
  bool is_wide = false;
  for (const Domain& domain : kernel.domains) {
    for (const Constraint& constraint : domain.constraints) {
      poly::for_each_variable(constraint.value, [&](Name name) {
        const Variable* bound = kernel.find_variable(name);
        if (bound == nullptr) return;
        const bool is_small = promises.small_arrays && !bound->is_temporary();
        is_wide = is_wide || (exceeds_int32(bound->type) && !is_small);
      });
    }
  }
  return is_wide ? int64 : int32;
}

}  // namespace polyloom
