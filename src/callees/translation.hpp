#pragma once

#include "callees/call.hpp"

namespace polyloom::callees {

/// What the names of a callee stand for at one call.
struct Translation {
  /// A scalar input.
  struct Value {
    Expr typed;
    Expr index;        ///< With no conversion, so that it stays affine.
    Expr beside_data;  ///< For a subscript that is not exact: as wide as `typed`, but with no cast.
    Expr size;         ///< In terms of the caller's arguments, even if a temporary holds it.
  };

  const Kernel& caller;
  const Kernel& callee;
  NameMap<Name> names = {};  ///< Of inames and temporaries.
  NameMap<Value> values = {};
  NameMap<Part> parts = {};

  [[nodiscard]] Expr expr(const Expr& original) const { return translate(original, &Value::typed); }
  [[nodiscard]] Expr size(const Expr& original) const {
    return simplify_index(translate(original, &Value::size));
  }
  [[nodiscard]] Affine affine(const Affine& original) const;
  [[nodiscard]] Conjunction constraints(Conjunction original) const;
  [[nodiscard]] NameSet inames(const NameSet& original) const;
  /// The extents of one of the callee's arrays; null where it does not know them.
  [[nodiscard]] std::vector<Expr> extents(const Variable& array) const;
  /// Makes a statement of C code work with the caller's names.
  void adapt_code(const Statement& original, Statement& translated) const;

 private:
  [[nodiscard]] Expr subscript(const Expr& original) const;
  [[nodiscard]] Expr translate(const Expr& original, Expr Value::*form) const;
  [[nodiscard]] Name name_for_code(Name original, const Statement& user) const;
};

}  // namespace polyloom::callees
