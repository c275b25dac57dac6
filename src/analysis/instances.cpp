#include "analysis/instances.hpp"

#include <algorithm>

#include "analysis/differences.hpp"
#include "analysis/recent.hpp"
#include "poly/choices.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

/// Splits each case by whether two opaque terms of one function have the same arguments.
std::vector<Case> split_by_arguments(const std::vector<Case>& cases, const ValuePairs& arguments,
                                     const ValuePairs& results, bool is_injective) {
  using poly::operator&;
  std::vector<Case> split;
  const Set unrelated = is_injective ? any_differs(results) : Set{{}};
  for (const Case& known : cases) {
    split.push_back(
        {known.constraints & all_equal(arguments) & all_equal(results), known.is_exact});
    for (const Conjunction& differing : any_differs(arguments)) {
      for (const Conjunction& values : unrelated) {
        split.push_back({known.constraints & differing & values, false});
      }
    }
  }
  return split;
}

/// The same for two multiples of `slope`, which lie at least that far apart unless they are equal.
std::vector<Case> split_by_distance(const std::vector<Case>& cases, const Affine& steps,
                                    const Affine& distance, const Affine& slope) {
  using poly::operator&;
  std::vector<Case> split;
  for (const Case& known : cases) {
    for (const int64_t near : {0, 1, -1}) {
      split.push_back({known.constraints & equal_to(steps, near) & equal_to(distance, slope * near),
                       known.is_exact});
    }
    for (const int64_t sign : {1, -1}) {
      split.push_back(
          {known.constraints & at_least(steps * sign, 2) & at_least(distance * sign, slope * 2),
           false});
    }
  }
  return split;
}

/// A subscript as `rest` and the digits of a number, least significant first.
struct Numeral {
  std::vector<Affine> digits;
  Affine rest;
};

/// Under the condition `row < 35`, `35*column + row + shift` has the digits `row` and `column`.
Numeral numeral_of(const Affine& subscript, const Instance& instance) {
  Numeral numeral{{subscript}, 0};
  if (instance.site().condition.size() != 1) return numeral;
  for (const auto& [room, is_equality] : instance.site().condition.front()) {
    const int64_t count = room.constant() + 1;
    const Affine digit = Affine(room.constant()) - room;
    const Affine others = numeral.digits.back() - digit;
    int64_t radix = 0;
    for (const Affine::Term& term : others.terms()) {
      const int64_t size = std::abs(term.coefficient);
      if (size >= count && (radix == 0 || size < radix)) radix = size;
    }
    const auto keeps_in_range = [&](const Conjunction& part) {
      return poly::implies(part, at_least(instance(digit), 0));
    };
    if (is_equality || count < 1 || radix == 0 ||
        !numeral.digits.back().variables().includes(digit.variables()) ||
        !std::all_of(instance.points().begin(), instance.points().end(), keeps_in_range)) {
      continue;
    }
    Affine higher;
    for (const Affine::Term& term : others.terms()) {
      if (term.coefficient % radix == 0) higher.add(term);
    }
    if (numeral.digits.size() > 1 && !(others - higher).is_constant()) continue;
    if (numeral.digits.size() == 1) numeral.rest = others - higher;
    numeral.digits.back() = digit;
    numeral.digits.push_back(higher.divided_by(radix));
  }
  return numeral;
}

/// Where the rests of two equal numerals agree, so do their digits. That follows anyway, but takes
/// a solver long to find.
std::vector<Case> split_by_digits(const std::vector<Case>& cases, const Affine& subscript,
                                  const Instance& a, const Instance& b) {
  using poly::operator&;
  const Numeral numeral = numeral_of(subscript, a);
  if (numeral.digits.size() == 1) return cases;
  const ValuePairs rests = {{a(numeral.rest), b(numeral.rest)}};
  ValuePairs parts = rests;
  for (const Affine& digit : numeral.digits) parts.emplace_back(a(digit), b(digit));
  const auto [first, second] = parts.back();
  std::vector<Case> split;
  for (const Case& known : cases) {
    split.push_back({all_equal(parts) & known.constraints, known.is_exact});
    // Otherwise the leading digit makes up for the difference.
    for (const int64_t sign : {1, -1}) {
      const Conjunction differing = {less_than(rests[0].first * sign, rests[0].second * sign),
                                     at_least(first * sign, second * sign)};
      split.push_back({known.constraints & differing, known.is_exact});
    }
  }
  return split;
}

