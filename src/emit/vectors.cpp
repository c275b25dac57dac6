// Operations on vectors. Where the language has no spelling for one, a function does it by lanes.

#include <algorithm>

#include "analysis/functions.hpp"
#include "emit/expressions.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

bool is_connective(const Expr& expr) {
  return expr.is(ExprKind::And) || expr.is(ExprKind::Or) || expr.is(ExprKind::Not);
}

bool has_native_operands(const Dialect& dialect, const Expr& expr) {
  return std::all_of(expr->operands.begin(), expr->operands.end(),
                     [&](const Expr& operand) { return is_native_vector(dialect, operand->type); });
}

Expr extreme_by_selection(ExprKind kind, const Expr& a, const Expr& b) {
  const DType truth = boolean.with_lanes(a->type.lanes);
  Expr wins =
      Expr::make(kind == ExprKind::Minimum ? ExprKind::Less : ExprKind::Greater, {a, b}, truth);
  if (a->type.is_float()) {
    wins = Expr::make(ExprKind::Or, {wins, Expr::make(ExprKind::NotEqual, {a, a}, truth)}, truth);
  }
  return Expr::make(ExprKind::Conditional, {wins, a, b}, a->type);
}

Expr dot_by_lanes(const std::vector<Expr>& vectors) {
  const DType type = vectors[0]->type.element();
  std::vector<Expr> terms;
  for (int lane = 0; lane < vectors[0]->type.lanes; ++lane) {
    terms.push_back(Expr::make(ExprKind::Product,
                               {lane_of(vectors[0], lane), lane_of(vectors[1], lane)}, type));
  }
  return Expr::make(ExprKind::Sum, std::move(terms), type);
}

bool is_math_call(const Expr& call) {
  using Family = Builtin::Family;
  const Family family = find_builtin(call->name)->family;
  return family == Family::Analytic || family == Family::Real || family == Family::Rounding;
}

/// The start of a function's body that calls glibc's libmvec, by the names of the x86-64 vector
/// ABI.
std::string library_call(const Expr& expr, Library& library) {
  const Dialect& dialect = library.dialect();
  const DType& type = expr->type;
  const std::string name = ExprPrinter::operation_name(expr);
  const int64_t bytes = type.size();
  if (!type.is_float() || !has_identifier(dialect.simd_functions, name) || type.lanes == 3 ||
      bytes < 16 || bytes > 64) {
    return "";
  }
  const size_t arity = expr->operands.size();
  const char* extension = bytes == 16 ? "b" : bytes == 32 ? "d" : "e";
  return fmt::format(
      fmt::runtime(dialect.simd_call),
      fmt::arg("needs", bytes == 16   ? "__SSE2__"
                        : bytes == 32 ? "__AVX2__"
                                      : "__AVX512F__"),
      fmt::arg("type", library.type(type)),
      fmt::arg("function", fmt::format("_ZGV{}N{}{}_{}{}", extension, type.lanes,
                                       std::string(arity, 'v'), name, type.bits == 32 ? "f" : "")),
      fmt::arg("parameters", join(std::vector(arity, library.type(type)), ", ")),
      fmt::arg("arguments", arity == 1 ? "a0" : "a0, a1"));
}

}  // namespace

Expr lane_of(const Expr& vector, int64_t lane) {
  if (!vector->type.is_vector()) return vector;
  return Expr::make(ExprKind::Lane, {vector, Expr::integer(lane, int32)}, vector->type.element());
}

Phrase ExprPrinter::vector_operation(const Expr& expr) {
  const DType& type = expr->type;
  if (expr.is(ExprKind::Cast) && !expr[0]->type.is_vector()) return splat(expr);
  if (expr.is(ExprKind::Call) && expr->name == Name("dot")) return outlined(expr, dot_by_lanes);
  if (!is_native_vector(dialect_, type) || !has_native_operands(dialect_, expr)) {
    return lane_by_lane(expr);
  }
  if (is_comparison(expr) || is_connective(expr) || (expr.is(ExprKind::Cast) && type.is_bool())) {
    return cast({"-" + mask(expr, signed_like(expr[0]->type)).operand(Binding::Postfix)}, type);
  }
  switch (expr->kind) {
    case ExprKind::Call:
      return dialect_.has_vector_math && is_math_call(expr) ? by_recipe(expr) : lane_by_lane(expr);
    case ExprKind::Conditional:
      return {library_.call(
          "select", type,
          {print(expr[2]).text, print(expr[1]).text, mask(expr[0], signed_like(type)).text})};
    case ExprKind::Minimum:
    case ExprKind::Maximum: {
      if (library_.may_reach_nvidia() && type.is_integer() && type.bits <= 32)
        return lane_by_lane(expr);
      if (expr->operands.size() == 2) {
        return outlined(expr, [&](const std::vector<Expr>& x) {
          return extreme_by_selection(expr->kind, x[0], x[1]);
        });
      }
      Expr nested = expr[0];
      for (size_t i = 1; i < expr->operands.size(); ++i) {
        nested = expr.with_operands({nested, expr[i]});
      }
      return print(nested);
    }
    default:
      return operation(expr);
  }
}

