// The types of calls and reductions.

#include <algorithm>

#include "analysis/sub_groups.hpp"
#include "analysis/types.hpp"
#include "analysis/types_annotator.hpp"
#include "polyloom/custom_reduction.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

using Results = std::vector<Typed>;

bool is_exact(const DType& type) { return type.is_integer() || type.is_bool(); }

void require_arity(const Expr& call, size_t wanted, size_t given) {
  if (wanted == given) return;
  throw type_error(call, fmt::format("'{}' takes {} argument{}, not {}", call->name, wanted,
                                     wanted == 1 ? "" : "s", given));
}

void require_real(const Expr& call, const Typed& value) {
  if (!value.type.is_complex()) return;
  throw type_error(call, fmt::format("'{}' needs real numbers, not complex ones", call->name));
}

Typed as_inexact(Typed value) {
  if (is_exact(value.type)) {
    value.type = (value.type.bits <= 16 ? float32 : float64).with_lanes(value.type.lanes);
  }
  return value;
}

Typed math_call(const Expr& call, const Builtin& builtin, const Results& arguments) {
  const auto is_constant = [](const Typed& argument) { return argument.is_weak_constant(); };
  if (builtin.fold != nullptr && std::all_of(arguments.begin(), arguments.end(), is_constant)) {
    std::vector<double> values;
    values.reserve(arguments.size());
    for (const Typed& argument : arguments) values.push_back(argument.as_real());
    return weak_real(builtin.fold(values.data()));
  }
  const Typed common = as_inexact(common_type(arguments, call));
  if (builtin.family != Builtin::Family::Analytic) require_real(call, common);
  return compute(ExprKind::Call, call, arguments, common, {}, builtin.name);
}

Typed complex_part(const Expr& call, const Typed& value, Name part) {
  Typed result =
      strong(typed_node(ExprKind::Member, call, {value.expr}, real_part_type(value.type), part));
  result.weak = value.weak;
  return result;
}

Typed complex_of_parts(const Expr& call, const Results& parts, const Typed& common) {
  require_real(call, common);
  const DType type =
      (common.type.element() == float32 ? complex64 : complex128).with_lanes(common.type.lanes);
  const auto part = [&](size_t i) {
    return Annotator::store(parts[i], real_part_type(type), call[i]);
  };
  return strong(typed_node(ExprKind::Call, call, {part(0), part(1)}, type, call->name));
}

/// A function of all the bits of a size.
Typed of_size(const Expr& call, Name function, const Typed& size, const ValueRange& range) {
  Typed result = as_size(compute(ExprKind::Call, call, {size}, size, size.type, function), range);
  if (may_overflow(size) || may_overflow(result)) {
    const Typed wide{.type = int64.with_lanes(size.type.lanes)};
    result.expr = convert(compute(ExprKind::Call, call, {size}, wide, {}, function), size.type);
  }
  return result;
}

Typed absolute_value(const Expr& call, const Typed& value) {
  const DType& type = value.type;
  if (value.is_weak_constant() && type.is_integer()) {
    return weak_integer(value.low < 0 ? -value.low : value.low);
  }
  if (type.is_float()) return math_call(call, *find_builtin("fabs"), {value});
  if (type.is_bool() || type.kind == DType::Kind::UInt) return value;
  if (!value.is_size)
    return compute(ExprKind::Call, call, {value}, value, real_part_type(type), "abs");
  return of_size(call, "abs", value, {0, std::max(-value.range.low, value.range.high)});
}

Typed classification(const Expr& call, Name function, const Typed& value) {
  const DType result = boolean.with_lanes(value.type.lanes);
  if (!is_exact(value.type)) return compute(ExprKind::Call, call, {value}, value, result, function);
  return strong(convert(weak_integer(function == Name("isfinite") ? 1 : 0), result));
}

