#include "poly/elimination.hpp"

#include <algorithm>
#include <cstdlib>

#include "poly/integers.hpp"
#include "poly/sets.hpp"
#include "polyloom/error.hpp"

namespace polyloom::poly {
namespace {

constexpr size_t max_rows = 200;

[[noreturn]] void throw_too_large() {
  throw Error(ErrorKind::Limit, "too many constraints depend on each other");
}

/// The condition for a real number to lie between two bounds on `column`.
Row real_shadow(const Row& lower, const Row& upper, size_t column) {
  return combine(lower, -upper.at(column), upper, lower.at(column));
}

/// A condition under which an integer surely does.
Row dark_shadow(Row real, const Row& lower, const Row& upper, size_t column) {
  real.constant =
      checked_add(real.constant, -checked_multiply(lower.at(column) - 1, -upper.at(column) - 1));
  return real;
}

bool shadows_agree(const Row& real, const Row& dark, const Intervals& intervals) {
  if (intervals.imply(dark)) return true;
  const int64_t common = real.common_factor();
  if (common == 0) return real.constant < 0;
  return divide_down(real.constant, common) == divide_down(dark.constant, common);
}

/// One round of Euclid's algorithm on `equality`, as a change of the variables `columns`.
void shrink_coefficients(std::span<Row> rows, const Row& equality, size_t pivot,
                         ColumnSet columns) {
  for_each_column(equality.columns() & columns & ~only(pivot), [&](size_t c) {
    const int64_t quotient = equality.at(c) / equality.at(pivot);
    for (Row& row : rows) {
      if (row.at(pivot) != 0)
        row.set(c, checked_add(row.at(c), checked_multiply(-quotient, row.at(pivot))));
    }
  });
}

}  // namespace

Elimination::Elimination(Choice is_chosen, Rounding rounding)
    : is_chosen_(std::move(is_chosen)), rounding_(rounding) {
  columns_.reserve(16);
  rows_.reserve(usual_rows);
  taken_.reserve(usual_rows / 2);
}

size_t Elimination::find_column(const Affine::Term& term) const {
  for (size_t column = 0; column < columns_.size(); ++column) {
    const Affine::Term& known = columns_[column];
    if (known.variable != term.variable) continue;
    if (known.floor == term.floor || *known.floor == *term.floor) return column;
  }
  return columns_.size();
}

bool Elimination::has_column(const Affine::Term& term) const {
  return find_column(term) < columns_.size();
}

inline size_t Elimination::column_of(const Affine::Term& term) {
  if (term.floor) {
    const size_t column = find_column(term);
    return column < columns_.size() ? column : add_column(term);
  }
  for (size_t at = term.variable.hash();; ++at) {
    uint8_t& slot = slots_[at % slots_.size()];
    if (slot == 0) slot = add_column(term) + 1;
    if (columns_[slot - 1].variable == term.variable) return slot - 1;
  }
}

size_t Elimination::add_column(const Affine::Term& term) {
  const size_t column = columns_.size();
  if (column == max_columns) throw_too_large();
  columns_.push_back(term);
  if (!is_chosen_(term)) return column;
  chosen_ |= only(column);
  if (term.floor) {
    Row remainder = to_row(term.floor->numerator);
    remainder.set(column, -term.floor->denominator);
    Row largest;
    largest.constant = term.floor->denominator - 1;
    insert(remainder);
    insert(combine(largest, 1, remainder, -1));
  }
  return column;
}

Row Elimination::to_row(const Affine& value, bool is_equality) {
  Row row;
  row.is_equality = is_equality;
  row.constant = checked_add(value.constant(), 0);
  for (const Affine::Term& term : value.terms()) row.set(column_of(term), term.coefficient);
  return row;
}

Affine Elimination::to_affine(const Row& row) const {
  Affine value = row.constant;
  for_each_column(row.columns(), [&](size_t c) {
    value.add({columns_[c].variable, columns_[c].floor, row.at(c)});
  });
  return value;
}

void Elimination::add(const Constraint& constraint) {
  insert(to_row(constraint.value, constraint.is_equality));
}

Conjunction Elimination::constraints() const {
  if (is_empty_) return nowhere();
  Conjunction result;
  result.reserve(rows_.size());
  for (const Row& row : rows_) result.push_back({to_affine(row), row.is_equality});
  return result;
}

void Elimination::insert(Row row) {
  const auto require = [&](int64_t value, bool is_equality) {
    is_empty_ |= is_equality ? value != 0 : value < 0;
  };
  if (row.columns() == 0) return require(row.constant, row.is_equality);
  if (const int64_t common = row.common_factor(); common > 1) {
    if (row.is_equality) require(row.constant % common, true);
    row.divide(common);
  }
  const ColumnSet columns = row.columns();
  for (const Row* place = rows_.data() + rows_.size(); place != rows_.data();) {
    const Row& known = *--place;
    if (known.columns() != columns) continue;
    const int sign = row.direction(known);
    if (sign == 0) continue;
    // The value of `row` where `known` is zero.
    const int64_t gap = checked_add(row.constant, -sign * known.constant);
    if (known.is_equality) return require(gap, row.is_equality);
    if (row.is_equality) {
      require(-sign * gap, false);
    } else if (sign > 0) {
      if (gap >= 0) return;
    } else {
      require(gap, false);
      if (gap != 0) continue;
      row.is_equality = true;
    }
    remove(place - rows_.data());
  }
  if (rows_.size() == max_rows) throw_too_large();
  rows_.push_back(row);
}

void Elimination::remove(size_t index) {
  if (index + 1 != rows_.size()) rows_[index] = rows_.back();
  rows_.pop_back();
}

void Elimination::take_rows(ColumnSet columns) {
  taken_.clear();
  for (size_t index = rows_.size(); index-- > 0;) {
    if ((rows_[index].columns() & columns) == 0) continue;
    taken_.push_back(rows_[index]);
    remove(index);
  }
}

void Elimination::run() {
  while (!is_empty_) {
    if (drop_free_columns() || solve_an_equality()) continue;
    const auto is_open = [&](const Row& row) { return (row.columns() & chosen_) != 0; };
    if (std::none_of(rows_.begin(), rows_.end(), is_open)) return;
    if (const std::optional<size_t> column = cheapest_unit_column()) {
      eliminate(*column);
    } else if (!sharpen_a_row()) {
      eliminate(least_lossy_column());
    }
  }
}

void Elimination::set_aside(const Constraint& constraint) {
  if (aside_.empty()) aside_.reserve(usual_rows / 2);
  aside_.push_back(to_row(constraint.value, constraint.is_equality));
}

void Elimination::prepare() {
  const ColumnSet all = chosen_;
  while (!is_empty_) {
    ColumnSet unused = all;
    for (const Row& row : aside_) unused &= ~row.columns();
    chosen_ = unused;
    if (drop_free_columns()) continue;
    chosen_ = all;
    if (solve_an_equality(aside_)) continue;
    chosen_ = unused;
    const std::optional<size_t> column = cheapest_unit_column(1);
    if (!column) break;
    eliminate(*column);
  }
  chosen_ = all;
  prepared_ = rows_;
  was_prepared_empty_ = is_empty_;
}

void Elimination::run_with(std::span<const size_t> numbers) {
  const auto is_false = [&](size_t number) {
    const Row& row = aside_[number];
    return row.columns() == 0 && (row.is_equality ? row.constant != 0 : row.constant < 0);
  };
  is_exact_ = true;
  is_empty_ = was_prepared_empty_ || std::ranges::any_of(numbers, is_false);
  if (is_empty_) return;
  rows_ = prepared_;
  for (const size_t number : numbers) insert(aside_[number]);
  run();
}

/// Those that are unbounded on one side, and those with constant bounds only, which `insert` has
/// already compared. This alone settles a box.
bool Elimination::drop_free_columns() {
  ColumnSet from_below = 0;
  ColumnSet from_above = 0;
  ColumnSet coupled = 0;
  for (const Row& row : rows_) {
    if (!is_one_column(row.columns())) coupled |= row.columns();
    from_below |= row.is_equality ? row.columns() : row.positive;
    from_above |= row.is_equality ? row.columns() : row.negative;
  }
  const ColumnSet free = ((from_below ^ from_above) | (from_below & ~coupled)) & chosen_;
  if (free == 0) return false;
  for (size_t index = rows_.size(); index-- > 0;) {
    if ((rows_[index].columns() & free) != 0) remove(index);
  }
  return true;
}

bool Elimination::solve_an_equality(std::span<Row> followers) {
  const Row* best = nullptr;
  size_t pivot = 0;
  for (const Row& row : rows_) {
    if (!row.is_equality) continue;
    for_each_column(row.columns() & chosen_, [&](size_t c) {
      if (best != nullptr && std::abs(row.at(c)) >= std::abs(best->at(pivot))) return;
      best = &row;
      pivot = c;
    });
  }
  if (best == nullptr) return false;

  Row equality = *best;
  const int64_t size = std::abs(equality.at(pivot));
  if (size > 1 && (equality.columns() & chosen_) != only(pivot)) {
    shrink_coefficients(rows_, equality, pivot, chosen_);
    shrink_coefficients(followers, equality, pivot, chosen_);
    return true;
  }
  remove(best - rows_.data());
  take_rows(only(pivot));
  const int64_t sign = equality.at(pivot) / size;
  const auto solved = [&](const Row& row) {
    return combine(row, size, equality, -sign * row.at(pivot));
  };
  for (const Row& row : taken_) insert(solved(row));
  for (Row& row : followers) {
    if (row.at(pivot) != 0) row = solved(row);
  }
  if (size > 1 && rounding_ == Rounding::Floors) {
    equality.set(pivot, 0);
    add({modulo(to_affine(equality), size), true});
  } else if (size > 1) {
    is_exact_ = false;
  }
  return true;
}

/// Where `0 <= y < 16`, `16*x + y >= 0` is `x >= 0`.
bool Elimination::sharpen_a_row() {
  const Intervals intervals(rows_);
  for (size_t index = 0; index < rows_.size(); ++index) {
    const Row& row = rows_[index];
    for (ColumnSet left = row.columns() & chosen_; left != 0; left &= left - 1) {
      const int64_t size = std::abs(row.at(std::countr_zero(left)));
      if (size == 1) continue;
      ColumnSet small = 0;
      for_each_column(row.columns(),
                      [&](size_t c) { small |= row.at(c) % size != 0 ? only(c) : 0; });
      const std::optional<int64_t> low = intervals.minimum(row, small, 1);
      const std::optional<int64_t> minus_high = intervals.minimum(row, small, -1);
      if (!low || !minus_high) continue;
      if (divide_down(*low, size) != divide_down(checked_multiply(*minus_high, -1), size)) continue;
      Row sharper = row;
      for_each_column(small, [&](size_t c) { sharper.set(c, 0); });
      sharper.constant = *low;
      remove(index);
      insert(sharper);
      return true;
    }
  }
  return false;
}

/// A column is safe to eliminate if its coefficients on one side are all units.
std::optional<size_t> Elimination::cheapest_unit_column(int most_growth) const {
  static_assert(max_rows <= UINT8_MAX);
  std::array<uint8_t, max_columns> lowers = {};
  std::array<uint8_t, max_columns> uppers = {};
  ColumnSet used = 0;
  ColumnSet scaled_below = 0;
  ColumnSet scaled_above = 0;
  for (const Row& row : rows_) {
    used |= row.columns();
    for_each_column(row.columns() & chosen_, [&](size_t c) {
      ++(row.at(c) > 0 ? lowers : uppers)[c];
      if (row.at(c) > 1) scaled_below |= only(c);
      if (row.at(c) < -1) scaled_above |= only(c);
    });
  }
  const auto growth = [&](size_t c) { return (lowers[c] - 1) * (uppers[c] - 1); };
  std::optional<size_t> best;
  for_each_column(used & chosen_ & ~(scaled_below & scaled_above), [&](size_t c) {
    if (best ? growth(c) < growth(*best) : growth(c) <= most_growth) best = c;
  });
  return best;
}

size_t Elimination::least_lossy_column() const {
  const Intervals intervals(rows_);
  std::array<int64_t, max_columns> lowers = {};
  std::array<int64_t, max_columns> uppers = {};
  for (const Row& row : rows_) {
    for_each_column(row.columns() & chosen_,
                    [&](size_t c) { ++(row.at(c) > 0 ? lowers : uppers)[c]; });
  }
  size_t best = 0;
  int64_t least = INT64_MAX;
  for_each_column(chosen_, [&](size_t c) {
    int64_t cost = lowers[c] * uppers[c];
    if (cost == 0) return;
    // A pair with a unit coefficient loses nothing.
    for (const Row& lower : rows_) {
      if (lower.at(c) < 2) continue;
      for (const Row& upper : rows_) {
        if (cost >= least) return;
        if (upper.at(c) > -2) continue;
        const Row real = real_shadow(lower, upper, c);
        if (shadows_agree(real, dark_shadow(real, lower, upper, c), intervals)) continue;
        cost += can_use_floor(lower, c) || can_use_floor(upper, c) ? 100 : 10000;
      }
    }
    if (cost >= least) return;
    best = c;
    least = cost;
  });
  return best;
}

bool Elimination::can_use_floor(const Row& row, size_t column) const {
  return rounding_ == Rounding::Floors && (row.columns() & chosen_) == only(column);
}

Row Elimination::with_unit_coefficient(const Row& row, size_t column) {
  Row others = row;
  others.set(column, 0);
  Row result = to_row(floor_div(to_affine(others), std::abs(row.at(column))));
  result.set(column, row.at(column) > 0 ? 1 : -1);
  return result;
}

void Elimination::eliminate(size_t column) {
  take_rows(only(column));
  const Intervals intervals(rows_);
  for (const Row& lower : taken_) {
    if (lower.at(column) < 0) continue;
    for (const Row& upper : taken_) {
      if (upper.at(column) < 0) join(lower, upper, column, intervals);
    }
  }
}

void Elimination::join(const Row& lower, const Row& upper, size_t column,
                       const Intervals& intervals) {
  const auto require = [&](const Row& row) {
    if (!intervals.imply(row)) insert(row);
  };
  const Row real = real_shadow(lower, upper, column);
  require(real);
  if (lower.at(column) == 1 || upper.at(column) == -1) return;
  const Row dark = dark_shadow(real, lower, upper, column);
  if (shadows_agree(real, dark, intervals)) return;
  if (can_use_floor(lower, column)) {
    require(real_shadow(with_unit_coefficient(lower, column), upper, column));
  } else if (can_use_floor(upper, column)) {
    require(real_shadow(lower, with_unit_coefficient(upper, column), column));
  } else {
    is_exact_ = false;
    if (rounding_ == Rounding::Inward) require(dark);
  }
}

}  // namespace polyloom::poly
