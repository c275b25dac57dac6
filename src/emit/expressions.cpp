// Operators, calls and conversions.

#include "emit/expressions.hpp"

#include <algorithm>
#include <utility>

#include "analysis/functions.hpp"
#include "analysis/types_values.hpp"
#include "emit/random.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

struct OperatorSpelling {
  ExprKind kind;
  std::string_view name;
  std::string_view symbol = {};
};

const OperatorSpelling& spelling_of(ExprKind kind) {
  static constexpr OperatorSpelling spellings[] = {
      {ExprKind::Sum, "add", " + "},
      {ExprKind::Product, "mul", " * "},
      {ExprKind::Negate, "neg"},
      {ExprKind::Divide, "div", " / "},
      {ExprKind::FloorDivide, "floor_div"},
      {ExprKind::Remainder, "mod"},
      {ExprKind::Quotient, "quotient", " / "},
      {ExprKind::Residue, "residue", " % "},
      {ExprKind::Power, "pow"},
      {ExprKind::ShiftLeft, "shift_left"},
      {ExprKind::ShiftRight, "shift_right"},
      {ExprKind::BitAnd, "and", " & "},
      {ExprKind::BitOr, "or", " | "},
      {ExprKind::BitXor, "xor", " ^ "},
      {ExprKind::BitNot, "invert"},
      {ExprKind::Less, "less", " < "},
      {ExprKind::LessEqual, "less_equal", " <= "},
      {ExprKind::Greater, "greater", " > "},
      {ExprKind::GreaterEqual, "greater_equal", " >= "},
      {ExprKind::Equal, "equal", " == "},
      {ExprKind::NotEqual, "not_equal", " != "},
      {ExprKind::And, "both", " && "},
      {ExprKind::Or, "either", " || "},
      {ExprKind::Not, "not"},
      {ExprKind::Minimum, "min"},
      {ExprKind::Maximum, "max"},
      {ExprKind::Conditional, "choose"},
      {ExprKind::Cast, "to"},
      {ExprKind::Lanes, "make"},
  };
  for (const OperatorSpelling& spelling : spellings) {
    if (spelling.kind == kind) return spelling;
  }
  throw Error(ErrorKind::Internal, "a reduction or sub-array is left in the lowered kernel");
}

Binding tighter(Binding binding) { return static_cast<Binding>(static_cast<int>(binding) + 1); }

bool is_ring_operation(const Expr& expr) {
  return expr.is(ExprKind::Sum) || expr.is(ExprKind::Product) || expr.is(ExprKind::Negate);
}

/// Whether the operands of an index's operator are themselves indices.
bool passes_on_index(const Expr& expr) {
  const ExprKind kind = expr->kind;
  return is_ring_operation(expr) || (kind >= ExprKind::Less && kind <= ExprKind::Conditional) ||
         kind == ExprKind::Quotient || kind == ExprKind::Residue || kind == ExprKind::FloorDivide;
}

/// The literal that is in each lane, or null.
Expr uniform_literal(const Expr& expr) {
  const Expr& scalar =
      expr.is(ExprKind::Cast) && expr[0]->type == expr->type.element() ? expr[0] : expr;
  return scalar.is(ExprKind::Integer) || scalar.is(ExprKind::Real) ? scalar : Expr();
}

/// Whether an int64 is made from an int32, which C widens by itself beside another int64.
bool is_widened(const Expr& expr) {
  if (expr->type != int64) return false;
  if (expr.is(ExprKind::Cast)) return expr[0]->type == int32;
  return expr.is(ExprKind::Integer) && expr->integer > INT32_MIN && expr->integer <= INT32_MAX;
}

Expr unwidened(const Expr& expr) {
  if (!is_widened(expr)) return expr;
  return expr.is(ExprKind::Cast) ? expr[0] : expr.with_type(int32);
}

/// Which of the first two operands of an operator that groups from the left has to stay wide.
size_t wide_operand(const Expr& first, const Expr& second) {
  return !is_widened(first) || (first.is(ExprKind::Integer) && is_widened(second)) ? 0 : 1;
}

}  // namespace

Expr verbatim(const std::string& text, const DType& type) {
  return Expr({.kind = ExprKind::Variable, .name = text, .type = type, .integer = 1});
}

