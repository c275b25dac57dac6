#pragma once

#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives each untyped temporary and written argument the promotion of what is stored in it, as far
/// as the known types decide. Untyped domain parameters become `index_type`.
[[nodiscard]] Kernel infer_types(Kernel kernel);

/// Throws an error that names the variables still without a type, and how to give them one.
void require_types(const Kernel& kernel);

/// The types of expressions in a kernel, which must outlive the scope.
class TypeScope {
 public:
  explicit TypeScope(const Kernel& kernel) : kernel_(kernel) {}

  /// Adds a name that the kernel does not know, or overrides the type of one that it does.
  void declare(Name name, const DType& type) { declared_[name] = type; }

  /// Unknown if it depends on an untyped variable. Weak literals alone give int32 or float64.
  [[nodiscard]] DType type_of(const Expr& expr) const;
  /// One type per result of a call or reduction.
  [[nodiscard]] std::vector<DType> result_types(const Expr& expr) const;

  /// `expr` with a type on every node and a `Cast` for every conversion, so that the operands of
  /// an operator have the type that it computes in. An access that already has a type keeps it.
  /// If `destination` is known, the result is converted to it last.
  [[nodiscard]] Expr annotate(const Expr& expr, const DType& destination = {}) const;

 private:
  const Kernel& kernel_;
  NameMap<DType> declared_;
};

}  // namespace polyloom