/// All bits of a lane of the signed vector `type` are set where `condition` holds.
Phrase ExprPrinter::mask(const Expr& condition, const DType& type) {
  if (is_connective(condition)) {
    if (condition.is(ExprKind::Not)) {
      return {"~" + mask(condition[0], type).operand(Binding::Unary), Binding::Unary};
    }
    std::vector<std::string> parts;
    for (const Expr& operand : condition->operands) {
      parts.push_back(mask(operand, type).operand(Binding::Unary));
    }
    return {join(parts, condition.is(ExprKind::And) ? " & " : " | "), Binding::Bitwise};
  }
  Expr test = condition;
  if (!is_comparison(condition) || !has_native_operands(dialect_, condition)) {
    const bool converts = condition.is(ExprKind::Cast) && has_native_operands(dialect_, condition);
    const Expr& tested = converts ? condition[0] : condition;
    test = Expr::make(ExprKind::NotEqual,
                      {tested, converted(Expr::integer(0, int32), tested->type)}, condition->type);
  }
  if (compares_keys(test)) test = test.with_operands({order_keys(test[0]), order_keys(test[1])});
  Phrase phrase = infix(test, Binding::Comparison);
  return test[0]->type.bits == type.bits ? phrase : cast(std::move(phrase), type);
}

Expr ExprPrinter::order_keys(const Expr& vector) {
  const DType type = uint32.with_lanes(vector->type.lanes);
  const Expr call(
      {.kind = ExprKind::Call, .name = "order_key", .operands = {vector}, .type = type});
  const Phrase keys = outlined(call, [&](const std::vector<Expr>& x) {
    std::vector<Expr> lanes;
    lanes.reserve(type.lanes);
    for (int lane = 0; lane < type.lanes; ++lane) {
      const std::string key =
          library_.call("order_key", vector->type.element(), {value(lane_of(x[0], lane))});
      lanes.push_back(verbatim(key, uint32));
    }
    return Expr::make(ExprKind::Lanes, std::move(lanes), type);
  });
  return verbatim(keys.text, type);
}

/// A vector of fixed lanes of one or two stored vectors, as one permutation.
std::optional<Phrase> ExprPrinter::picked_lanes(const Expr& expr) {
  const DType& type = expr->type;
  if (!library_.has("pick", type) || type.lanes == 3) return std::nullopt;
  std::vector<Expr> sources;
  std::vector<std::string> positions;
  for (const Expr& lane : expr->operands) {
    if (!lane.is(ExprKind::Lane) || !lane[1].is(ExprKind::Integer) || !lane[0].is_access() ||
        is_verbatim(lane[0]) || symbols_.use(lane[0]->name).type != type) {
      return std::nullopt;
    }
    const auto source = std::find(sources.begin(), sources.end(), lane[0]) - sources.begin();
    if (source == 2) return std::nullopt;
    if (source == std::ssize(sources)) sources.push_back(lane[0]);
    positions.push_back(std::to_string(source * type.lanes + lane[1]->integer));
  }
  return Phrase{library_.call(
      "pick", type,
      {print(sources.front()).text, print(sources.back()).text, join(positions, ", ")})};
}

