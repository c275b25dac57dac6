#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "polyloom/expr.hpp"

namespace polyloom {

/// A client's own reduction over tuples of values. It must be associative, and need not commute.
class CustomReduction {
 public:
  virtual ~CustomReduction() = default;

  /// The types of the accumulators, which the other two are given.
  [[nodiscard]] virtual std::vector<DType> result_types(
      const std::vector<DType>& operands) const = 0;
  [[nodiscard]] virtual std::vector<Expr> neutral(const std::vector<DType>& types) const = 0;
  [[nodiscard]] virtual std::vector<Expr> combine(const std::vector<DType>& types,
                                                  const std::vector<Expr>& left,
                                                  const std::vector<Expr>& right) const = 0;
};

/// Gives the reduction of a name, or null.
using ReductionParser = std::function<std::shared_ptr<const CustomReduction>(Name)>;

/// Lets the kernels of this process write `name(i, a[i])` for each name that `parser` knows.
void register_reduction_parser(ReductionParser parser);

/// What the first parser to know the name gives, or null.
[[nodiscard]] std::shared_ptr<const CustomReduction> find_custom_reduction(Name name);

}  // namespace polyloom
