#include <algorithm>

#include "poly/estimates.hpp"
#include "poly/sets.hpp"

namespace polyloom::poly {

Conjunction operator&(Conjunction a, const Conjunction& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Conjunction operator&(Conjunction a, const Constraint& b) {
  a.push_back(b);
  return a;
}

NameSet variables_of(const Conjunction& constraints) {
  std::vector<Name> names;
  names.reserve(2 * constraints.size());
  for (const Constraint& constraint : constraints) {
    for_each_variable(constraint.value, [&](Name name) {
      // Skipping recent repeats saves most of the sorting.
      const auto recent = names.end() - std::min<ptrdiff_t>(std::ssize(names), 16);
      if (std::find(recent, names.end(), name) == names.end()) names.push_back(name);
    });
  }
  return NameSet(std::move(names));
}

Conjunction substitute(const Conjunction& constraints, const NameMap<Affine>& values) {
  Conjunction result;
  result.reserve(constraints.size());
  for (const Constraint& constraint : constraints) {
    result.push_back({constraint.value.substitute(values), constraint.is_equality});
  }
  return result;
}

const Conjunction& nowhere() {
  static const Conjunction contradiction = {Constraint{-1}};
  return contradiction;
}

Constraint reduced(const Constraint& constraint) {
  const int64_t common = constraint.value.common_factor();
  if (common <= 1) return constraint;
  if (constraint.is_equality && constraint.value.constant() % common != 0) return {-1};
  return {constraint.value.divided_by(common), constraint.is_equality};
}

int direction_of(const Affine& a, const Affine& b) {
  if (a.terms().size() != b.terms().size() || a.is_constant()) return 0;
  const int sign = a.terms()[0].coefficient == b.terms()[0].coefficient ? 1 : -1;
  const auto matches = [&](const Affine::Term& x, const Affine::Term& y) {
    return x.variable == y.variable && x.coefficient == sign * y.coefficient &&
           (x.floor == y.floor || *x.floor == *y.floor);
  };
  return std::ranges::equal(a.terms(), b.terms(), matches) ? sign : 0;
}

std::vector<Constraint> violations(const Constraint& constraint) {
  std::vector<Constraint> result = {less_than(constraint.value, 0)};
  if (constraint.is_equality) result.push_back(less_than(0, constraint.value));
  return result;
}

}  // namespace polyloom::poly
