// The types of literals, variables, array elements, members and casts.

#include <algorithm>
#include <array>

#include "analysis/types.hpp"
#include "analysis/types_annotator.hpp"
#include "analysis/weak_arguments.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

Typed widened_for_indexing(Typed value, Annotator::Use use) {
  const DType& type = value.type;
  if (value.weak || !(type.is_integer() || type.is_bool())) return value;
  const bool wide = type.bits == 64 || type.element() == uint32;
  Typed result = strong(convert(value, (wide ? int64 : int32).with_lanes(type.lanes)));
  if (!value.is_size && use != Annotator::Use::Bound) return result;
  return as_size(std::move(result), range_of(value));
}

Typed read_of(Expr access, const Variable* variable) {
  const bool is_weak =
      variable != nullptr && access->type.is_number() && has_tag(*variable, weak_tag);
  Typed value = is_weak ? weak_value(std::move(access)) : strong(std::move(access));
  if (is_weak && has_tag(*variable, non_negative_tag)) value.low = 0;
  value.is_size = value.type.is_integer() && !value.type.is_vector() &&
                  value.expr.is(ExprKind::Variable) &&
                  (variable == nullptr || variable->role == Variable::Role::Value);
  if (variable == nullptr) return value;
  if (variable->type == int32 && has_tag(*variable, small_size_tag))
    return as_size(std::move(value), small_size_range);
  if (has_tag(*variable, large_size_tag))
    return as_size(std::move(value), ValueRange::of_type(int64));
  return value;
}

/// The lane that "x" or "s0" names, or -1.
int lane_named(const std::string& name) {
  const auto place = [](std::string_view letters, char letter) {
    return static_cast<int>(letters.find(letter));
  };
  if (name.size() == 1) return place("xyzw", name[0]);
  if (name.size() == 2 && name[0] == 's') {
    return std::max(place("0123456789abcdef", name[1]), place("0123456789ABCDEF", name[1]));
  }
  const bool decimal = name.size() == 3 && name[0] == 's' &&
                       name.find_first_not_of("0123456789", 1) == std::string::npos;
  return decimal ? std::stoi(name.substr(1)) : -1;
}

}  // namespace

Error type_error(const Expr& where, std::string message, std::string fix) {
  Error::Details details{.span = where->span, .fix = std::move(fix)};
  constexpr size_t longest_quote = 100;
  if (!details.span) details.label = "in " + to_string(where).substr(0, longest_quote);
  return {ErrorKind::Type, std::move(message), std::move(details)};
}

const Expr& stand_in(const DType& type) {
  static const std::array<Expr, 3> nodes = {Expr(),
                                            Expr({.kind = ExprKind::Variable, .type = float32}),
                                            Expr({.kind = ExprKind::Variable, .type = float64})};
  return nodes[type == float64 ? 2 : type == float32 ? 1 : 0];
}

Expr typed_node(ExprKind kind, const Expr& where, std::vector<Expr> operands, const DType& type,
                Name name) {
  return Expr({.kind = kind,
               .name = name,
               .operands = std::move(operands),
               .type = type,
               .tags = where->tags,
               .span = where->span});
}

Typed Annotator::visit(const Expr& expr, Use use) const {
  const auto leaf = [&](Typed value) {
    return use >= Use::Offset ? widened_for_indexing(std::move(value), use) : value;
  };
  switch (expr->kind) {
    case ExprKind::Integer:
    case ExprKind::Real:
    case ExprKind::Imaginary:
      return typed_literal(expr);
    case ExprKind::Variable:
    case ExprKind::Subscript:
    case ExprKind::Linear:
      return leaf(with_range(access(expr)));
    case ExprKind::Member:
      return leaf(member(expr));
    case ExprKind::Lane:
      return leaf(lane(expr));
    case ExprKind::Cast:
      return leaf(cast(expr));
    case ExprKind::SubArray:
      return visit(expr[0]);
    case ExprKind::Slice:
      if (purpose_ != Purpose::Code) return {};
      throw type_error(expr, "a slice can only be passed to a kernel");
    case ExprKind::Call:
    case ExprKind::Reduction: {
      Operands values = results(expr, use);
      if (values.size() == 1) return leaf(std::move(values.front()));
      throw type_error(expr,
                       fmt::format("'{}' gives {} values, not one", expr->name, values.size()),
                       "assign them to as many variables in a statement of their own");
    }
    case ExprKind::Sum:
    case ExprKind::Product:
    case ExprKind::Negate:
    case ExprKind::Quotient:
    case ExprKind::Residue:
      return operation(expr, use);
    default:
      return use == Use::Offset ? leaf(operation(expr, Use::Index)) : operation(expr, use);
  }
}

