#pragma once

#include <span>
#include <vector>

#include "polyloom/expr.hpp"

namespace polyloom::runtime {

/// An integer expression over numbered variables, quick to evaluate at each call.
class Formula {
 public:
  Formula() = default;
  /// Null if `expr` is null or names anything that has no number.
  Formula(const Expr& expr, const NameMap<size_t>& numbers);

  explicit operator bool() const { return static_cast<bool>(expr_); }
  [[nodiscard]] const Expr& expr() const { return expr_; }
  [[nodiscard]] bool is_variable() const { return expr_.is(ExprKind::Variable); }

  struct Use {
    size_t number = 0;
    bool is_linear = false;  ///< The value is `a*variable + b` once the others are fixed.
  };
  [[nodiscard]] const std::vector<Use>& variables() const { return variables_; }

  /// Throws on overflow or division by zero.
  int64_t operator()(std::span<const int64_t> values) const {
    return steps_.size() == 1 ? leaf(steps_[0], values) : value_at(0, values);
  }

 private:
  /// A node, which its operands follow.
  struct Step {
    ExprKind kind = ExprKind::Integer;
    int64_t value = 0;  ///< A constant, or a variable's number.
    size_t end = 0;     ///< Past its last operand.
    Expr expr = {};
  };

  static int64_t leaf(const Step& step, std::span<const int64_t> values) {
    return step.kind == ExprKind::Integer ? step.value : values[static_cast<size_t>(step.value)];
  }
  void append(const Expr& expr, const NameMap<size_t>& numbers);
  [[nodiscard]] int64_t value_at(size_t at, std::span<const int64_t> values) const;
  [[nodiscard]] int64_t fold(size_t at, std::span<const int64_t> values) const;
  [[nodiscard]] int64_t interpret(size_t at, std::span<const int64_t> values) const;
  [[noreturn]] void fail() const;

  Expr expr_;
  std::vector<Step> steps_;
  std::vector<Use> variables_;
};

}  // namespace polyloom::runtime
