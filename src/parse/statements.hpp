#pragma once

#include <deque>
#include <vector>

#include "parse/expression.hpp"
#include "polyloom/draft.hpp"

namespace polyloom::syntax {

/// A `for` block.
struct LoopBlock {
  std::vector<Name> inames;  ///< Its own, after those of the blocks around it.
  Span span = {};
};

struct ParsedStatement : StatementDraft {
  size_t block = 0;  ///< The innermost `for` block around it.
};

struct Body {
  std::deque<ParsedStatement> statements;
  std::vector<Rule> rules;
  std::vector<LoopBlock> blocks = {LoopBlock{}};  ///< The first stands for the top level.
};

/// Collects statements and rules, and hands what a block says to each statement inside it.
class BodyParser {
 public:
  void parse(const Text& text);
  void add(StatementDraft draft);
  void add(Rule rule) { body_.rules.push_back(std::move(rule)); }
  /// Throws if a block is still open.
  [[nodiscard]] Body finish();

 private:
  struct OpenBlock {
    StatementDraft shared;  ///< From this block and those around it.
    size_t loop_block = 0;
    bool awaits_else = false;  ///< If so, the last of the predicates is this branch's condition.
    Span span = {};
  };

  bool block_line(Lexer& lexer, ExprParser& expressions);
  OpenBlock& open_block(Lexer& lexer);
  void open_loops(Lexer& lexer);
  void next_branch(Lexer& lexer, ExprParser& expressions);

  Body body_;
  std::vector<OpenBlock> open_;
};

}  // namespace polyloom::syntax
