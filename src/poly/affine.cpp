#include "polyloom/affine.hpp"

#include <algorithm>
#include <compare>
#include <numeric>
#include <optional>

#include "poly/integers.hpp"
#include "poly/sets.hpp"
#include "polyloom/error.hpp"
#include "support/hash.hpp"

namespace polyloom {
namespace {

using poly::checked_add;
using poly::checked_multiply;

constexpr size_t usual_terms = 2;

std::strong_ordering compare_floors(const Floor& a, const Floor& b);

/// Variables alphabetically, then floors.
[[gnu::always_inline]] inline std::strong_ordering compare_bases(const Affine::Term& a,
                                                                 const Affine::Term& b) {
  if (!a.floor && !b.floor) return a.variable <=> b.variable;
  if (!a.floor || !b.floor) return (a.floor != nullptr) <=> (b.floor != nullptr);
  return a.floor == b.floor ? std::strong_ordering::equal : compare_floors(*a.floor, *b.floor);
}

std::strong_ordering compare_floors(const Floor& a, const Floor& b) {
  const auto& left = a.numerator.terms();
  const auto& right = b.numerator.terms();
  if (left.size() != right.size()) return left.size() <=> right.size();
  for (size_t i = 0; i < left.size(); ++i) {
    if (const auto order = compare_bases(left[i], right[i]); order != 0) return order;
    if (const auto order = left[i].coefficient <=> right[i].coefficient; order != 0) return order;
  }
  if (a.denominator != b.denominator) return a.denominator <=> b.denominator;
  return a.numerator.constant() <=> b.numerator.constant();
}

/// Adds the terms of `value` to `sum`. `find` points to the replacement of a variable, or is null,
/// and `substitute` does the whole job for a numerator.
template <class Find, class Substitute>
void add_replaced(Affine& sum, const Affine& value, const Find& find,
                  const Substitute& substitute) {
  for (const Affine::Term& term : value.terms()) {
    if (!term.floor) {
      const Affine* replacement = find(term.variable);
      replacement != nullptr ? sum.add(*replacement, term.coefficient) : sum.add(term);
    } else if (const Affine numerator = substitute(term.floor->numerator);
               numerator != term.floor->numerator) {
      sum.add(floor_div(numerator, term.floor->denominator), term.coefficient);
    } else {
      sum.add(term);
    }
  }
}

/// The floor of `numerator / denominator`, given that no coefficient is a multiple of the
/// denominator and that the constant lies in [0, denominator).
Affine proper_floor(Affine numerator, int64_t denominator) {
  const std::vector<Affine::Term>& terms = numerator.terms();
  if (terms.empty()) return 0;
  if (std::all_of(terms.begin(), terms.end(), [](const auto& t) { return t.coefficient < 0; })) {
    return -ceil_div(-numerator, denominator);
  }
  if (const int64_t common = std::gcd(numerator.common_factor(), denominator); common > 1) {
    return proper_floor(numerator.divided_by(common), denominator / common);
  }
  if (terms.size() == 1 && terms[0].floor && terms[0].coefficient == 1) {
    const Floor& inner = *terms[0].floor;
    return floor_div(inner.numerator + checked_multiply(numerator.constant(), inner.denominator),
                     checked_multiply(inner.denominator, denominator));
  }
  return Affine(Affine::Term{{}, make_pooled<Floor>(Floor{std::move(numerator), denominator}), 1});
}

}  // namespace

void poly::throw_overflow() {
  throw Error(ErrorKind::Limit, "a number in a loop bound or an index does not fit in 64 bits");
}

bool operator==(const Affine::Term& a, const Affine::Term& b) {
  return a.coefficient == b.coefficient && a.variable == b.variable &&
         (a.floor == b.floor || (a.floor && b.floor && *a.floor == *b.floor));
}

Affine::Affine(Name variable, int64_t coefficient) : Affine(Term{variable, nullptr, coefficient}) {}

Affine::Affine(Term term) {
  if (checked_add(term.coefficient, 0) == 0) return;
  terms_.reserve(usual_terms);
  terms_.push_back(std::move(term));
}

int64_t Affine::coefficient(Name variable) const {
  for (const Term& term : terms_) {
    if (term.variable == variable && !term.floor) return term.coefficient;
  }
  return 0;
}

int64_t Affine::common_factor() const {
  int64_t common = 0;
  for (const Term& term : terms_) {
    common = std::gcd(common, term.coefficient);
    if (common == 1) break;
  }
  return common;
}

Affine Affine::divided_by(int64_t factor) const {
  Affine result = *this;
  for (Term& term : result.terms_) term.coefficient /= factor;
  result.constant_ = poly::divide_down(constant_, factor);
  return result;
}

bool Affine::mentions(Name variable) const {
  return std::any_of(terms_.begin(), terms_.end(), [&](const Term& term) {
    return term.floor ? term.floor->numerator.mentions(variable) : term.variable == variable;
  });
}

bool Affine::mentions_any(const NameSet& variables) const {
  return std::any_of(terms_.begin(), terms_.end(), [&](const Term& term) {
    return term.floor ? term.floor->numerator.mentions_any(variables)
                      : variables.contains(term.variable);
  });
}

NameSet Affine::variables() const {
  std::vector<Name> names;
  names.reserve(terms_.size());
  poly::for_each_variable(*this, [&](Name name) { names.push_back(name); });
  return NameSet(std::move(names));
}

uint64_t Affine::hash() const {
  uint64_t result = hash_combine(0, constant_);
  for (const Term& term : terms_) {
    const uint64_t base = term.floor
                              ? hash_combine(term.floor->numerator.hash(), term.floor->denominator)
                              : term.variable.hash();
    result = hash_combine(hash_combine(result, base), term.coefficient);
  }
  return result;
}

Affine Affine::substitute(const NameMap<Affine>& values) const {
  if (values.empty()) return *this;
  const auto find = [&](Name name) {
    const auto found = values.find(name);
    return found == values.end() ? nullptr : &found->second;
  };
  Affine result = constant_;
  result.terms_.reserve(terms_.size());
  add_replaced(result, *this, find, [&](const Affine& inner) { return inner.substitute(values); });
  return result;
}

Affine Affine::substitute(Name variable, const Affine& value) const {
  if (!mentions(variable)) return *this;
  const auto find = [&](Name name) { return name == variable ? &value : nullptr; };
  Affine result = constant_;
  result.terms_.reserve(terms_.size() + value.terms_.size() - 1);
  add_replaced(result, *this, find,
               [&](const Affine& inner) { return inner.substitute(variable, value); });
  return result;
}

Affine& Affine::add(const Term& term) {
  if (term.coefficient == 0) return *this;
  if (terms_.empty() || compare_bases(terms_.back(), term) < 0) {
    if (terms_.capacity() == 0) terms_.reserve(usual_terms);
    terms_.push_back(term);
    return *this;
  }
  const auto place =
      std::lower_bound(terms_.begin(), terms_.end() - 1, term,
                       [](const Term& a, const Term& b) { return compare_bases(a, b) < 0; });
  if (compare_bases(*place, term) != 0) {
    terms_.insert(place, term);
  } else {
    place->coefficient = checked_add(place->coefficient, term.coefficient);
    if (place->coefficient == 0) terms_.erase(place);
  }
  return *this;
}

Affine& Affine::add(const Affine& other, int64_t factor) {
  if (&other == this) return *this *= checked_add(factor, 1);
  constant_ = checked_add(constant_, checked_multiply(other.constant_, factor));
  if (other.terms_.size() > terms_.size()) terms_.reserve(terms_.size() + other.terms_.size());
  for (const Term& term : other.terms_) {
    add({term.variable, term.floor, checked_multiply(term.coefficient, factor)});
  }
  return *this;
}

Affine& Affine::operator+=(const Affine& other) { return add(other, 1); }
Affine& Affine::operator-=(const Affine& other) { return add(other, -1); }

Affine& Affine::operator*=(int64_t factor) {
  if (factor == 0) terms_.clear();
  constant_ = checked_multiply(constant_, factor);
  for (Term& term : terms_) term.coefficient = checked_multiply(term.coefficient, factor);
  return *this;
}

Affine floor_div(const Affine& value, int64_t divisor) {
  if (divisor < 1) throw Error(ErrorKind::NotAffine, "the divisor must be a positive constant");
  if (divisor == 1) return value;
  Affine whole = poly::divide_down(value.constant(), divisor);
  Affine rest = poly::residue(value.constant(), divisor);
  for (const Affine::Term& term : value.terms()) {
    if (term.coefficient % divisor == 0) {
      whole.add({term.variable, term.floor, term.coefficient / divisor});
    } else {
      rest.add(term);
    }
  }
  Affine quotient = proper_floor(std::move(rest), divisor);
  quotient += whole;
  return quotient;
}

Affine ceil_div(const Affine& value, int64_t divisor) {
  return floor_div(value + checked_add(divisor, -1), divisor);
}

Affine modulo(const Affine& value, int64_t divisor) {
  Affine result = value;
  result.add(floor_div(value, divisor), -divisor);
  return result;
}

}  // namespace polyloom