Expr subtracted_by(const Expr& term) {
  if (term.is(ExprKind::Negate)) return term[0];
  if (term.is(ExprKind::Integer) && term->type.kind == DType::Kind::Int && term->integer < 0 &&
      term->integer != lowest_value(term->type)) {
    return Expr::integer(-term->integer, term->type);
  }
  const Expr factor =
      term.is(ExprKind::Product) && term[0].is(ExprKind::Integer) ? subtracted_by(term[0]) : Expr();
  if (!factor) return {};
  std::vector<Expr> factors = term->operands;
  factors[0] = factor;
  if (factor.is_integer(1)) factors.erase(factors.begin());
  return factors.size() == 1 ? factors[0] : term.with_operands(std::move(factors));
}

Expr converted(const Expr& value, const DType& type) {
  return value->type == type ? value : convert(strong(value), type);
}

std::string ExprPrinter::operation_name(const Expr& expr) {
  return expr.is(ExprKind::Call) ? expr->name.str() : std::string(spelling_of(expr->kind).name);
}

std::string ExprPrinter::index(const Expr& expr, Binding needed) {
  return print_as(unwidened(expr), true).operand(needed);
}

std::string ExprPrinter::bound(const Expr& expr) {
  return symbols_.reads_data(expr) ? value(expr) : index(expr);
}

Phrase ExprPrinter::print_as(const Expr& expr, bool is_index) {
  const bool outer = std::exchange(is_index_, is_index);
  Phrase phrase = print(expr);
  is_index_ = outer;
  return phrase;
}

Phrase ExprPrinter::print(const Expr& expr) {
  switch (expr->kind) {
    case ExprKind::Integer:
    case ExprKind::Real:
    case ExprKind::Imaginary:
      return literal(expr);
    case ExprKind::Variable:
    case ExprKind::Subscript:
    case ExprKind::Linear:
      return load(expr);
    case ExprKind::Member:
      return {print(expr[0]).operand(Binding::Postfix) + "." +
              library_.field(expr[0]->type, expr->name)};
    case ExprKind::Lane:
      return lane(expr, false);
    case ExprKind::Lanes:
      return vector_literal(expr);
    default:
      break;
  }
  if (is_index_ && !passes_on_index(expr) &&
      (!expr.is(ExprKind::Cast) || symbols_.reads_data(expr))) {
    return print_as(expr, false);
  }
  if (expr.is(ExprKind::Call)) return call(expr);
  const bool by_lanes =
      expr[0]->type.is_vector() || (expr->type.is_vector() && expr.is(ExprKind::Cast));
  return by_lanes ? vector_operation(expr) : operation(expr);
}

std::vector<std::string> ExprPrinter::arguments(const Expr& expr) {
  std::vector<std::string> texts;
  texts.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) texts.push_back(print(operand).text);
  return texts;
}

/// For scalars, and for vectors where the operator is spelled alike.
Phrase ExprPrinter::operation(const Expr& expr) {
  const DType& type = expr->type;
  if (expr.is(ExprKind::Cast)) return convert(expr[0], type);
  if (expr.is(ExprKind::Conditional)) {
    std::string text = print(expr[0]).operand(Binding::Logical);
    text += " ? " + print(expr[1]).operand(Binding::Logical);
    text += " : " + print(expr[2]).text;
    return {std::move(text), Binding::Conditional};
  }
  if (expr[0]->type.is_complex()) {
    if (!expr.is(ExprKind::NotEqual)) return by_recipe(expr);
    return {"!" + library_.call("equal", expr[0]->type, arguments(expr)), Binding::Unary};
  }
  switch (expr->kind) {
    case ExprKind::Sum:
    case ExprKind::Product:
    case ExprKind::Negate:
      return arithmetic(expr);
    case ExprKind::Divide:
      return infix(expr, Binding::Multiplicative);
    case ExprKind::Power:
      return power(expr);
    case ExprKind::BitAnd:
    case ExprKind::BitOr:
    case ExprKind::BitXor:
      return narrowed(infix(expr, Binding::Bitwise), type);
    case ExprKind::BitNot:
      return narrowed({"~" + print(expr[0]).operand(Binding::Unary), Binding::Unary}, type);
    case ExprKind::Not:
      return {"!" + print(expr[0]).operand(Binding::Unary), Binding::Unary};
    case ExprKind::And:
    case ExprKind::Or:
      return infix(expr, Binding::Logical);
    case ExprKind::Minimum:
    case ExprKind::Maximum:
      return by_recipe(expr);
    default:
      break;
  }
  if (is_comparison(expr)) return comparison(expr);
  if (std::optional<Phrase> phrase = by_constant(expr)) return *std::move(phrase);
  if (type.is_vector()) return lane_by_lane(expr);
  if (expr.is(ExprKind::Quotient) || expr.is(ExprKind::Residue))
    return infix(expr, Binding::Multiplicative);
  return by_recipe(expr);
}

