#pragma once

#include <string>
#include <vector>

#include "analysis/functions.hpp"
#include "analysis/types.hpp"
#include "analysis/types_values.hpp"

namespace polyloom {

/// The typing rules. Whatever has an operand of unknown type is itself unknown.
class Annotator {
 public:
  enum class Purpose : uint8_t {
    Inference,  ///< Only types matter, and the expression is as the user wrote it.
    Query,      ///< Only types matter.
    Code,       ///< Anything unknown is an error.
  };
  /// What an integer expression is for.
  enum class Use : uint8_t {
    Value,
    Index,   ///< As a value, but it stays an integer where uint64 meets a signed type.
    Offset,  ///< The terms of its sums and products are widened to signed types.
    Bound,   ///< All its variables are, and count as sizes.
  };

  /// `declared` and `provisional` hide the kernel's variables.
  Annotator(const Kernel& kernel, Purpose purpose,
            const NameMap<TypeScope::Declared>* declared = nullptr,
            const NameMap<Typed>* provisional = nullptr)
      : kernel_(kernel), purpose_(purpose), declared_(declared), provisional_(provisional) {}

  [[nodiscard]] Typed visit(const Expr& expr, Use use = Use::Value) const;
  /// One value per result. Only the first of a call or reduction has an expression.
  [[nodiscard]] std::vector<Typed> results(const Expr& expr, Use use = Use::Value) const;
  [[nodiscard]] Expr index(const Expr& expr, Use use) const;

  /// Converts as an assignment does. `where` is blamed if that is not possible.
  [[nodiscard]] static Expr store(const Typed& value, const DType& type, const Expr& where);

 private:
  using Operands = std::vector<Typed>;

  // types_accesses.cpp
  [[nodiscard]] Typed access(const Expr& expr) const;
  [[nodiscard]] Typed symbol(const Expr& expr) const;
  [[nodiscard]] Typed with_range(Typed variable) const;
  /// Whether it computes with sizes alone, of which one is unsigned or short. The checks read such
  /// a condition or subscript as exact.
  [[nodiscard]] bool may_wrap_early(const Expr& expr) const;

  [[nodiscard]] Typed member(const Expr& expr) const;
  [[nodiscard]] Typed lane(const Expr& expr) const;
  [[nodiscard]] Typed cast(const Expr& expr) const;

  // types_operators.cpp
  [[nodiscard]] Typed operation(const Expr& expr, Use use) const;
  [[nodiscard]] static Typed apply(ExprKind kind, const Expr& where, Operands operands, Use use);
  /// The same, in 64 bits if sizes among the operands need that.
  [[nodiscard]] static Typed apply_exactly(ExprKind kind, const Expr& where, Operands operands,
                                           Use use);
  [[nodiscard]] static Typed lanes(const Expr& where, const Operands& operands, DType type);

  // types_calls.cpp
  [[nodiscard]] Operands call(const Expr& expr, Use use) const;
  [[nodiscard]] Operands extension_call(const Expr& expr, const Operands& arguments) const;
  [[nodiscard]] static Typed builtin_call(const Expr& expr, const Builtin& builtin,
                                          const Operands& arguments);
  [[nodiscard]] Operands reduction(const Expr& expr) const;

  const Kernel& kernel_;
  Purpose purpose_;
  const NameMap<TypeScope::Declared>* declared_;
  const NameMap<Typed>* provisional_;
};

/// Where only types matter, this is the value of anything of `type` that is not weak. Null unless
/// that is float32 or float64, whose expressions no rule looks at.
[[nodiscard]] const Expr& stand_in(const DType& type);

/// A node that stands where `where` stood.
[[nodiscard]] Expr typed_node(ExprKind kind, const Expr& where, std::vector<Expr> operands,
                              const DType& type, Name name = {});

/// An operation that converts `operands` to `computed.type` and gives that type, or `result`.
/// float16 goes through float32.
[[nodiscard]] Typed compute(ExprKind kind, const Expr& where, const std::vector<Typed>& operands,
                            const Typed& computed, const DType& result = {}, Name name = {});

/// The combination of all `operands`; an error if they are not numbers or do not combine.
[[nodiscard]] Typed common_type(const std::vector<Typed>& operands, const Expr& where);

[[nodiscard]] Error type_error(const Expr& where, std::string message, std::string fix = {});

}  // namespace polyloom
