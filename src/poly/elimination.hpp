#pragma once

#include <climits>
#include <functional>
#include <span>
#include <vector>

#include "poly/row.hpp"
#include "polyloom/affine.hpp"

namespace polyloom::poly {

/// Fourier-Motzkin elimination over the integers, on a small dense system: the quick filter in
/// front of isl. It never searches; it only knows whether each of its steps was exact.
/// A system too large for it, or a number past 64 bits, is an `Error` of kind `Limit`.
class Elimination {
 public:
  /// What to do when bounds `a*x >= low` and `b*x <= high` may have no integer between them.
  enum class Rounding : uint8_t {
    Outward,  ///< Keep every real solution: the result contains the projection.
    Inward,   ///< Leave room for an integer: the projection contains the result.
    Floors,   ///< Say so with floors over the remaining variables if possible, else `Outward`.
  };
  /// Picks the variables and floors to eliminate.
  using Choice = std::function<bool(const Affine::Term&)>;

  Elimination(Choice is_chosen, Rounding rounding);

  void add(const Constraint& constraint);
  void run();

  // For several questions with most constraints in common. All columns must be chosen.

  /// Keeps `constraint` out of the system, for `run_with`. They are numbered from 0.
  void set_aside(const Constraint& constraint);
  /// Takes the exact steps that need not wait for what is set aside. Add nothing after this.
  void prepare();
  /// Runs on what `prepare` left, together with some of the constraints that are set aside.
  void run_with(std::span<const size_t> numbers);

  [[nodiscard]] bool has_column(const Affine::Term& term) const;
  [[nodiscard]] bool found_empty() const { return is_empty_; }
  [[nodiscard]] bool is_exact() const { return is_exact_; }
  [[nodiscard]] Conjunction constraints() const;

 private:
  /// The number of columns if there is none for `term`.
  [[nodiscard]] size_t find_column(const Affine::Term& term) const;
  size_t column_of(const Affine::Term& term);
  size_t add_column(const Affine::Term& term);
  Row to_row(const Affine& value, bool is_equality = false);
  [[nodiscard]] Affine to_affine(const Row& row) const;

  void insert(Row row);
  void remove(size_t index);
  /// Moves the rows that mention any of `columns` to `taken_`.
  void take_rows(ColumnSet columns);

  /// `followers` undergo the same change of variables.
  bool solve_an_equality(std::span<Row> followers = {});
  bool drop_free_columns();
  bool sharpen_a_row();
  [[nodiscard]] std::optional<size_t> cheapest_unit_column(int most_growth = INT_MAX) const;
  [[nodiscard]] size_t least_lossy_column() const;
  [[nodiscard]] bool can_use_floor(const Row& row, size_t column) const;
  Row with_unit_coefficient(const Row& row, size_t column);
  void eliminate(size_t column);
  void join(const Row& lower, const Row& upper, size_t column, const Intervals& intervals);

  static constexpr size_t usual_rows = 32;

  /// A system of the usual size allocates nothing.
  alignas(Row) std::array<std::byte, (2 * usual_rows) * sizeof(Row)> buffer_;
  std::pmr::monotonic_buffer_resource memory_{buffer_.data(), buffer_.size()};
  Choice is_chosen_;
  Rounding rounding_;
  std::pmr::vector<Affine::Term> columns_{&memory_};
  /// One more than the column of each variable, by its hash, with linear probing.
  std::array<uint8_t, 128> slots_ = {};
  ColumnSet chosen_ = 0;
  /// Each is reduced by its common factor, and no two say the same.
  Rows rows_{&memory_};
  Rows taken_{&memory_};
  Rows aside_{&memory_};
  Rows prepared_{&memory_};
  bool was_prepared_empty_ = false;
  bool is_empty_ = false;
  bool is_exact_ = true;
};

}  // namespace polyloom::poly