std::vector<Typed> Annotator::results(const Expr& expr, Use use) const {
  if (expr.is(ExprKind::Call)) return call(expr, use);
  if (expr.is(ExprKind::Reduction)) return reduction(expr);
  return {visit(expr)};
}

Expr Annotator::store(const Typed& value, const DType& type, const Expr& where) {
  const DType& from = value.type;
  if (from != type) {
    const auto refuse = [&](std::string fix) {
      return type_error(where,
                        fmt::format("cannot convert {} to {}", to_string(from), to_string(type)),
                        std::move(fix));
    };
    if (!from.is_number() || !type.is_number()) throw refuse("");
    if (from.is_vector() && from.lanes != type.lanes) throw refuse("choose a lane, as in 'v.s0'");
    if (from.is_complex() && !type.is_complex() && !type.is_bool()) {
      throw refuse("take real(...), imag(...) or abs(...) of it");
    }
  }
  return convert(value, type);
}

Typed Annotator::access(const Expr& expr) const {
  const Name name = expr->name;
  if (provisional_ != nullptr && !provisional_->empty()) {
    if (const auto found = provisional_->find(name); found != provisional_->end()) {
      return found->second;
    }
  }
  DType type = expr->type;
  if (!type.is_known() && declared_ != nullptr) {
    if (const auto found = declared_->find(name); found != declared_->end())
      type = found->second.type;
  }
  const Variable* variable = kernel_.find_variable(name);
  if (!type.is_known()) {
    if (variable != nullptr) {
      type = variable->type;
    } else if (kernel_.inames.contains(name)) {
      type = kernel_.index_type;
    } else {
      return symbol(expr);
    }
  }
  if (purpose_ != Purpose::Code) {
    const bool is_plain = stand_in(type) && variable != nullptr && variable->tags.empty();
    return is_plain ? strong(stand_in(type)) : read_of(expr.with_type(type), variable);
  }
  if (!type.is_known()) {
    throw Error(ErrorKind::TypeInference, fmt::format("the type of '{}' is not known", name),
                {.span = expr->span, .fix = "give it one with add_dtypes"});
  }

  std::vector<Expr> indices;
  indices.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) {
    indices.push_back(index(operand, expr.is(ExprKind::Linear) ? Use::Offset : Use::Index));
  }
  return read_of(typed_node(expr->kind, expr, std::move(indices), type, name), variable);
}

Typed Annotator::symbol(const Expr& expr) const {
  if (expr.is(ExprKind::Variable)) {
    if (const auto found = find_extension_symbol(kernel_, expr->name)) {
      return strong(expr.with_type(found->type));
    }
    if (const Expr literal = find_builtin_symbol(expr->name)) return typed_literal(literal);
  }
  if (purpose_ != Purpose::Code) return {};

  std::vector<Name> known;
  for (const Variable& argument : kernel_.arguments) known.push_back(argument.name);
  for (const Variable& temporary : kernel_.temporaries) known.push_back(temporary.name);
  for (const Iname& iname : kernel_.inames) known.push_back(iname.name);
  std::string fix = suggest(expr->name, known);
  if (!fix.starts_with("did")) fix = "declare it, or end the list of arguments with \"...\"";
  throw Error(ErrorKind::General, fmt::format("unknown name '{}'", expr->name),
              {.span = expr->span, .fix = std::move(fix)});
}

Expr Annotator::index(const Expr& expr, Use use) const {
  if (expr.is(ExprKind::Sum) && expr->integer == annotated_offset) return expr;
  const Typed value = widened_for_indexing(visit(expr, use), use);
  if (!value.expr->type.is_integer()) {
    throw type_error(expr,
                     fmt::format("an index must be an integer, not {}", to_string(value.type)),
                     expr.is(ExprKind::Divide) ? "divide with '//'" : "convert it with int32(...)");
  }
  return value.expr;
}

