#pragma once

#include <optional>

#include "parse/lexer.hpp"

namespace polyloom::syntax {

/// Takes a number token: "12", "0xff", "1e-3", "2.5f", "1j". The node has no span yet.
[[nodiscard]] ExprNode read_number(Lexer& lexer, bool is_negative);

/// A weak literal as one of `type`, if that is of its kind and can hold it.
[[nodiscard]] std::optional<ExprNode> typed_literal(const Expr& literal, const DType& type);

}  // namespace polyloom::syntax
