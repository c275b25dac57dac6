#pragma once

#include <optional>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// A statement of the form `x = x op term`.
struct UpdateForm {
  Name operation;  ///< The reduction of that operator: "sum", "product", "min" or "max".
  Expr steps;      ///< The operator on all that is applied to `x`, one operand after the other.
  bool subtracts = false;

  /// All steps as one. Each was computed in `type`, the type of `x op ...`, and still is.
  [[nodiscard]] Expr term(const Kernel& kernel, const DType& type) const;

  /// `x op value`
  [[nodiscard]] Expr applied(const Expr& x, const Expr& value) const;
  [[nodiscard]] Expr reduced(const std::vector<Name>& inames, const Expr& value) const;
};

/// Goes by the shape of the statement alone: the term may read the same array.
[[nodiscard]] std::optional<UpdateForm> as_update(const Statement& statement);

}  // namespace polyloom
