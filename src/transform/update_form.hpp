#pragma once

#include <optional>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// A statement of the form `x = x op term`.
struct UpdateForm {
  Name operation;  ///< The reduction of that operator: "sum", "product", "min" or "max".
  Expr term;
  bool subtracts = false;

  /// `x op value`
  [[nodiscard]] Expr applied(const Expr& x, const Expr& value) const;
  [[nodiscard]] Expr reduced(const std::vector<Name>& inames, const Expr& value) const;
};

/// Goes by the shape of the statement alone: the term may read the same array.
[[nodiscard]] std::optional<UpdateForm> as_update(const Statement& statement);

}  // namespace polyloom
