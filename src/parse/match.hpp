#pragma once

#include "parse/lexer.hpp"
#include "polyloom/match.hpp"

namespace polyloom::syntax {

/// Reads a match expression, up to the first token that cannot continue it.
[[nodiscard]] Match read_match(Lexer& lexer);

}  // namespace polyloom::syntax
