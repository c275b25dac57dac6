#include "poly/row.hpp"

#include <cstdlib>
#include <numeric>

#include "poly/integers.hpp"

namespace polyloom::poly {

int64_t Row::common_factor() const {
  for (ColumnSet left = columns(); left != 0; left &= left - 1) {
    if (std::abs(coefficients_[std::countr_zero(left)]) == 1) return 1;
  }
  int64_t common = 0;
  for_each_column(columns(), [&](size_t c) { common = std::gcd(common, at(c)); });
  return common;
}

void Row::divide(int64_t factor) {
  for_each_column(columns(), [&](size_t c) { coefficients_[c] /= factor; });
  constant = divide_down(constant, factor);
}

int Row::direction(const Row& other) const {
  const int sign = positive == other.positive ? 1 : -1;
  if (columns() != other.columns() || (sign < 0 && positive != other.negative)) return 0;
  bool matches = true;
  for_each_column(columns(),
                  [&](size_t c) { matches &= coefficients_[c] == sign * other.coefficients_[c]; });
  return matches ? sign : 0;
}

Row combine(const Row& a, int64_t a_factor, const Row& b, int64_t b_factor) {
  const auto mix = [&](int64_t from_a, int64_t from_b) {
    return checked_add(checked_multiply(from_a, a_factor), checked_multiply(from_b, b_factor));
  };
  Row result;
  result.constant = mix(a.constant, b.constant);
  result.is_equality = a.is_equality && b.is_equality;
  // A column of one row alone keeps or flips its sign with all the others of that row.
  const auto scale = [&](const Row& row, int64_t factor, ColumnSet own) {
    for_each_column(own, [&](size_t c) {
      result.coefficients_[c] = checked_multiply(row.coefficients_[c], factor);
    });
    if (factor == 0) return;
    result.positive |= own & (factor > 0 ? row.positive : row.negative);
    result.negative |= own & (factor > 0 ? row.negative : row.positive);
  };
  const ColumnSet shared = a.columns() & b.columns();
  scale(a, a_factor, a.columns() & ~shared);
  scale(b, b_factor, b.columns() & ~shared);
  for_each_column(shared,
                  [&](size_t c) { result.set(c, mix(a.coefficients_[c], b.coefficients_[c])); });
  return result;
}

Intervals::Intervals(const Rows& rows) {
  for (const Row& row : rows) {
    if (!is_one_column(row.columns())) continue;
    const size_t column = std::countr_zero(row.columns());
    const int64_t limit = row.positive != 0 ? -row.constant : row.constant;
    if (row.positive != 0 || row.is_equality) {
      has_low_ |= only(column);
      low_[column] = limit;
    }
    if (row.negative != 0 || row.is_equality) {
      has_high_ |= only(column);
      high_[column] = limit;
    }
  }
}

std::optional<int64_t> Intervals::minimum(const Row& row, ColumnSet columns, int sign) const {
  const ColumnSet rising = (sign > 0 ? row.positive : row.negative) & columns;
  const ColumnSet falling = (sign > 0 ? row.negative : row.positive) & columns;
  if ((rising & ~has_low_) != 0 || (falling & ~has_high_) != 0) return std::nullopt;
  int64_t sum = sign * row.constant;
  bool overflows = false;
  for_each_column(rising | falling, [&](size_t c) {
    int64_t term = 0;
    overflows |= __builtin_mul_overflow(sign * row.at(c),
                                        (rising & only(c)) != 0 ? low_[c] : high_[c], &term);
    overflows |= __builtin_add_overflow(sum, term, &sum);
  });
  return overflows ? std::nullopt : std::optional(sum);
}

bool Intervals::imply(const Row& inequality) const {
  return minimum(inequality, inequality.columns(), 1).value_or(-1) >= 0;
}

}  // namespace polyloom::poly