Phrase ExprPrinter::vector_literal(const Expr& expr) {
  if (std::optional<Phrase> picked = picked_lanes(expr)) return *std::move(picked);
  const std::string type = library_.type(expr->type);
  const std::string lanes = join(arguments(expr), ", ");
  if (is_native_vector(dialect_, expr->type)) {
    return {fmt::format(fmt::runtime(dialect_.vector_literal), type, lanes), Binding::Unary};
  }
  const std::string stem = "make_" + type.substr(type.find('_') + 1);
  const std::string function = library_.define(stem, stem, [&](const std::string& name) {
    const std::string element = library_.type(expr->type.element());
    std::vector<std::string> parameters;
    std::vector<std::string> values;
    for (int lane = 0; lane < expr->type.lanes; ++lane) {
      values.push_back(fmt::format("s{}", lane));
      parameters.push_back(element + " " + values.back());
    }
    return fmt::format("{0} {1}({2}) {{\n  const {0} v = {{{{{3}}}}};\n  return v;\n}}", type, name,
                       join(parameters, ", "), join(values, ", "));
  });
  return {function + "(" + lanes + ")"};
}

Phrase ExprPrinter::splat(const Expr& expr) {
  const DType& type = expr->type;
  const Expr scalar = converted(expr[0], type.element());
  if (library_.has("splat", type)) {
    // To OpenCL, true in a vector is -1.
    const Phrase lane = type.is_bool() ? cast(print(scalar), boolean) : print(scalar);
    return {library_.call("splat", type, {lane.text}), Binding::Unary};
  }
  const Expr call({.kind = ExprKind::Call, .name = "splat", .operands = {scalar}, .type = type});
  return outlined(call, [&](const std::vector<Expr>& x) {
    return Expr::make(ExprKind::Lanes, std::vector(type.lanes, x[0]), type);
  });
}

Phrase ExprPrinter::lane_by_lane(const Expr& expr) {
  const auto in_lane = [&](std::vector<Expr> operands, const Expr& lane) {
    for (Expr& operand : operands) {
      if (operand->type.is_vector())
        operand = Expr::make(ExprKind::Lane, {operand, lane}, operand->type.element());
    }
    return expr.with_operands(std::move(operands)).with_type(expr->type.element());
  };
  if (!dialect_.lane_loop.empty() && is_native_vector(dialect_, expr->type) &&
      !calls_extension(expr)) {
    const std::string function = outline(expr, [&](const std::vector<Expr>& parameters) {
      const std::string body =
          fmt::format(fmt::runtime(dialect_.lane_loop), library_.type(expr->type), expr->type.lanes,
                      value(in_lane(parameters, verbatim("i", int32))));
      return library_call(expr, library_) + body;
    });
    return {function + "(" + join(arguments(expr), ", ") + ")"};
  }
  return outlined(expr, [&](const std::vector<Expr>& parameters) {
    std::vector<Expr> lanes;
    lanes.reserve(expr->type.lanes);
    for (int lane = 0; lane < expr->type.lanes; ++lane)
      lanes.push_back(in_lane(parameters, Expr::integer(lane, int32)));
    return Expr::make(ExprKind::Lanes, std::move(lanes), expr->type);
  });
}

Phrase ExprPrinter::outlined(const Expr& expr,
                             const std::function<Expr(const std::vector<Expr>&)>& body) {
  const std::string function = outline(expr, [&](const std::vector<Expr>& parameters) {
    return "  return " + value(body(parameters)) + ";";
  });
  return {function + "(" + join(arguments(expr), ", ") + ")"};
}

std::string ExprPrinter::outline(const Expr& expr,
                                 const std::function<std::string(const std::vector<Expr>&)>& body) {
  const std::string result = library_.type(expr->type);
  const std::string kind = calls_extension(expr) ? "each" : operation_name(expr);
  std::string key = fmt::format("{} {}({})", result, operation_name(expr), to_string(expr->type));
  for (const Expr& operand : expr->operands) key += " " + to_string(operand->type);
  const std::string stem = kind + "_" + (expr->type.record ? "struct" : to_string(expr->type));

  return library_.define(stem, key, [&](const std::string& name) {
    std::vector<Expr> parameters;
    std::vector<std::string> declarations;
    for (const Expr& operand : expr->operands) {
      const std::string parameter = fmt::format("a{}", parameters.size());
      parameters.push_back(verbatim(parameter, operand->type));
      declarations.push_back(library_.type(operand->type) + " " + parameter);
    }
    return fmt::format("{} {}({}) {{\n{}\n}}", result, name, join(declarations, ", "),
                       body(parameters));
  });
}

}  // namespace polyloom
