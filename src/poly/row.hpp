#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <vector>

namespace polyloom::poly {

/// One bit per column.
using ColumnSet = uint64_t;

inline constexpr size_t max_columns = 48;

[[nodiscard]] constexpr ColumnSet only(size_t column) { return ColumnSet{1} << column; }

/// For a set that is not empty. `std::has_single_bit` is a library call on plain x86-64.
[[nodiscard]] constexpr bool is_one_column(ColumnSet columns) {
  return (columns & (columns - 1)) == 0;
}

template <class Visit>
void for_each_column(ColumnSet columns, const Visit& visit) {
  for (; columns != 0; columns &= columns - 1)
    visit(static_cast<size_t>(std::countr_zero(columns)));
}

/// A constraint on numbered columns. The two sets of signs let most work skip the coefficients,
/// and since few of those are in use, the others are neither cleared nor copied.
class Row {
 public:
  ColumnSet positive = 0;
  ColumnSet negative = 0;
  int64_t constant = 0;
  bool is_equality = false;

  Row() {}  // NOLINT(modernize-use-equals-default): a default one would clear `coefficients_`.
  Row(const Row& other) { *this = other; }
  Row& operator=(const Row& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    positive = other.positive;
    negative = other.negative;
    constant = other.constant;
    is_equality = other.is_equality;
    for_each_column(columns(), [&](size_t c) { coefficients_[c] = other.coefficients_[c]; });
    return *this;
  }

  [[nodiscard]] ColumnSet columns() const { return positive | negative; }
  [[nodiscard]] int64_t at(size_t column) const {
    return (columns() & only(column)) != 0 ? coefficients_[column] : 0;
  }
  void set(size_t column, int64_t coefficient) {
    coefficients_[column] = coefficient;
    positive = coefficient > 0 ? positive | only(column) : positive & ~only(column);
    negative = coefficient < 0 ? negative | only(column) : negative & ~only(column);
  }
  /// The greatest common divisor of the coefficients; 0 if there is none.
  [[nodiscard]] int64_t common_factor() const;
  /// Divides by a factor of every coefficient, rounding the constant down.
  void divide(int64_t factor);
  /// 1 if the coefficients equal those of `other`, -1 if they are their negatives, else 0.
  [[nodiscard]] int direction(const Row& other) const;

  friend Row combine(const Row& a, int64_t a_factor, const Row& b, int64_t b_factor);

 private:
  std::array<int64_t, max_columns> coefficients_;
};

using Rows = std::pmr::vector<Row>;

/// `a_factor*a + b_factor*b`, an equality if both are.
[[nodiscard]] Row combine(const Row& a, int64_t a_factor, const Row& b, int64_t b_factor);

/// The constant bounds that rows of a single column state.
class Intervals {
 public:
  explicit Intervals(const Rows& rows);

  /// The least value of `sign` times the constant and the terms in `columns`.
  [[nodiscard]] std::optional<int64_t> minimum(const Row& row, ColumnSet columns, int sign) const;
  [[nodiscard]] bool imply(const Row& inequality) const;

 private:
  ColumnSet has_low_ = 0;
  ColumnSet has_high_ = 0;
  std::array<int64_t, max_columns> low_;  ///< Only the columns in the two sets have values.
  std::array<int64_t, max_columns> high_;
};

}  // namespace polyloom::poly