Typed dot_product(const Expr& call, const Results& arguments) {
  const DType type = common_type(arguments, call).type;
  if (!type.is_float() || type.bits == 16) {
    throw type_error(call, "'dot' needs vectors of float32 or float64");
  }
  if (!type.is_vector()) return compute(ExprKind::Product, call, arguments, {.type = type});
  return compute(ExprKind::Call, call, arguments, {.type = type}, type.element(), "dot");
}

Typed bessel_call(const Expr& call, const Results& arguments) {
  const Typed value = as_inexact(arguments[1]);
  require_real(call, value);
  if (!is_exact(arguments[0].type)) throw type_error(call, "the order must be an integer");
  const DType type = promote(value.type, float32.with_lanes(arguments[0].type.lanes));
  return strong(
      typed_node(ExprKind::Call, call,
                 {convert(arguments[0], int32.with_lanes(type.lanes)), convert(arguments[1], type)},
                 type, call->name));
}

Results random_call(const Expr& call, const Builtin& builtin, const Results& arguments) {
  const Expr node = typed_node(ExprKind::Call, call,
                               {Annotator::store(arguments[0], builtin.type, call[0]),
                                Annotator::store(arguments[1], builtin.key, call[1])},
                               builtin.result, builtin.name);
  return {strong(node), {.type = builtin.type}};
}

Typed shuffle_call(const Expr& call, const Results& arguments) {
  if (arguments.size() != 3) require_arity(call, 2, arguments.size());
  const DType& type = arguments[0].type;
  if (!type.is_number() || type.is_vector())
    throw type_error(call, fmt::format("cannot shuffle values of type {}", to_string(type)));
  std::vector<Expr> operands = {convert(arguments[0], type)};
  for (size_t i = 1; i < arguments.size(); ++i) {
    if (!arguments[i].type.is_integer()) throw type_error(call, "the lane must be an integer");
    operands.push_back(Annotator::store(arguments[i], int32, call[i]));
  }
  return strong(typed_node(ExprKind::Call, call, std::move(operands), type, call->name));
}

Results matrix_call(const Expr& call, const MatrixShape& shape, const Results& arguments) {
  std::vector<Expr> operands;
  for (size_t i = 0; i < arguments.size(); ++i)
    operands.push_back(Annotator::store(arguments[i], float64, call[i]));
  Results results(shape.of_c(), {.type = float64});
  results[0] = strong(typed_node(ExprKind::Call, call, std::move(operands), float64, call->name));
  return results;
}

Error unknown_function(const Expr& call, const Kernel& kernel) {
  std::vector<Name> known = builtin_names();
  for (const Rule& rule : kernel.rules) known.push_back(rule.name);
  std::string fix = suggest(call->name, known);
  if (kernel.find_variable(call->name) != nullptr) fix = "subscript an array with [...]";
  if (fix.empty()) fix = "define it as a rule, merge a kernel of that name, or register a callable";
  return {ErrorKind::General,
          fmt::format("unknown function '{}'", call->name),
          {.span = call->span, .fix = std::move(fix)}};
}

/// As in NumPy, sums and products of integers have 64 bits.
DType accumulated(const DType& type) {
  if (!is_exact(type)) return type;
  return (type.kind == DType::Kind::UInt ? uint64 : int64).with_lanes(type.lanes);
}

std::vector<DType> reduction_types(const Expr& reduction, std::vector<DType> types,
                                   const DType& index_type) {
  if (const auto custom = find_custom_reduction(reduction->name))
    return custom->result_types(types);
  const std::string& name = reduction->name.str();
  const bool locates = name == "argmin" || name == "argmax";
  const bool segmented = name.starts_with("segmented");
  if (locates && types.size() == 1) types.push_back(index_type);
  require_arity(reduction, locates || segmented ? 2 : 1, types.size());

  DType& value = types.front();
  if (!value.is_number()) {
    throw type_error(reduction, fmt::format("cannot reduce values of type {}", to_string(value)));
  }
  if (name == "any" || name == "all") {
    value = boolean.with_lanes(value.lanes);
  } else if (name == "sum" || name == "product" || segmented) {
    value = accumulated(value);
  } else if (locates || name == "min" || name == "max") {
    require_real(reduction, {.type = value});
  } else {
    throw type_error(
        reduction, fmt::format("unknown reduction '{}'", name),
        suggest(name, {"sum", "product", "min", "max", "any", "all", "argmin", "argmax"}));
  }
  return types;
}

}  // namespace