// Signed overflow is undefined in C, so values are computed as unsigned.
Phrase ExprPrinter::arithmetic(const Expr& expr) {
  const DType& type = expr->type;
  if (!type.is_integer() || (is_index_ && type.bits >= 32)) return chain(expr, type);
  if (library_.has("wrapped", type.element())) {
    if (type.is_vector()) return lane_by_lane(expr);
    return {library_.call("wrapped", type, {chain(expr, uint32).text})};
  }
  const DType working = type.bits < 32 && !type.is_vector() ? uint32 : unsigned_like(type);
  return working == type ? chain(expr, type) : cast(chain(expr, working), type);
}

Phrase ExprPrinter::term(const Expr& expr, const DType& working) {
  if (expr->type == working) return print(expr);
  if (is_ring_operation(expr)) return chain(expr, working);
  if (expr.is(ExprKind::Cast) && expr[0]->type.is_integer() && !working.is_vector() &&
      expr->type.bits == working.bits) {
    return cast(print(expr[0]), working);
  }
  return expr.is(ExprKind::Integer) ? literal(converted(expr, working))
                                    : cast(print(expr), working);
}

Phrase ExprPrinter::print_unwidened(const Expr& expr) {
  if (!is_widened(expr)) return print(expr);
  if (expr.is(ExprKind::Cast)) return print(expr[0]);
  return {std::to_string(expr->integer), expr->integer < 0 ? Binding::Unary : Binding::Postfix};
}

Phrase ExprPrinter::chain(const Expr& expr, const DType& working) {
  if (expr.is(ExprKind::Negate)) {
    return {"-" + term(expr[0], working).operand(Binding::Postfix), Binding::Unary};
  }
  const Binding binding = expr.is(ExprKind::Sum) ? Binding::Additive : Binding::Multiplicative;
  const auto subtracted = [&](size_t i) {
    return i > 0 && expr.is(ExprKind::Sum) ? subtracted_by(expr[i]) : Expr();
  };
  const bool widens = working == int64 && expr->operands.size() > 1;
  const Expr second = widens ? subtracted(1) : Expr();
  const size_t wide = widens ? wide_operand(expr[0], second ? second : expr[1]) : 0;
  std::string text;
  for (size_t i = 0; i < expr->operands.size(); ++i) {
    const Expr negated = subtracted(i);
    const Expr& part = negated ? negated : expr[i];
    if (i > 0) text += negated ? " - " : binding == Binding::Additive ? " + " : " * ";
    Phrase phrase = widens && i != wide     ? print_unwidened(part)
                    : working == expr->type ? print(part)
                                            : term(part, working);
    text += std::move(phrase).operand(i > 0 ? tighter(binding) : binding);
  }
  return {std::move(text), binding};
}

Phrase ExprPrinter::infix(const Expr& expr, Binding binding) {
  Binding needed = tighter(binding);
  if (binding == Binding::Comparison) needed = Binding::Additive;
  if (binding == Binding::Bitwise) needed = Binding::Unary;
  std::string text;
  const bool widens = expr[0]->type == int64 && expr->operands.size() > 1;
  const size_t wide = widens ? wide_operand(expr[0], expr[1]) : 0;
  for (size_t i = 0; i < expr->operands.size(); ++i) {
    if (i > 0) text += spelling_of(expr->kind).symbol;
    text += (widens && i != wide ? print_unwidened(expr[i]) : print(expr[i])).operand(needed);
  }
  return {std::move(text), binding};
}

// NVIDIA's compiler makes a minimum of `a < b ? a : b`, unless keys are compared instead.
bool ExprPrinter::compares_keys(const Expr& comparison) {
  const DType type = comparison[0]->type.element();
  return library_.may_reach_nvidia() && type.is_integer() && !comparison.is(ExprKind::Equal) &&
         !comparison.is(ExprKind::NotEqual) && !is_index_ && symbols_.reads_data(comparison[0]) &&
         symbols_.reads_data(comparison[1]) && library_.has("order_key", type);
}

Phrase ExprPrinter::comparison(const Expr& expr) {
  if (!compares_keys(expr)) return infix(expr, Binding::Comparison);
  const DType& type = expr[0]->type;
  const auto key = [&](const Expr& operand) {
    return library_.call("order_key", type, {print(operand).text});
  };
  return {key(expr[0]).append(spelling_of(expr->kind).symbol) + key(expr[1]), Binding::Comparison};
}