std::vector<const OpaqueTerm*> unknown_terms(const Site& site) {
  std::vector<const OpaqueTerm*> terms;
  for (const OpaqueTerm& term : site.opaque_terms) {
    if (term.values.empty()) terms.push_back(&term);
  }
  return terms;
}

std::vector<Case> equal_subscripts(const Instance& a, const Instance& b, Copies copies) {
  const Site& x = a.site();
  const Site& y = b.site();
  if (!are_comparable(x, y)) return {{{}, false}};
  const std::vector<const OpaqueTerm*> x_terms = unknown_terms(x);
  const std::vector<const OpaqueTerm*> y_terms = unknown_terms(y);
  std::vector<Case> cases{{{}, x_terms.size() == y_terms.size()}};
  for (size_t axis = 0; axis < x.subscripts.size(); ++axis) {
    if (copies == Copies::Merged && x.is_privatized(axis)) continue;
    const Subscript& first = x.subscripts[axis];
    const Subscript& second = y.subscripts[axis];
    const bool aligned = first.radices == second.radices;
    cases.front().is_exact = cases.front().is_exact && aligned;
    for (size_t digit = 0; aligned && digit < first.digits.size(); ++digit) {
      cases.front().constraints.push_back(
          equal_to(a(first.digits[digit]), b(second.digits[digit])));
    }
  }
  constexpr size_t most_cases = 200;
  for (size_t k = 0; k < std::min(x_terms.size(), y_terms.size()); ++k) {
    const OpaqueTerm& first = *x_terms[k];
    const OpaqueTerm& second = *y_terms[k];
    if (!first.function || first.function != second.function || cases.size() > most_cases) {
      for (Case& known : cases) known.is_exact = false;
      continue;
    }
    if (first.slope) {
      cases = split_by_distance(cases, a(first.arguments[0]) - b(second.arguments[0]),
                                a(first.variable) - b(second.variable), *first.slope);
      continue;
    }
    ValuePairs arguments;
    for (size_t i = 0; i < first.arguments.size(); ++i) {
      const std::pair values(a(first.arguments[i]), b(second.arguments[i]));
      if (std::count(arguments.begin(), arguments.end(), values) == 0) arguments.push_back(values);
    }
    cases = split_by_arguments(cases, arguments, {{a(first.variable), b(second.variable)}},
                               first.is_injective);
  }
  if (!x_terms.empty() && are_one_access(x, y) && x.subscripts.back().radices.empty() &&
      x.subscripts.back().digits[0].has_floor()) {
    cases = split_by_digits(cases, x.subscripts.back().digits[0], a, b);
  }
  return cases;
}

/// Only if it has many parts is it worth a search for the empty ones.
Set intersection(const Set& a, const Set& b) {
  if (a.size() * b.size() > 2) return poly::intersect(a, b);
  Set both;
  for (const Conjunction& first : a) {
    for (const Conjunction& second : b) both.push_back(poly::joined({first, second}));
  }
  return both;
}

/// `points_of`, without that search if there is only one part.
Set points_for_instance(const Kernel& kernel, const IterationSpaces& spaces, const Site& site) {
  const Set& all = spaces.points(site.inames);
  if (all.size() != 1 || site.condition.size() != 1) return points_of(site, kernel, spaces);
  Set points;
  points.push_back(poly::joined({all[0], site.condition[0], kernel.assumptions}));
  return points;
}

