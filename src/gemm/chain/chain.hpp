#pragma once

#include <optional>
#include <vector>

#include "gemm/chain/sparsity.hpp"

namespace polyloom::gemm {

/// An operation as a sequence of products of two matrices each.
///
///     Q += K*I*S + L*I*T    ->    part0 = I*S;  part1 = I*T;  Q += K*part0 + L*part1
///
/// Rows and columns are counted as in the factors' boxes, after any transposition.
struct Chain {
  /// `alpha*left*right`, or `alpha*right`. Both are positions in `values`.
  struct Product {
    Coefficient alpha = 1;
    std::optional<size_t> left = {};
    size_t right = 0;
    Range inner = {};  ///< Outside it, the left's column or the right's row adds nothing.
  };

  /// A factor, or an intermediate.
  struct Value {
    Name name;
    Sparsity nonzeros;
    bool is_shared = false;  ///< It is the same for all elements.
    std::optional<Matrix> factor = {};
    Product product = {};  ///< Of an intermediate.
    /// The part that is read. Of an intermediate, all of it must be computed, zeros too.
    Range rows = {};
    Range columns = {};

    [[nodiscard]] int64_t size() const { return rows.size() * columns.size(); }
  };

  std::vector<Value> values;   ///< Each after those that it is made of.
  std::vector<Product> terms;  ///< Less those that are zero.

  /// The positions of those that something reads.
  [[nodiscard]] std::vector<size_t> intermediates() const;
  [[nodiscard]] bool has_shared_left(const Product& product) const {
    return product.left && values[*product.left].is_shared;
  }
  /// For one element, of entries that may differ from zero.
  [[nodiscard]] int64_t multiplications(const Matrix& result) const;
};

enum class Grouping : uint8_t {
  /// The fewest multiplications of entries that may differ from zero. What several terms have in
  /// common is computed once, and products of shared matrices count for little.
  Cheapest,
  /// `A*(B*(C*D))`, so that each column of the result needs one column of each intermediate.
  FromTheRight,
};

[[nodiscard]] Chain associate(const Operation& operation, Grouping grouping = Grouping::Cheapest);

}  // namespace polyloom::gemm