/// A division or shift of integers by a literal that leaves no special case.
std::optional<Phrase> ExprPrinter::by_constant(const Expr& expr) {
  const DType& type = expr->type;
  const Expr constant = uniform_literal(expr[1]);
  if (!constant.is(ExprKind::Integer) || constant->integer < 0) return std::nullopt;
  const int64_t n = constant->integer;
  const auto with = [&](Phrase left, const char* symbol, int64_t right) {
    return Phrase{std::move(left).operand(Binding::Unary) + symbol +
                      print(unwidened(converted(Expr::integer(right, type.element()), type)))
                          .operand(Binding::Unary),
                  Binding::Bitwise};
  };
  if (expr.is(ExprKind::ShiftLeft) || expr.is(ExprKind::ShiftRight)) {
    if (n >= type.bits) return std::nullopt;
    if (expr.is(ExprKind::ShiftRight)) return narrowed(with(print(expr[0]), " >> ", n), type);
    if (type.kind == DType::Kind::UInt) return narrowed(with(print(expr[0]), " << ", n), type);
    const DType bits = unsigned_like(type);
    return cast(operation(Expr::make(ExprKind::ShiftLeft,
                                     {converted(expr[0], bits), converted(constant, bits)}, bits)),
                type);
  }
  const bool divides = expr.is(ExprKind::FloorDivide) || expr.is(ExprKind::Quotient);
  if (const auto divisor = static_cast<uint64_t>(n); std::has_single_bit(divisor)) {
    return narrowed(divides ? with(print(expr[0]), " >> ", std::countr_zero(divisor))
                            : with(print(expr[0]), " & ", n - 1),
                    type);
  }
  if (n == 0) return std::nullopt;
  if (type.kind == DType::Kind::Int &&
      (expr.is(ExprKind::FloorDivide) || expr.is(ExprKind::Remainder))) {
    if (type.is_vector()) return std::nullopt;
    return Phrase{library_.call(operation_name(expr) + "_by", type, arguments(expr))};
  }
  return narrowed(
      infix(Expr::make(divides ? ExprKind::Quotient : ExprKind::Residue, expr->operands, type),
            Binding::Multiplicative),
      type);
}

Phrase ExprPrinter::by_recipe(const Expr& expr) {
  const DType& type = expr->operands.back()->type;
  std::string name = operation_name(expr);
  if (is_index_ && expr->operands.size() == 2 && !expr[0].is(expr->kind) &&
      !expr[1].is(expr->kind) && library_.has(name + "_bound", type))
    name += "_bound";
  if (expr.is(ExprKind::Call) || expr.is(ExprKind::Negate))
    return {library_.call(name, type, arguments(expr))};
  // Compilers limit the nesting of brackets, and ISPC's time doubles with each nested call. So a
  // long chain of calls goes in stretches, each a function with a statement for each call.
  constexpr size_t longest_stretch = 64;
  const bool is_long = dialect_.uniform.empty() ? expr->operands.size() > longest_stretch
                                                : expr->operands.size() > 4 && !type.is_integer();
  if (const std::vector<Expr>& all = expr->operands; is_long) {
    std::string text = print(all[0]).text;
    for (size_t at = 1; at < all.size(); at += longest_stretch - 1) {
      std::vector<Expr> stretch = {verbatim("", type)};
      for (size_t i = at; i < std::min(all.size(), at + longest_stretch - 1); ++i)
        stretch.push_back(all[i]);
      std::vector<std::string> texts = arguments(expr.with_operands(stretch));
      texts[0] = std::move(text);
      text = outline(expr.with_operands(std::move(stretch)),
                     [&](const std::vector<Expr>& x) {
                       std::string steps;
                       for (size_t i = 1; i < x.size(); ++i)
                         steps += "  a0 = " + value(expr.with_operands({x[0], x[i]})) + ";\n";
                       return steps + "  return a0;";
                     }) +
             "(" + join(texts, ", ") + ")";
    }
    return {std::move(text)};
  }
  std::string text = print(unwidened(expr[0])).text;
  for (size_t i = 1; i < expr->operands.size(); ++i) {
    const bool subtracts = expr.is(ExprKind::Sum) && expr[i].is(ExprKind::Negate);
    text =
        library_.call(subtracts ? "sub" : name, type,
                      {std::move(text), print(subtracts ? expr[i][0] : unwidened(expr[i])).text});
  }
  return {std::move(text)};
}

