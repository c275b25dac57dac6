#pragma once

#include <optional>
#include <vector>

#include "ir/operators.hpp"
#include "parse/lexer.hpp"

namespace polyloom::syntax {

/// The infix operator that a token spells, or null.
[[nodiscard]] const Infix* find_infix(const Token& token);

/// Whether `word(...)` is read as something other than a call.
[[nodiscard]] bool is_special_call(std::string_view word);

/// Reads expressions by precedence climbing. Sums and products are read in a loop, so only
/// nesting is limited, not their length.
class ExprParser {
 public:
  explicit ExprParser(Lexer& lexer) : lexer_(lexer) {}

  Expr expression() { return operators(Precedence::Conditional); }
  /// An expression with no operator outside brackets.
  Expr operand() { return operators(Precedence::Atom); }
  /// A type's name, as in "float32" or "np.int64".
  DType type();

 private:
  Expr operators(Precedence lowest);
  Expr prefixed(Precedence lowest);
  Expr infix(Expr left, const Infix& first, uint32_t begin);
  Expr comparisons(Expr left, uint32_t begin, int64_t nodes_before);
  Expr atom();
  Expr named();
  Expr subscript(ExprNode node, uint32_t begin);
  Expr index();
  Expr call(ExprNode node, uint32_t begin);
  std::vector<Expr> arguments(const Token& open);
  std::optional<std::vector<Name>> bracketed_names();
  std::optional<std::vector<Name>> reduced_inames(bool needs_list);
  Name reduction_operation();
  Expr sub_array();

  /// A node that spans from `begin` to here. `add_level` also counts toward the tree's height.
  Expr add(ExprNode&& node, uint32_t begin);
  Expr add_level(ExprNode&& node, uint32_t begin);

  Lexer& lexer_;
  int depth_ = 0;
  int height_ = 0;  ///< Of the tallest tree made in the innermost call of `operators`.
  int64_t nodes_ = 0;
};

}  // namespace polyloom::syntax
