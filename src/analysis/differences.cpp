#include "analysis/differences.hpp"

#include <algorithm>

#include "poly/estimates.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

/// Constraints in which each name stands for its value in one execution less that in the other.
/// They hold with the two swapped, too.
class Differences {
 public:
  Differences(const Kernel& kernel, const Elements& elements, const Site& site, const NameSet& same)
      : kernel_(kernel), elements_(elements), same_(same) {
    for (const OpaqueTerm& term : site.opaque_terms) add(term);
    for (const Subscript& subscript : site.subscripts) {
      for (const Affine& digit : subscript.digits) limit(of(digit), 0);
    }
  }

  /// A value that lies between two constants differs by at most their distance.
  void add(const Conjunction& facts) {
    for (const auto& [value, is_equality] : facts) {
      const auto& terms = value.terms();
      if (terms.empty() || !value.mentions_any(seen_)) continue;
      std::optional<int64_t> most;
      if (const auto range = elements_.interval(&value)) most = range->high;
      for (const Constraint& other : facts) {
        if (poly::direction_of(value, other.value) >= 0) continue;
        const int64_t room = (value + other.value).constant();
        most = std::min(most.value_or(room), room);
      }
      if (is_equality || most) limit(of(value), is_equality ? 0 : *most);
    }
  }

  [[nodiscard]] bool rule_out_a_difference_in(Name iname) {
    const Affine difference = of(Affine(iname));
    Conjunction known = poly::operator&(known_, at_least(difference, 1));
    if (!is_empty_from(known, 0)) return false;
    limit(difference, 0);
    return true;
  }

 private:
  struct Quotient {
    const Floor* floor;
    Affine difference;
  };

  /// Tries each alternative of the splits from `next` on.
  bool is_empty_from(Conjunction& known, size_t next) const {
    if (next == splits_.size()) return poly::is_obviously_empty(known);
    return std::ranges::all_of(splits_[next], [&](const Conjunction& alternative) {
      known.insert(known.end(), alternative.begin(), alternative.end());
      const bool is_empty = is_empty_from(known, next + 1);
      known.resize(known.size() - alternative.size());
      return is_empty;
    });
  }

  void limit(const Affine& difference, int64_t most) {
    if (difference.is_constant()) return;
    const Constraint upper = most == 0 ? equal_to(difference, 0) : at_most(difference, most);
    if (std::ranges::count(known_, upper) > 0) return;
    known_.push_back(upper);
    if (most != 0) known_.push_back(at_least(difference, -most));
  }

  void limit_by_interval(const Affine& value, const Affine& difference) {
    if (const auto range = elements_.interval(&value))
      limit(difference, (Affine(range->high) - range->low).constant());
  }

  /// A function has one value for equal arguments.
  void add(const OpaqueTerm& term) {
    const Affine value(term.variable);
    if (term.modulus > 0) limit(value, term.modulus - 1);
    if (!term.function) return;
    Set alternatives = {{equal_to(value, 0)}};
    for (const Affine& argument : term.arguments) {
      const Affine step = poly::reduced(equal_to(of(argument), 0)).value;
      if (step.is_constant() || std::ranges::count(alternatives[0], equal_to(step, 0)) > 0)
        continue;
      alternatives[0].push_back(equal_to(step, 0));
      alternatives.push_back({at_least(step, 1)});
      alternatives.push_back({at_most(step, -1)});
    }
    constexpr size_t most_splits = 2;
    if (alternatives.size() == 1) {
      limit(value, 0);
    } else if (splits_.size() < most_splits) {
      splits_.push_back(std::move(alternatives));
    }
  }

  Affine of(const Affine& value) {
    Affine difference;
    for (const Affine::Term& term : value.terms()) {
      if (term.floor) {
        difference.add(of_floor(term), term.coefficient);
      } else if (!same_.contains(term.variable) && !kernel_.arguments.contains(term.variable)) {
        if (seen_.insert(term.variable))
          limit_by_interval(Affine(term.variable), Affine(term.variable));
        difference.add(term);
      }
    }
    return difference;
  }

  Affine of_floor(const Affine::Term& term) {
    const Floor& floor = *term.floor;
    for (const Quotient& known : quotients_) {
      if (*known.floor == floor) return known.difference;
    }
    const Affine numerator = of(floor.numerator);
    if (numerator.is_constant()) return 0;
    Affine difference(Name("?floor" + std::to_string(quotients_.size())));
    limit(numerator - difference * floor.denominator, floor.denominator - 1);
    limit_by_interval(Affine(Affine::Term{{}, term.floor, 1}), difference);
    Quotient added{&floor, difference};
    for (const Quotient& known : quotients_) {
      limit_digit(known, added);
      limit_digit(added, known);
    }
    quotients_.push_back(std::move(added));
    return difference;
  }

  /// `x//16 - 2*(x//32)` is 0 or 1.
  void limit_digit(const Quotient& fine, const Quotient& coarse) {
    const int64_t radix = coarse.floor->denominator / fine.floor->denominator;
    if (radix * fine.floor->denominator == coarse.floor->denominator &&
        fine.floor->numerator == coarse.floor->numerator) {
      limit(fine.difference - coarse.difference * radix, radix - 1);
    }
  }

  const Kernel& kernel_;
  const Elements& elements_;
  const NameSet& same_;
  NameSet seen_;
  std::vector<Quotient> quotients_;
  Conjunction known_;
  std::vector<Set> splits_;
};

}  // namespace

bool are_one_access(const Site& a, const Site& b) {
  return &a == &b || (a.statement == b.statement && a.expr == b.expr && a.inames == b.inames &&
                      a.condition == b.condition);
}

bool element_determines(const Kernel& kernel, const IterationSpaces& spaces,
                        const Elements& elements, const Site& site, const NameSet& same,
                        const NameSet& wanted) {
  const auto shows = [&](Name iname) {
    return std::ranges::any_of(site.subscripts, [&](const Subscript& subscript) {
      return subscript.digits.front().mentions(iname);
    });
  };
  if (!std::all_of(wanted.begin(), wanted.end(), shows)) return false;
  Differences differences(kernel, elements, site, same);
  differences.add(spaces.context(site.inames));
  if (site.condition.size() == 1) differences.add(site.condition.front());
  return std::all_of(wanted.begin(), wanted.end(),
                     [&](Name iname) { return differences.rule_out_a_difference_in(iname); });
}

}  // namespace polyloom
