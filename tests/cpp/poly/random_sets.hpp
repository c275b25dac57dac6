#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <random>

#include "poly/integers.hpp"
#include "poly/sets.hpp"

/// Random sets, and the oracle for questions about them: trying every point.
namespace polyloom::poly {

using Point = NameMap<int64_t>;

inline int64_t value_at(const Affine& value, const Point& point) {
  int64_t sum = value.constant();
  for (const Affine::Term& term : value.terms()) {
    sum += term.coefficient * (term.floor ? divide_down(value_at(term.floor->numerator, point),
                                                        term.floor->denominator)
                                          : point.at(term.variable));
  }
  return sum;
}

inline bool holds(const Conjunction& constraints, const Point& point) {
  return std::all_of(constraints.begin(), constraints.end(), [&](const Constraint& constraint) {
    const int64_t value = value_at(constraint.value, point);
    return constraint.is_equality ? value == 0 : value >= 0;
  });
}

inline int64_t parts_holding(const Set& set, const Point& point) {
  return std::count_if(set.begin(), set.end(),
                       [&](const auto& part) { return holds(part, point); });
}

/// Visits `point` with each of `names` at every value from `low` to `high`.
inline void for_each_point(std::vector<Name> names, int64_t low, int64_t high, Point& point,
                           const std::function<void()>& visit) {
  if (names.empty()) return visit();
  const Name name = names.back();
  names.pop_back();
  for (int64_t value = low; value <= high; ++value) {
    point[name] = value;
    for_each_point(names, low, high, point, visit);
  }
}

/// How many cases a property test runs: `usual`, times $POLYLOOM_TEST_SCALE if that is set.
inline int case_count(int usual) {
  const char* scale = std::getenv("POLYLOOM_TEST_SCALE");
  return scale == nullptr ? usual : usual * std::stoi(scale);
}

class RandomSets {
 public:
  explicit RandomSets(uint64_t seed) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }
  bool one_in(int64_t odds) { return between(1, odds) == 1; }

  Affine linear(const std::vector<Name>& names, int64_t largest = 5) {
    Affine value = between(-6, 6);
    for (const Name name : names) {
      if (one_in(3)) continue;
      const int64_t size = one_in(2) ? 1 : largest;
      value += Affine(name, between(-size, size));
    }
    return value;
  }

  Affine quasi_affine(const std::vector<Name>& names) {
    Affine value = linear(names);
    if (!one_in(4)) return value;
    const Affine quotient = floor_div(quasi_affine(names), between(2, 5));
    return value.add(quotient, between(-3, 3));
  }

  Constraint constraint(const std::vector<Name>& names) {
    if (!one_in(5)) return {quasi_affine(names), one_in(8)};
    const int64_t modulus = between(2, 6);
    const Affine remainder = modulo(linear(names), modulus);
    return {Affine(between(0, modulus - 1)) - remainder, !one_in(3)};
  }

  Conjunction conjunction(const std::vector<Name>& names, int64_t most) {
    Conjunction result(between(1, most));
    for (Constraint& each : result) each = constraint(names);
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace polyloom::poly
