#pragma once

#include <cstdint>
#include <vector>

#include "polyloom/gemm.hpp"

namespace polyloom::gemm {

/// The indices from `first` up to but not including `end`.
struct Range {
  int64_t first = 0;
  int64_t end = 0;

  [[nodiscard]] int64_t size() const { return end - first; }
  [[nodiscard]] bool empty() const { return end <= first; }
  [[nodiscard]] bool contains(int64_t index) const { return first <= index && index < end; }
  /// The `length` indices from `first + offset`, as far as they are inside.
  [[nodiscard]] Range part(int64_t offset, int64_t length) const;
  friend bool operator==(const Range&, const Range&) = default;
};

/// The least range that holds both.
[[nodiscard]] Range hull(Range a, Range b);

/// A set of row or column numbers.
class IndexSet {
 public:
  IndexSet() = default;
  explicit IndexSet(Range range);

  void insert(int64_t index);
  IndexSet& operator|=(const IndexSet& other);
  [[nodiscard]] IndexSet operator&(const IndexSet& other) const;
  [[nodiscard]] int64_t count_common(const IndexSet& other) const;
  [[nodiscard]] int64_t size() const { return count_common(*this); }
  [[nodiscard]] bool contains(int64_t index) const;
  /// Ascending.
  [[nodiscard]] std::vector<int64_t> indices() const;
  [[nodiscard]] Range hull() const;

 private:
  std::vector<uint64_t> words_;
};

/// Which entries of a matrix may differ from zero.
class Sparsity {
 public:
  /// Of the box, after any transposition.
  explicit Sparsity(const Matrix& matrix);
  /// Of the product.
  Sparsity(const Sparsity& left, const Sparsity& right);

  [[nodiscard]] int64_t height() const { return height_; }
  [[nodiscard]] int64_t width() const { return width_; }
  /// It comes from dense matrices alone.
  [[nodiscard]] bool is_full() const { return is_full_; }
  [[nodiscard]] const IndexSet& row(int64_t index) const { return rows_[is_full_ ? 0 : index]; }
  [[nodiscard]] const IndexSet& column(int64_t index) const {
    return columns_[is_full_ ? 0 : index];
  }
  /// Those with an entry in any of `columns`.
  [[nodiscard]] IndexSet rows_in(const IndexSet& columns) const;
  [[nodiscard]] IndexSet columns_in(const IndexSet& rows) const;
  [[nodiscard]] IndexSet rows_in(Range columns) const { return rows_in(IndexSet(columns)); }
  [[nodiscard]] IndexSet columns_in(Range rows) const { return columns_in(IndexSet(rows)); }

 private:
  void fill();

  int64_t height_;
  int64_t width_;
  bool is_full_ = false;  ///< Then one row and one column stand for all.
  std::vector<IndexSet> rows_;
  std::vector<IndexSet> columns_;
};

}  // namespace polyloom::gemm
