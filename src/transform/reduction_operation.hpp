#pragma once

#include <vector>

#include "polyloom/custom_reduction.hpp"

namespace polyloom {

/// The algebra of one kind of reduction. Values are tuples: `argmin` has a value and an index,
/// a segmented sum a value and a flag, the others one element.
class ReductionOperation {
 public:
  explicit ReductionOperation(const Expr& reduction);

  [[nodiscard]] bool commutes() const { return !is_segmented_ && !custom_; }
  [[nodiscard]] std::vector<Expr> neutral(const std::vector<DType>& types) const;
  [[nodiscard]] std::vector<Expr> combine(const std::vector<DType>& types,
                                          const std::vector<Expr>& left,
                                          const std::vector<Expr>& right) const;

 private:
  std::shared_ptr<const CustomReduction> custom_;
  ExprKind operator_ = ExprKind::Sum;
  bool tracks_index_ = false;
  bool is_segmented_ = false;
};

}  // namespace polyloom
