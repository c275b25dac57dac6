#pragma once

#include "parse/expression.hpp"
#include "polyloom/draft.hpp"

namespace polyloom::syntax {

/// Reads "{id=a, dep=b:c, ...}" and adds what it says to `draft`.
void read_attributes(Lexer& lexer, ExprParser& expressions, StatementDraft& draft);

}  // namespace polyloom::syntax