Typed Annotator::member(const Expr& expr) const {
  const Typed whole = visit(expr[0]);
  if (!whole.is_known()) return {};
  const Name name = expr->name;
  std::vector<Name> known;
  if (whole.type.is_vector()) {
    const int position = lane_named(name.str());
    if (position >= 0 && position < whole.type.lanes) {
      return strong(typed_node(ExprKind::Lane, expr, {whole.expr, Expr::integer(position, int32)},
                               whole.type.element()));
    }
    for (int i = 0; i < whole.type.lanes; ++i) known.emplace_back(fmt::format("s{}", i));
  } else if (whole.type.is_complex()) {
    known = {"real", "imag"};
    if (name == known[0] || name == known[1]) {
      return strong(
          typed_node(ExprKind::Member, expr, {whole.expr}, real_part_type(whole.type), name));
    }
  } else if (whole.type.record) {
    for (const Record::Field& field : whole.type.record->fields) {
      if (field.name == name) {
        return strong(typed_node(ExprKind::Member, expr, {whole.expr}, field.type, name));
      }
      known.push_back(field.name);
    }
  }
  throw type_error(expr, fmt::format("{} has no member '{}'", to_string(whole.type), name),
                   suggest(name, known));
}

Typed Annotator::lane(const Expr& expr) const {
  const Typed whole = visit(expr[0]);
  if (!whole.is_known() || !whole.type.is_vector()) return whole;
  const Expr position = purpose_ == Purpose::Code ? index(expr[1], Use::Offset) : expr[1];
  Typed one =
      strong(typed_node(ExprKind::Lane, expr, {whole.expr, position}, whole.type.element()));
  return whole.is_size ? as_size(std::move(one), whole.range) : one;
}

Typed Annotator::cast(const Expr& expr) const {
  const bool keeps_value = expr->integer == value_keeping_cast;
  const Typed value =
      visit(expr[0], keeps_value && may_wrap_early(expr[0]) ? Use::Bound : Use::Value);
  DType type = expr->type;
  if (!value.is_known()) return strong(expr);
  // Lowering turns the operand of a scalar cast into a vector; users must not.
  if (purpose_ != Purpose::Inference && !type.is_vector()) type.lanes = value.type.lanes;
  Typed result = strong(store(value, type, expr));
  const bool is_narrowed_index = keeps_value && value.type.element() == int64;
  const bool is_size =
      type.is_integer() &&
      (is_narrowed_index || (value.is_size && (keeps_value || range_of(value).fits(type))));
  return is_size ? as_size(std::move(result), range_of(value)) : result;
}

bool Annotator::may_wrap_early(const Expr& expr) const {
  using enum ExprKind;
  const auto is_limited = [&](Name name) {
    return declared_ != nullptr && declared_->contains(name);
  };
  const auto may_pass_int64 = [&](const Expr& node) {
    const auto* argument = node.is(Variable) ? kernel_.arguments.find(node->name) : nullptr;
    return argument != nullptr && argument->type == uint64 && !is_limited(node->name);
  };
  bool computes = false;
  bool has_odd_type = false;
  int64_t huge_terms = 0;  // Subtracting one gives the same bits either way.
  const bool is_meant_to_wrap = any_node(expr, [&](const Expr& node) {
    computes = computes || node.is(Sum) || node.is(Product) || node.is(Negate);
    if (may_pass_int64(node)) ++huge_terms;
    if (node.is(Negate) && may_pass_int64(node[0])) --huge_terms;
    if (node.is(Cast)) return node->integer != value_keeping_cast;
    if (node.is(Call)) return find_builtin(node->name) == nullptr;
    if (!node.is(Variable)) {
      constexpr std::array others{Subscript, Linear, Real,      BitAnd,     BitOr,
                                  BitXor,    BitNot, ShiftLeft, ShiftRight, Power};
      return std::ranges::count(others, node->kind) > 0;
    }
    const auto* variable = kernel_.find_variable(node->name);
    if (variable == nullptr) return false;
    has_odd_type = has_odd_type || (variable->type != int32 && variable->type != int64);
    return variable->role != polyloom::Variable::Role::Value || !variable->type.is_integer();
  });
  return !is_meant_to_wrap && computes && has_odd_type && huge_terms == 0;
}

Typed Annotator::with_range(Typed variable) const {
  if (!variable.is_size) return variable;
  const Name name = variable.expr->name;
  ValueRange any = ValueRange::of_type(variable.type);
  const Variable* argument = kernel_.arguments.find(name);
  if (argument != nullptr && has_tag(*argument, short_tag))
    any = any.within({-short_limit, short_limit});
  if (variable.weak && variable.low == 0) any.low = 0;
  if (declared_ != nullptr && declared_->contains(name)) {
    variable.range = declared_->at(name).range.within(any);
  } else if (!kernel_.inames.contains(name) && !kernel_.temporaries.contains(name)) {
    variable.range = any;
  }
  return variable;
}

}  // namespace polyloom
