#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emit/library.hpp"
#include "emit/symbols.hpp"

namespace polyloom {

/// How tightly an operator of C binds, loosest first.
enum class Binding : uint8_t {
  Conditional,
  Logical,
  Comparison,
  Bitwise,  ///< Also shifts. Beside any other operator they get parentheses, for the reader.
  Additive,
  Multiplicative,
  Unary,
  Postfix,
};

/// The source text of an expression.
struct Phrase {
  std::string text;
  Binding binding = Binding::Postfix;

  /// In parentheses if it binds more loosely than `needed`.
  [[nodiscard]] std::string operand(Binding needed) && {
    return binding < needed ? "(" + text + ")" : std::move(text);
  }
};

/// Prints annotated expressions so that they compute what NumPy would.
class ExprPrinter {
 public:
  ExprPrinter(const Kernel& kernel, Library& library, Symbols& symbols)
      : kernel_(kernel), library_(library), symbols_(symbols), dialect_(library.dialect()) {}

  /// Integers wrap around.
  [[nodiscard]] std::string value(const Expr& expr) { return print_as(expr, false).text; }
  /// Its sums and products are taken not to overflow.
  [[nodiscard]] std::string index(const Expr& expr, Binding needed = Binding::Conditional);
  /// For a bound or condition: an index, unless it reads data.
  [[nodiscard]] std::string bound(const Expr& expr);
  /// An assignment, without the semicolon.
  [[nodiscard]] std::string store(const Expr& target, const Expr& value);
  [[nodiscard]] std::string address(const Expr& target);
  /// An element of a constant table.
  [[nodiscard]] std::string initializer(const Expr& literal, const DType& type);

  /// The names of the operations that the printer has recipes for.
  [[nodiscard]] static std::string operation_name(const Expr& expr);

 private:
  // expressions.cpp
  [[nodiscard]] Phrase print(const Expr& expr);
  [[nodiscard]] Phrase print_as(const Expr& expr, bool is_index);
  [[nodiscard]] std::vector<std::string> arguments(const Expr& expr);
  [[nodiscard]] Phrase operation(const Expr& expr);
  [[nodiscard]] Phrase arithmetic(const Expr& expr);
  [[nodiscard]] Phrase print_unwidened(const Expr& expr);
  [[nodiscard]] Phrase chain(const Expr& expr, const DType& working);
  [[nodiscard]] Phrase term(const Expr& expr, const DType& working);
  [[nodiscard]] Phrase infix(const Expr& expr, Binding binding);
  [[nodiscard]] bool compares_keys(const Expr& comparison);
  [[nodiscard]] Phrase comparison(const Expr& expr);
  [[nodiscard]] std::optional<Phrase> by_constant(const Expr& expr);
  [[nodiscard]] Phrase by_recipe(const Expr& expr);
  [[nodiscard]] Phrase power(const Expr& expr);
  [[nodiscard]] Phrase call(const Expr& expr);
  [[nodiscard]] Phrase convert(const Expr& expr, const DType& type);
  [[nodiscard]] Phrase cast(Phrase phrase, const DType& type);
  [[nodiscard]] Phrase narrowed(Phrase phrase, const DType& type);

  // literals.cpp
  [[nodiscard]] Phrase literal(const Expr& expr);
  [[nodiscard]] Phrase real_literal(double value, const DType& type);

  // accesses.cpp
  [[nodiscard]] Phrase load(const Expr& access);
  [[nodiscard]] std::string subscript(const Expr& offset);
  [[nodiscard]] Expr shielded(const Expr& offset, bool is_global);
  [[nodiscard]] Phrase place(const Expr& target);
  [[nodiscard]] Phrase lane(const Expr& expr, bool is_target);
  [[nodiscard]] Phrase image_access(const Expr& access, const Expr& written);
  [[nodiscard]] std::optional<std::string> move_vector(const Expr& access, const Expr& written);

  // vectors.cpp
  [[nodiscard]] Phrase vector_operation(const Expr& expr);
  [[nodiscard]] Phrase vector_literal(const Expr& expr);
  [[nodiscard]] std::optional<Phrase> picked_lanes(const Expr& expr);
  [[nodiscard]] Phrase splat(const Expr& expr);
  [[nodiscard]] Phrase mask(const Expr& condition, const DType& type);
  [[nodiscard]] Expr order_keys(const Expr& vector);
  [[nodiscard]] Phrase lane_by_lane(const Expr& expr);
  /// Calls a function of the operands of `expr`, whose result `body` gives from its parameters.
  [[nodiscard]] Phrase outlined(const Expr& expr,
                                const std::function<Expr(const std::vector<Expr>&)>& body);

  /// Defines such a function, whose statements `body` gives, and returns its name.
  [[nodiscard]] std::string outline(
      const Expr& expr, const std::function<std::string(const std::vector<Expr>&)>& body);

  const Kernel& kernel_;
  Library& library_;
  Symbols& symbols_;
  const Dialect& dialect_;

  bool is_index_ = false;
};

/// Stands for `text`, which must bind as tightly as a name.
[[nodiscard]] Expr verbatim(const std::string& text, const DType& type);
[[nodiscard]] inline bool is_verbatim(const Expr& expr) {
  return expr.is(ExprKind::Variable) && expr->integer != 0;
}
/// What a term subtracts, or null if it adds.
[[nodiscard]] Expr subtracted_by(const Expr& term);
[[nodiscard]] Expr lane_of(const Expr& vector, int64_t lane);
/// `value`, in a cast unless it has that type.
[[nodiscard]] Expr converted(const Expr& value, const DType& type);

}  // namespace polyloom
