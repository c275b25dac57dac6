#pragma once

#include <functional>
#include <vector>

#include "analysis/iteration.hpp"

namespace polyloom::callees {

/// The elements of a caller's array that a callee sees as an array of its own.
struct Part {
  struct Sweep {
    Name iname;
    Affine first;
    std::vector<Affine> counts;  ///< It has the least of these many values.
  };
  Expr element;  ///< In terms of the swept inames.
  std::vector<Sweep> sweeps = {};

  /// The element that the callee means by `indices` into an array of these `extents`. If the two
  /// differ in their number of axes, both count their elements in C order.
  [[nodiscard]] Expr at(const Kernel& caller, std::vector<Expr> indices,
                        const std::vector<Expr>& extents) const;
};

/// Whether the same indices into the two mean the same elements.
[[nodiscard]] bool are_same_elements(const Kernel& caller, const Part& a, const Part& b);

/// What a call gives for one argument of the callee.
struct Passed {
  const Variable* parameter;
  std::optional<size_t> operand =
      {};  ///< Its position among the call's operands, if it is an input.
  std::optional<size_t> target = {};
  Expr value = {};  ///< For a scalar input. Otherwise `part` has it.
  Part part = {};
};

/// A kernel whose statements are being rebuilt, some calls among them as several statements.
class Caller {
 public:
  explicit Caller(const Kernel& kernel) : before(kernel), spaces(kernel), after(kernel) {
    after.statements = {};
  }

  /// Pairs inputs with the operands of `call`, and outputs with its targets, in order.
  [[nodiscard]] std::vector<Passed> bind(const Statement& call, const Kernel& callee) const;

  [[nodiscard]] Name fresh_name(const std::string& base);
  [[nodiscard]] Name fresh_id(const std::string& base);

  /// A statement with the loops, conditions, dependencies and attributes of `call`.
  [[nodiscard]] Statement beside(const Statement& call, const std::string& id);

  /// Computes `value` once into a new temporary, which it returns, and makes `call` wait for that.
  Expr store_ahead(Statement& call, const std::string& base, const Expr& value, const DType& type);

  /// Keeps each statement, except that `replace` adds those that stand for a call of a kernel that
  /// is `chosen`. The result takes and returns the same arguments, and has no inames that only the
  /// replaced calls swept.
  [[nodiscard]] Kernel replace_calls(const std::function<bool(Name)>& chosen,
                                     const std::function<void(const Statement&)>& replace);

  const Kernel& before;
  const IterationSpaces spaces;
  Kernel after;

 private:
  [[nodiscard]] Statement with_settled_conditions(Statement call);
  [[nodiscard]] Part part_of(const Expr& given, const Statement& call,
                             const Variable& parameter) const;

  /// A name is a key once it is given away. The value is the next suffix to try after it.
  NameMap<size_t> names_;
  NameMap<size_t> ids_;
};

/// The kernel of this name. Throws an error with a suggestion if there is none.
const Kernel& require_kernel(const Program& program, Name name);

}  // namespace polyloom::callees
