#include <cmath>
#include <limits>
#include <set>

#include "gemm/checks.hpp"
#include "gemm/plan.hpp"
#include "support/text.hpp"

namespace polyloom::gemm {
namespace {

/// A launch needs room for several matrices within 32-bit indices.
constexpr int64_t largest_volume = int64_t{1} << 26;

std::string label_of(const Matrix& matrix) {
  return matrix.name.empty() ? "the matrix" : "matrix " + matrix.name.str();
}

/// "A (56x9)" or "A transposed (9x56)".
std::string sized_label(const Matrix& matrix) {
  return fmt::format("{}{} ({}x{})", matrix.name, matrix.transposed ? " transposed" : "",
                     matrix.height(), matrix.width());
}

void check_box(const Matrix& matrix, const Box& box) {
  const auto fits = [](int64_t first, int64_t count, int64_t extent) {
    return first >= 0 && first <= extent && count <= extent - first;
  };
  if (box.rows < 1 || box.columns < 1) {
    throw GenerationError(fmt::format("the box of {} is empty: it has {} rows and {} columns",
                                      label_of(matrix), box.rows, box.columns));
  }
  if (fits(box.first_row, box.rows, matrix.rows) &&
      fits(box.first_column, box.columns, matrix.columns)) {
    return;
  }
  throw GenerationError(fmt::format(
      "{} is {}x{}, so its box, rows {} to {} and columns {} to {}, lies outside it",
      label_of(matrix), matrix.rows, matrix.columns, box.first_row, box.first_row + (box.rows - 1),
      box.first_column, box.first_column + (box.columns - 1)));
}

void check_pattern(const Matrix& matrix, const Pattern& pattern) {
  std::set<std::pair<int64_t, int64_t>> seen;
  for (const auto& [row, column] : pattern.entries) {
    if (row < 0 || row >= matrix.rows || column < 0 || column >= matrix.columns) {
      throw GenerationError(fmt::format("{} is {}x{}, so its entry ({}, {}) lies outside it",
                                        label_of(matrix), matrix.rows, matrix.columns, row,
                                        column));
    }
    if (!seen.emplace(row, column).second) {
      throw GenerationError(
          fmt::format("{} lists the entry ({}, {}) twice", label_of(matrix), row, column));
    }
  }
  if (matrix.has_values() && pattern.values.size() != pattern.entries.size()) {
    throw GenerationError(fmt::format("{} has {} entries but {} values", label_of(matrix),
                                      pattern.entries.size(), pattern.values.size()));
  }
}

void check_number(double value, const DType& type, const std::string& what) {
  const double largest =
      type == float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  if (std::abs(value) <= largest) return;
  throw GenerationError(
      fmt::format("{} is {}, which is not a finite {}", what, value, to_string(type)));
}

void check_sizes(const Term& term, const Matrix& result) {
  if (term.factors.empty()) throw GenerationError("a term needs at least one factor");
  for (size_t i = 1; i < term.factors.size(); ++i) {
    const Matrix& left = term.factors[i - 1];
    const Matrix& right = term.factors[i];
    if (left.width() == right.height()) continue;
    throw GenerationError(fmt::format("{} has {} columns, but {} has {} rows", sized_label(left),
                                      left.width(), sized_label(right), right.height()));
  }
  const Matrix& first = term.factors.front();
  if (first.height() != result.height()) {
    throw GenerationError(fmt::format("{} has {} rows, but {} has {}", sized_label(first),
                                      first.height(), sized_label(result), result.height()));
  }
  const Matrix& last = term.factors.back();
  if (last.width() != result.width()) {
    throw GenerationError(fmt::format("{} has {} columns, but {} has {}", sized_label(last),
                                      last.width(), sized_label(result), result.width()));
  }
}

/// Each name stands for one argument.
void check_names(const Operation& operation) {
  NameMap<Matrix> stored;
  for (const Term& term : operation.terms) {
    for (Matrix factor : term.factors) {
      factor.box.reset();
      factor.transposed = false;
      if (stored.try_emplace(factor.name, factor).first->second == factor) continue;
      throw GenerationError(fmt::format(
          "two matrices are called {}, but differ in size, addressing or pattern", factor.name));
    }
  }
  if (stored.contains(operation.result.name)) {
    throw GenerationError(
        fmt::format("matrix {} is the result, so it cannot be a factor", operation.result.name));
  }
  NameSet taken = {"batch", "flags", "numElements", "streamPtr"};
  const auto take = [&](Name name, std::string_view what) {
    check_identifier(name, what);
    if (taken.insert(name)) return;
    throw GenerationError(fmt::format("'{}' names {} and another argument", name, what));
  };
  for (const Matrix& matrix : operation.operands()) {
    take(matrix.name, "a matrix");
    take(offset_of(matrix.name), "an offset");
  }
  for (const Name name : operation.coefficients()) take(name, "a coefficient");
}

void check_result(const Operation& operation) {
  const Matrix& result = operation.result;
  check(result);
  if (result.pattern) {
    throw GenerationError(fmt::format("{} is the result, so it must be dense", label_of(result)));
  }
  if (!operation.frame) return;
  check_box(result, *operation.frame);
  if (!operation.is_copy() || !operation.frame->contains(result.used())) {
    throw GenerationError(
        fmt::format("the box of {} may be larger than its term only in a copy into a part of it",
                    label_of(result)));
  }
}

}  // namespace

void check_identifier(Name name, std::string_view what) {
  const std::string& text = name.str();
  constexpr std::string_view characters =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (!text.empty() && text.find_first_not_of(characters) == std::string::npos && text[0] > '9') {
    return;
  }
  throw GenerationError(fmt::format("'{}' cannot be the name of {}", name, what),
                        "use letters, digits and '_', and do not start with a digit");
}

void check(const Matrix& matrix) {
  if (matrix.rows < 1 || matrix.columns < 1 || matrix.rows > largest_volume / matrix.columns) {
    throw GenerationError(fmt::format("{} is {}x{}, but must have from 1 to {} entries",
                                      label_of(matrix), matrix.rows, matrix.columns,
                                      largest_volume));
  }
  check_box(matrix, matrix.used());
  if (matrix.pattern) check_pattern(matrix, *matrix.pattern);
}

void check(const Operation& operation) {
  const DType& type = operation.type;
  if (type != float32 && type != float64) {
    throw GenerationError(fmt::format("matrices hold float32 or float64, not {}", to_string(type)));
  }
  if (operation.terms.empty()) throw GenerationError("an operation needs at least one term");
  check_result(operation);
  check_number(operation.beta.value, type, "beta");
  for (const Term& term : operation.terms) {
    check_number(term.alpha.value, type, "alpha");
    for (const Matrix& factor : term.factors) {
      check(factor);
      if (!factor.pattern) continue;
      const std::string what = "a value of " + label_of(factor);
      for (const double value : factor.pattern->values) check_number(value, type, what);
    }
    check_sizes(term, operation.result);
  }
  check_names(operation);
  if (operation.result.addressing == Addressing::None) {
    throw GenerationError(
        fmt::format("{} is the result, so each element needs its own, but its addressing is 'none'",
                    label_of(operation.result)),
        "use 'strided' or 'pointer_based'");
  }
}

}  // namespace polyloom::gemm
