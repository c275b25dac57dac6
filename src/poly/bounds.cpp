#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "poly/elimination.hpp"
#include "poly/integers.hpp"
#include "poly/sets.hpp"

namespace polyloom::poly {
namespace {

/// The `x` in [0, modulus) with `value*x = 1` modulo `modulus`. The two share no factor.
int64_t modular_inverse(int64_t value, int64_t modulus) {
  int64_t remainder = residue(value, modulus);
  int64_t next_remainder = modulus;
  int64_t factor = 1;
  int64_t next_factor = 0;
  while (next_remainder != 0) {
    const int64_t quotient = remainder / next_remainder;
    remainder = std::exchange(next_remainder, remainder - quotient * next_remainder);
    factor = std::exchange(next_factor, factor - quotient * next_factor);
  }
  return residue(factor, modulus);
}

/// Equal to `value` modulo `modulus`, with small coefficients.
Affine reduce_modulo(const Affine& value, int64_t modulus) {
  Affine result = residue(value.constant(), modulus);
  for (const Affine::Term& term : value.terms()) {
    const int64_t left = residue(term.coefficient, modulus);
    result.add({term.variable, term.floor, left > modulus / 2 ? left - modulus : left});
  }
  return result;
}

class BoundsReader {
 public:
  explicit BoundsReader(Name variable) : variable_(variable) {}

  Bounds read(const Conjunction& constraints) {
    for (const Constraint& constraint : constraints) {
      if (!constraint.value.mentions(variable_) || !capture(reduced(constraint))) {
        bounds_.rest.push_back(constraint);
      }
    }
    if (bounds_.lower.empty() || bounds_.upper.empty()) add_loose_bounds();
    return std::move(bounds_);
  }

 private:
  [[nodiscard]] bool hides_variable(const Affine::Term& term) const {
    return term.floor && term.floor->numerator.mentions(variable_);
  }

  [[nodiscard]] std::vector<Affine::Term> floors_over_variable(const Affine& value) const {
    std::vector<Affine::Term> floors;
    std::copy_if(value.terms().begin(), value.terms().end(), std::back_inserter(floors),
                 [&](const Affine::Term& term) { return hides_variable(term); });
    return floors;
  }

  bool capture(const Constraint& constraint) {
    if (constraint.is_equality && capture_stride(constraint.value)) return true;
    if (!capture_bound(constraint.value)) return false;
    return !constraint.is_equality || capture_bound(-constraint.value);
  }

  /// Solves `value >= 0`, if the variable occurs in it once.
  bool capture_bound(Affine value) {
    const std::vector<Affine::Term> floors = floors_over_variable(value);
    const int64_t direct = value.coefficient(variable_);
    if (floors.size() + (direct != 0 ? 1 : 0) != 1) return false;
    const Affine::Term term = floors.empty() ? Affine::Term{variable_, nullptr, direct} : floors[0];
    value.add({term.variable, term.floor, -term.coefficient});
    const bool is_lower = term.coefficient > 0;
    Affine limit = floor_div(value, std::abs(term.coefficient));
    if (is_lower) limit *= -1;
    if (term.floor) {
      const auto& [numerator, denominator] = *term.floor;
      return capture_bound(is_lower ? numerator - limit * denominator
                                    : (limit + 1) * denominator - 1 - numerator);
    }
    std::vector<Affine>& side = is_lower ? bounds_.lower : bounds_.upper;
    if (std::find(side.begin(), side.end(), limit) == side.end()) side.push_back(std::move(limit));
    return true;
  }

  /// `others = m*floor(numerator/d)` says that `m` divides `others`, and that the quotient is
  /// that floor. It is a stride if the variable cancels out of the second claim.
  bool capture_stride(const Affine& value) {
    const std::vector<Affine::Term> floors = floors_over_variable(value);
    if (floors.size() != 1) return false;
    const auto& [numerator, denominator] = *floors[0].floor;
    const int64_t modulus = std::abs(floors[0].coefficient);
    const Affine others = (value - Affine(floors[0])) * (floors[0].coefficient < 0 ? 1 : -1);
    const Affine scaled_remainder = numerator * modulus - others * denominator;
    if (scaled_remainder.mentions(variable_) || !floors_over_variable(others).empty()) return false;
    require({scaled_remainder});
    require(at_most(scaled_remainder, checked_multiply(modulus, denominator - 1)));
    require_multiple(others, modulus);
    return true;
  }

  /// Narrows the stride to the values at which `modulus` divides `value`.
  void require_multiple(const Affine& value, int64_t modulus) {
    const Affine at_offset = value.substitute(variable_, bounds_.offset);
    const int64_t per_step = checked_multiply(value.coefficient(variable_), bounds_.stride);
    const int64_t common = std::gcd(per_step, modulus);
    const int64_t period = modulus / common;
    require({modulo(at_offset, common), true});
    const Affine steps = floor_div(at_offset, common) * -modular_inverse(per_step / common, period);
    bounds_.offset.add(steps, bounds_.stride);
    bounds_.stride = checked_multiply(bounds_.stride, period);
    bounds_.offset = reduce_modulo(bounds_.offset, bounds_.stride);
  }

  void require(const Constraint& condition) {
    if (!obviously_implies({0, true}, condition)) bounds_.rest.push_back(reduced(condition));
  }

  /// A constraint that stays in `rest` may be all that bounds the variable on one side.
  void add_loose_bounds() {
    const auto is_tangled = [&](const Constraint& left) { return left.value.mentions(variable_); };
    if (std::none_of(bounds_.rest.begin(), bounds_.rest.end(), is_tangled)) return;
    Elimination system([this](const Affine::Term& term) { return hides_variable(term); },
                       Elimination::Rounding::Outward);
    for (const Constraint& constraint : bounds_.rest) {
      if (is_tangled(constraint)) system.add(constraint);
    }
    system.run();
    if (system.found_empty()) {
      capture_bound(Affine(variable_));
      capture_bound(Affine(variable_, -1) - 1);
    }
    for (const Constraint& constraint : system.constraints()) capture(constraint);
  }

  Name variable_;
  Bounds bounds_;
};

}  // namespace

Bounds bounds_of(const Conjunction& constraints, Name variable) {
  return BoundsReader(variable).read(constraints);
}

}  // namespace polyloom::poly