std::optional<Case> first_case(const Meeting& meeting, const std::vector<Set>& sets,
                               poly::Effort effort) {
  for (const bool exact : {true, false}) {
    for (const Case& equal : meeting.equal_subscripts) {
      if (equal.is_exact != exact) continue;
      for (const Conjunction& first : meeting.a.points()) {
        for (const Conjunction& second : meeting.b.points()) {
          if (auto part = poly::first_choice({equal.constraints, first, second}, sets, effort))
            return Case{*std::move(part), exact};
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Instance::Instance(const Kernel& kernel, const IterationSpaces& spaces, const Site& site,
                   int primes)
    : site_(site),
      primes_(static_cast<size_t>(primes), '\''),
      points_(points_for_instance(kernel, spaces, site)),
      is_exact_(site.condition_is_exact) {
  const auto rename = [&](Name name) { names_.emplace(name, Affine(primed(name))); };
  if (primes > 0) std::ranges::for_each(site.inames, rename);
  for (const OpaqueTerm& term : site.opaque_terms) {
    rename(term.variable);
    if (!term.values.empty()) {
      points_ = intersection(points_, term.values);
    } else if (term.modulus > 0) {
      const Affine value(term.variable);
      points_ = intersection(points_, {{at_least(value, 0), less_than(value, term.modulus)}});
    }
  }
  for (Conjunction& part : points_) {
    for (const Name name :
         spaces.has_bounding_temporaries() ? poly::variables_of(part) : NameSet()) {
      if (!kernel.temporaries.contains(name)) continue;
      rename(name);
      is_exact_ = false;
    }
    if (primes == 0) continue;
    for (Constraint& constraint : part) constraint.value = constraint.value.substitute(names_);
  }
}

Name Instance::primed(Name name) const {
  if (primes_.empty()) return name;
  struct Renaming {
    Name name;
    size_t primes = 0;
    Name primed;
  };
  // Interning a name takes a lock.
  thread_local RecentAnswers<Renaming> recent;
  Renaming& known = recent.at(name.hash() + primes_.size());
  if (known.name != name || known.primes != primes_.size())
    known = {name, primes_.size(), name.str() + primes_};
  return known.primed;
}

NameSet Instance::variables() const {
  std::vector<Name> names = primes_.empty() ? site_.inames.list() : std::vector<Name>();
  names.reserve(names.size() + names_.size());
  for (const auto& [name, renamed] : names_) names.push_back(renamed.terms().front().variable);
  return NameSet(std::move(names));
}

std::vector<Case> Meeting::cases() const {
  std::vector<Case> all;
  for (const Case& equal : equal_subscripts) {
    for (const Conjunction& first : a.points()) {
      for (const Conjunction& second : b.points())
        all.push_back({poly::joined({equal.constraints, first, second}), equal.is_exact});
    }
  }
  return all;
}

Meeting same_element(const Instance& a, const Instance& b, Copies copies) {
  if (touch_different_members(a.site(), b.site())) return {a, b, {}};
  Meeting meeting{a, b, equal_subscripts(a, b, copies)};
  for (Case& each : meeting.equal_subscripts) each.is_exact &= a.is_exact() && b.is_exact();
  return meeting;
}

std::optional<Case> find_case(const Meeting& meeting, const std::vector<Set>& sets) {
  return first_case(meeting, sets, poly::Effort::Exact);
}

bool may_have_case(const Meeting& meeting, const std::vector<Set>& sets) {
  return first_case(meeting, sets, poly::Effort::Quick).has_value();
}

ValuePairs value_pairs(const Instance& a, const Instance& b, const std::vector<Name>& inames) {
  ValuePairs values;
  values.reserve(inames.size());
  for (const Name iname : inames) values.emplace_back(a(iname), b(iname));
  return values;
}

Conjunction all_equal(const ValuePairs& values) {
  Conjunction equal;
  for (const auto& [first, second] : values) {
    if (first != second) equal.push_back(equal_to(first, second));
  }
  return equal;
}

Set precedes(const ValuePairs& values, bool or_equal) {
  Set order;
  order.reserve(values.size() + 1);
  Conjunction outer;
  outer.reserve(values.size());
  for (const auto& [first, second] : values) {
    if (first == second) continue;
    outer.push_back(less_than(first, second));
    order.push_back(outer);
    outer.back() = {-(std::move(outer.back().value) + 1), true};
  }
  if (or_equal) order.push_back(std::move(outer));
  return order;
}

Set any_differs(const ValuePairs& values) {
  Set differing;
  differing.reserve(2 * values.size());
  for (const auto& [first, second] : values) {
    if (first == second) continue;
    differing.emplace_back().push_back(less_than(first, second));
    differing.emplace_back().push_back(less_than(second, first));
  }
  return differing;
}

}  // namespace polyloom
