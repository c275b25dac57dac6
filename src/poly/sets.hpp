#pragma once

#include <optional>
#include <vector>

#include "polyloom/affine.hpp"

/// Questions about integer sets. Answers are exact unless a function says otherwise.
/// A `context` is taken to hold already. Work past the budget is an `Error` of kind `Limit`.
namespace polyloom::poly {

[[nodiscard]] Conjunction operator&(Conjunction a, const Conjunction& b);
[[nodiscard]] Conjunction operator&(Conjunction a, const Constraint& b);
[[nodiscard]] NameSet variables_of(const Conjunction& constraints);
[[nodiscard]] Conjunction substitute(const Conjunction& constraints, const NameMap<Affine>& values);

/// `-1 >= 0`: what the functions here return for a conjunction with no point.
[[nodiscard]] const Conjunction& nowhere();

/// Visits each occurrence of a variable, inside floors too.
template <class Visit>
void for_each_variable(const Affine& value, const Visit& visit) {
  for (const Affine::Term& term : value.terms()) {
    if (term.floor) {
      for_each_variable(term.floor->numerator, visit);
    } else {
      visit(term.variable);
    }
  }
}

/// The same integer points, with coefficients that share no factor.
[[nodiscard]] Constraint reduced(const Constraint& constraint);
/// The negation, as one inequality, or as two alternatives for an equality.
[[nodiscard]] std::vector<Constraint> violations(const Constraint& constraint);
/// Whether the two differ at most in their constants, and `known` is the tighter.
[[nodiscard]] bool obviously_implies(const Constraint& known, const Constraint& constraint);

[[nodiscard]] bool is_empty(const Conjunction& constraints);
[[nodiscard]] bool implies(const Conjunction& context, const Constraint& constraint);
[[nodiscard]] bool implies(const Conjunction& context, const Conjunction& constraints);

/// Constraints that pick the same points out of `context`, less those that it or the others imply.
/// Each is one of `constraints`, reduced by its common factor. If no point is left: `-1 >= 0`.
[[nodiscard]] Conjunction gist(const Conjunction& constraints, const Conjunction& context = {});

/// The points for which some values of `variables` satisfy the constraints.
[[nodiscard]] Set project_out(const Conjunction& constraints, const NameSet& variables);

/// One conjunction that contains that projection: cheaper, and equal to it in the usual cases.
/// Every variable that is bounded stays bounded.
[[nodiscard]] Conjunction shadow(const Conjunction& constraints, const NameSet& variables);

/// Contains the same points and has no floor, so strides are filled in.
[[nodiscard]] Conjunction remove_floors(const Conjunction& constraints);

/// One conjunction that contains every part within `context`, from the parts' own constraints,
/// loosened where needed.
[[nodiscard]] Conjunction hull(const Set& set, const Conjunction& context = {});

/// These three return no empty part. `subtract` cuts each part of `a` into disjoint pieces.
[[nodiscard]] Set intersect(const Set& a, const Set& b);
[[nodiscard]] Set subtract(const Set& a, const Set& b);
[[nodiscard]] Set coalesce(const Set& set);
[[nodiscard]] bool is_subset(const Set& a, const Set& b);

/// Many parts are usually shifted copies of a few. Sorted by their constants, those that join up
/// are neighbours, so one pass does most of what comparing all pairs would.
[[nodiscard]] Set with_neighbours_joined(const Set& set);

/// Nothing if `objective` is unbounded or the set is empty.
[[nodiscard]] std::optional<int64_t> constant_max(const Conjunction& constraints,
                                                  const Affine& objective);
[[nodiscard]] std::optional<int64_t> constant_min(const Conjunction& constraints,
                                                  const Affine& objective);

/// The values of one variable, given the others: from the largest of `lower` to the smallest of
/// `upper`, those that equal `offset` modulo `stride`.
struct Bounds {
  std::vector<Affine> lower;
  std::vector<Affine> upper;
  int64_t stride = 1;
  Affine offset = {};
  Conjunction rest = {};  ///< The constraints that these do not capture.
};

/// Reads off the bounds of `variable`, without projecting or dropping anything. A constraint that
/// cannot be solved for it stays in `rest`, and gives a looser bound if a side would have none.
[[nodiscard]] Bounds bounds_of(const Conjunction& constraints, Name variable);

/// Bounds of `objective` in terms of the variables other than `eliminated`, none redundant within
/// `context`. Tight wherever `shadow` is; a side is empty if it is unbounded. `rest` holds
/// conditions on the other variables alone. With no point at all, the range is from 0 to -1.
[[nodiscard]] Bounds range_of(const Conjunction& constraints, const Affine& objective,
                              const NameSet& eliminated, const Conjunction& context = {});

/// Equal to `value` within `context`, with each floor that is constant there replaced.
[[nodiscard]] Affine simplify(const Affine& value, const Conjunction& context);

/// A point of the set, with small non-negative values where possible.
[[nodiscard]] std::optional<NameMap<int64_t>> sample(const Conjunction& constraints);

}  // namespace polyloom::poly