Typed Annotator::builtin_call(const Expr& expr, const Builtin& builtin, const Operands& arguments) {
  if (builtin.family == Builtin::Family::Vector) return lanes(expr, arguments, builtin.type);
  if (arguments.empty()) require_arity(expr, 2, 0);
  const Typed common = common_type(arguments, expr);
  const Typed& first = arguments.front();
  const bool complex = first.type.is_complex();
  switch (builtin.family) {
    case Builtin::Family::Rounding:
      return is_exact(first.type) ? first : math_call(expr, builtin, arguments);
    case Builtin::Family::Classify:
      return classification(expr, builtin.name, first);
    case Builtin::Family::Abs:
      return absolute_value(expr, first);
    case Builtin::Family::Sign:
      require_real(expr, first);
      if (is_size_or_literal(first)) return of_size(expr, builtin.name, first, {-1, 1});
      return compute(ExprKind::Call, expr, arguments, common, {}, builtin.name);
    case Builtin::Family::RealPart:
      return complex ? complex_part(expr, first, builtin.name) : first;
    case Builtin::Family::ImaginaryPart:
      return complex ? complex_part(expr, first, builtin.name)
                     : strong(convert(weak_integer(0), first.type));
    case Builtin::Family::Conjugate:
      return complex ? compute(ExprKind::Call, expr, arguments, common, {}, builtin.name) : first;
    case Builtin::Family::Complex:
      return complex_of_parts(expr, arguments, common);
    case Builtin::Family::Minimum:
    case Builtin::Family::Maximum:
      if (arguments.size() < 2) require_arity(expr, 2, arguments.size());
      return apply_exactly(
          builtin.family == Builtin::Family::Minimum ? ExprKind::Minimum : ExprKind::Maximum, expr,
          arguments, Use::Value);
    case Builtin::Family::Clamp:
      return apply_exactly(
          ExprKind::Minimum, expr,
          {apply_exactly(ExprKind::Maximum, expr, {first, arguments[1]}, Use::Value), arguments[2]},
          Use::Value);
    case Builtin::Family::Power:
      return apply_exactly(ExprKind::Power, expr, arguments, Use::Value);
    case Builtin::Family::Dot:
      return dot_product(expr, arguments);
    case Builtin::Family::Bessel:
      return bessel_call(expr, arguments);
    default:
      return math_call(expr, builtin, arguments);
  }
}

// Gives nothing if no extension has the function. A function of scalars applies to each lane.
Annotator::Operands Annotator::extension_call(const Expr& expr, const Operands& arguments) const {
  if (kernel_.extensions.empty()) return {};
  std::vector<DType> types;
  for (const Typed& argument : arguments) types.push_back(argument.type);
  const auto function = find_extension_function(kernel_, expr->name, types);
  if (!function) return {};
  require_arity(expr, function->parameters.size(), arguments.size());

  int64_t lanes = 1;
  for (size_t i = 0; i < types.size(); ++i) {
    if (!function->parameters[i].is_vector()) lanes = std::max<int64_t>(lanes, types[i].lanes);
  }
  const auto widened = [&](const DType& type) { return lanes > 1 ? type.with_lanes(lanes) : type; };
  ExprNode node{.kind = ExprKind::Call, .name = expr->name, .integer = 1, .span = expr->span};
  for (size_t i = 0; i < types.size(); ++i) {
    node.operands.push_back(store(arguments[i], widened(function->parameters[i]), expr[i]));
  }
  Operands results;
  for (const DType& type : function->results) results.push_back({.type = widened(type)});
  if (results.empty()) results.emplace_back();
  node.type = results.front().type;
  results.front().expr = Expr(std::move(node));
  return results;
}