Phrase ExprPrinter::power(const Expr& expr) {
  const DType& type = expr->type;
  const Expr exponent = uniform_literal(expr[1]);
  if (exponent.is(ExprKind::Real) && exponent->real >= 1 && exponent->real < 8 &&
      exponent->real == static_cast<int>(exponent->real)) {
    const auto n = static_cast<int>(exponent->real);
    if (!type.is_vector()) {
      return {library_.call("small_power", type, {print(expr[0]).text, std::to_string(n)})};
    }
    const Expr call({.kind = ExprKind::Call,
                     .name = fmt::format("power{}", n),
                     .operands = {expr[0]},
                     .type = type});
    return outlined(call, [&](const std::vector<Expr>& x) {
      return Expr::make(ExprKind::Product, std::vector(n, x[0]), type);
    });
  }
  return type.is_vector() ? lane_by_lane(expr) : by_recipe(expr);
}

Phrase ExprPrinter::call(const Expr& expr) {
  if (calls_extension(expr)) {
    const Extension::Function function = library_.foreign_function(expr);
    if (expr->type.is_vector() && !function.results.front().is_vector()) return lane_by_lane(expr);
    return {function.name_in_target + "(" + join(arguments(expr), ", ") + ")"};
  }
  const Builtin* builtin = find_builtin(expr->name);
  const DType& type = expr->operands.back()->type;
  if (builtin != nullptr && builtin->family == Builtin::Family::Random) {
    return {random_function(*builtin, library_, *this) + "(" + join(arguments(expr), ", ") + ")"};
  }
  if (builtin != nullptr && builtin->family == Builtin::Family::Misalignment) {
    return cast(
        {fmt::format("({}){} % 16 / {}", library_.type(uint64), address(expr[0]), type.size()),
         Binding::Multiplicative},
        int32);
  }
  if (builtin != nullptr && builtin->family == Builtin::Family::Complex && !type.is_vector())
    return {library_.call("make", expr->type, arguments(expr))};
  if (builtin != nullptr && builtin->family == Builtin::Family::Shuffle) {
    return {library_.call("shuffle", expr->type, arguments(expr))};
  }
  if (type.is_vector()) return vector_operation(expr);
  if (builtin != nullptr && builtin->family == Builtin::Family::Bessel &&
      !library_.has(expr->name.str(), type)) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("{} has no function '{}'", dialect_.name, expr->name),
                {.span = expr->span, .fix = "use the C or CUDA target"});
  }
  return {by_recipe(expr).text, builtin != nullptr && builtin->family == Builtin::Family::Bessel
                                    ? Binding::Unary
                                    : Binding::Postfix};
}

Phrase ExprPrinter::convert(const Expr& expr, const DType& type) {
  const DType& from = expr->type;
  if (from == type) return print(expr);
  if (from == float16) {
    const std::string single = library_.call("from_half", float32, {print(expr).text});
    return convert(verbatim(single, float32), type);
  }
  if (type.is_bool()) {
    return operation(
        Expr::make(ExprKind::NotEqual, {expr, converted(Expr::integer(0, int32), from)}, type));
  }
  if (type == float16) {
    const DType wide = from.bits > 16 && from != float32 ? float64 : float32;
    return {library_.call("to_half", wide, {convert(expr, wide).text})};
  }
  if (!type.is_complex()) return cast(print(expr), type);
  const DType part = real_part_type(type);
  if (!from.is_complex()) return {library_.call("make", type, {convert(expr, part).text, "0"})};
  return outlined(Expr::cast(type, expr), [&](const std::vector<Expr>& z) {
    const std::string& name = z[0]->name.str();
    return verbatim(library_.call("make", type, {name + ".real", name + ".imag"}), type);
  });
}

Phrase ExprPrinter::cast(Phrase phrase, const DType& type) {
  const std::string name = library_.type(type);
  if (type.is_vector()) return {fmt::format(fmt::runtime(dialect_.vector_cast), name, phrase.text)};
  return {"(" + name + ")" + std::move(phrase).operand(Binding::Unary), Binding::Unary};
}

/// Undoes C's promotion of narrow scalars to int.
Phrase ExprPrinter::narrowed(Phrase phrase, const DType& type) {
  return type.bits < 32 && !type.is_vector() ? cast(std::move(phrase), type) : phrase;
}

}  // namespace polyloom