Annotator::Operands Annotator::call(const Expr& expr, Use use) const {
  const Builtin* builtin = find_builtin(expr->name);
  if (builtin != nullptr && builtin->family == Builtin::Family::Index) {
    if (purpose_ == Purpose::Code) return {visit(expand_indexof(expr, kernel_))};
    return {strong(expr.with_type(kernel_.index_type))};
  }

  Operands arguments;
  for (const Expr& operand : expr->operands) {
    if (operand.is(ExprKind::SubArray) && purpose_ != Purpose::Code) return {Typed{}};
    arguments.push_back(visit(operand, builtin != nullptr && use == Use::Bound ? use : Use::Value));
    if (arguments.back().is_known()) continue;
    if (purpose_ != Purpose::Code) return {Typed{}};
    throw type_error(operand, "this call gives no value");
  }
  if (Operands results = extension_call(expr, arguments); !results.empty()) return results;
  if (builtin == nullptr) {
    const auto type = arguments.size() == 1 ? find_dtype(expr->name.str()) : std::nullopt;
    if (type && type->is_known()) return {cast(typed_node(ExprKind::Cast, expr, {expr[0]}, *type))};
    if (purpose_ != Purpose::Code) return {Typed{}};
    throw unknown_function(expr, kernel_);
  }

  if (builtin->arity != Builtin::any_arity) require_arity(expr, builtin->arity, arguments.size());
  if (builtin->family == Builtin::Family::Random) return random_call(expr, *builtin, arguments);
  if (builtin->family == Builtin::Family::Shuffle) return {shuffle_call(expr, arguments)};
  if (const auto shape = find_matrix_shape(expr->name)) return matrix_call(expr, *shape, arguments);
  if (builtin->family == Builtin::Family::Misalignment) {
    if (!expr[0].is(ExprKind::Subscript) && !expr[0].is(ExprKind::Linear))
      throw type_error(expr, "'misalignment' takes an element of an array");
    return {strong(typed_node(ExprKind::Call, expr, {arguments[0].expr}, int32, expr->name))};
  }
  if (builtin->family == Builtin::Family::Prefetch) {
    if (purpose_ != Purpose::Code) return {Typed{}};
    throw type_error(expr, "'prefetch' takes an element of an array, and gives no value",
                     "write prefetch(a[i]) as a statement of its own");
  }
  if (builtin->family != Builtin::Family::Tuple) return {builtin_call(expr, *builtin, arguments)};
  if (arguments.empty()) require_arity(expr, 1, 0);
  if (purpose_ == Purpose::Code && arguments.size() > 1) {
    std::vector<Expr> parts;
    for (const Typed& argument : arguments) parts.push_back(argument.expr);
    arguments.front() =
        strong(typed_node(ExprKind::Call, expr, parts, parts.front()->type, expr->name));
  }
  return arguments;
}

Annotator::Operands Annotator::reduction(const Expr& expr) const {
  ExprNode node = *expr;
  Operands terms;
  std::vector<DType> types;
  for (Expr& operand : node.operands) {
    const Operands values = results(operand);
    if (!values.front().is_known()) return {Typed{}};
    terms.insert(terms.end(), values.begin(), values.end());
    for (const Typed& value : values) types.push_back(value.type);
    operand = values.front().expr;
  }
  Operands values;
  for (const DType& type : reduction_types(expr, std::move(types), kernel_.index_type)) {
    values.push_back({.type = type});
  }
  node.type = values.front().type;
  values.front().expr = Expr(std::move(node));
  for (size_t at = 0; at < terms.size() && picks_a_term(expr); ++at) {
    if (!terms[at].is_size || terms[at].type != int32) continue;
    // Without any term, the result is an end of the type.
    values[at] = as_size(values[at], ValueRange::of_type(may_overflow(terms[at]) ? int64 : int32));
  }
  return values;
}

}  // namespace polyloom
