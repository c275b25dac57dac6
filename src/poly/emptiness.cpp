#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "poly/elimination.hpp"
#include "poly/estimates.hpp"
#include "poly/isl.hpp"
#include "poly/sets.hpp"
#include "polyloom/error.hpp"
#include "support/hash.hpp"

namespace polyloom::poly {
namespace {

/// A conjunction that copies no constraint.
using View = std::vector<const Constraint*>;

/// Past this many constraints, finding the independent parts costs less than it saves.
constexpr size_t worth_splitting = 32;

View view_of(const Conjunction& constraints, size_t spare = 1) {
  View view;
  view.reserve(constraints.size() + spare);
  for (const Constraint& constraint : constraints) view.push_back(&constraint);
  return view;
}

/// Groups that share no variable, each in the original order.
std::vector<View> independent_parts(const View& view) {
  std::vector<size_t> leaders(view.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](size_t index) {
    while (leaders[index] != index) index = leaders[index] = leaders[leaders[index]];
    return index;
  };
  NameMap<size_t> first_use;
  for (size_t index = 0; index < view.size(); ++index) {
    for_each_variable(view[index]->value, [&](Name name) {
      leaders[leader_of(index)] = leader_of(first_use.try_emplace(name, index).first->second);
    });
  }
  std::vector<View> parts(view.size());
  for (size_t index = 0; index < view.size(); ++index)
    parts[leader_of(index)].push_back(view[index]);
  std::erase_if(parts, [](const View& part) { return part.empty(); });
  return parts;
}

std::optional<bool> is_empty_by_elimination(const View& view, bool looks_for_point = true) {
  if (view.size() == 1 && !view[0]->is_equality && !view[0]->value.has_floor())
    return view[0]->value.is_constant() && view[0]->value.constant() < 0;
  const auto eliminate = [&](Elimination::Rounding rounding) {
    Elimination system([](const Affine::Term& /*term*/) { return true; }, rounding);
    for (const Constraint* constraint : view) system.add(*constraint);
    system.run();
    return std::pair(system.found_empty(), system.is_exact());
  };
  try {
    const auto [found_empty, is_exact] = eliminate(Elimination::Rounding::Outward);
    if (found_empty || is_exact || !looks_for_point) return found_empty;
    if (!eliminate(Elimination::Rounding::Inward).first) return false;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Sets one variable after another to its stated least value where that leaves room. Sets that
/// have a point mostly have one near there, and isl takes far longer to find any.
bool has_point_near_corner(View view) {
  Conjunction corner;
  for (const Constraint* each : view) {
    const auto& terms = each->value.terms();
    if (!each->is_equality && terms.size() == 1 && terms[0].coefficient == 1)
      corner.push_back({each->value, true});
  }
  for (const Constraint& face : corner) {
    view.push_back(&face);
    const std::optional<bool> is_empty = is_empty_by_elimination(view);
    if (is_empty == false) return true;
    if (is_empty == true) view.pop_back();
  }
  return false;
}

bool have_one_form(const Floor& a, const Floor& b) {
  return a.denominator == b.denominator &&
         std::ranges::is_permutation(a.numerator.terms(), b.numerator.terms(), {},
                                     &Affine::Term::coefficient, &Affine::Term::coefficient);
}

/// Two quotients by one divisor are equal or a whole step apart. Elimination may lose that to
/// rounding, but not in any one of the three cases.
bool is_empty_by_quotients(View view) {
  std::vector<Affine> quotients;
  for (const Constraint* each : view) {
    for (const Affine::Term& term : each->value.terms()) {
      if (!term.floor) continue;
      Affine quotient(Affine::Term{{}, term.floor, 1});
      if (std::ranges::count(quotients, quotient) == 0) quotients.push_back(std::move(quotient));
    }
  }
  const auto rules_out = [&](const Constraint& order) {
    view.push_back(&order);
    const bool is_empty = is_empty_by_elimination(view, false) == true;
    view.pop_back();
    return is_empty;
  };
  int tries = 6;
  for (auto a = quotients.begin(); a != quotients.end(); ++a) {
    for (auto b = quotients.begin(); b != a; ++b) {
      if (!have_one_form(*a->terms()[0].floor, *b->terms()[0].floor)) continue;
      if (rules_out(equal_to(*a, *b)) && rules_out(less_than(*a, *b)) &&
          rules_out(less_than(*b, *a)))
        return true;
      if (--tries == 0) return false;
    }
  }
  return false;
}

struct ConjunctionHash {
  size_t operator()(const Conjunction& constraints) const {
    uint64_t result = 0;
    for (const Constraint& each : constraints) result = hash_combine(result, each.value.hash());
    return result;
  }
};

bool is_empty_by_isl(const View& view) {
  constexpr size_t remembered = 1024;
  thread_local std::unordered_map<Conjunction, bool, ConjunctionHash> answers;
  Conjunction constraints;
  constraints.reserve(view.size());
  for (const Constraint* constraint : view) constraints.push_back(*constraint);
  if (const auto found = answers.find(constraints); found != answers.end()) return found->second;
  // Elimination would only give up again on so many constraints.
  const bool is_large = view.size() > 2 * worth_splitting;
  const bool answer = (!is_large && is_empty_by_quotients(view)) ||
                      ((is_large || !has_point_near_corner(view)) && isl::is_empty(constraints));
  if (answers.size() == remembered) answers.clear();
  answers.emplace(std::move(constraints), answer);
  return answer;
}

bool has_no_point(const View& view) {
  const bool is_small = view.size() <= worth_splitting;
  if (const auto answer = is_small ? is_empty_by_elimination(view) : std::nullopt) return *answer;
  std::vector<View> undecided;
  for (View& part : independent_parts(view)) {
    const bool was_tried = is_small && part.size() == view.size();
    const std::optional<bool> answer = was_tried ? std::nullopt : is_empty_by_elimination(part);
    if (answer.value_or(false)) return true;
    if (!answer) undecided.push_back(std::move(part));
  }
  return std::any_of(undecided.begin(), undecided.end(), is_empty_by_isl);
}

/// The least value of `term` that one constraint on its variable or floor alone allows.
std::optional<int64_t> stated_minimum(const View& context, const Affine::Term& term) {
  const int64_t sign = term.coefficient > 0 ? 1 : -1;
  std::optional<int64_t> best;
  for (const Constraint* known : context) {
    const std::vector<Affine::Term>& terms = known->value.terms();
    if (terms.size() != 1 || terms[0].variable != term.variable || terms[0].coefficient != sign ||
        terms[0].floor != term.floor)
      continue;
    int64_t least = 0;
    if (!__builtin_mul_overflow(known->value.constant(), -sign * term.coefficient, &least))
      best = std::max(best.value_or(least), least);
  }
  return best;
}

/// Settles most subscripts in loops with constant bounds.
bool follows_by_intervals(const View& context, const Constraint& constraint) {
  int64_t sum = constraint.value.constant();
  for (const Affine::Term& term : constraint.value.terms()) {
    const std::optional<int64_t> least = stated_minimum(context, term);
    if (!least || __builtin_add_overflow(sum, *least, &sum)) return false;
  }
  return constraint.is_equality ? constraint.value == 0 : sum >= 0;
}

bool is_stated(const View& context, const Constraint& constraint) {
  const auto states_it = [&](const Constraint* known) {
    return obviously_implies(*known, constraint);
  };
  return follows_by_intervals(context, constraint) || std::ranges::any_of(context, states_it);
}

bool follows(View& context, const Constraint& constraint) {
  if (is_stated(context, constraint)) return true;
  for (const Constraint& violation : violations(constraint)) {
    context.push_back(&violation);
    const bool is_impossible = has_no_point(context);
    context.pop_back();
    if (!is_impossible) return false;
  }
  return true;
}

/// Whether one of `constraints` may stop the variable of `term` on the way to making it negative.
bool may_stop(const View& constraints, const Affine::Term& term) {
  return std::any_of(constraints.begin(), constraints.end(), [&](const Constraint* other) {
    if (other->is_equality || other->value.has_floor()) return other->value.mentions(term.variable);
    const int64_t coefficient = other->value.coefficient(term.variable);
    return coefficient != 0 && (coefficient > 0) == (term.coefficient > 0);
  });
}

/// Whether some variable can run off, and take `value` below any bound. If so, and `context` has a
/// point, it does not imply `value >= 0`.
bool can_fall(const Affine& value, const View& context) {
  return !value.has_floor() &&
         std::any_of(value.terms().begin(), value.terms().end(),
                     [&](const Affine::Term& term) { return !may_stop(context, term); });
}

/// Of constraints of one array that imply each other, the simpler ones stay, then the earlier.
std::vector<const Constraint*> in_order_of_removal(View candidates) {
  const auto complexity = [](const Constraint* constraint) {
    return std::tuple(!constraint->is_equality, constraint->value.has_floor(),
                      constraint->value.terms().size(), constraint);
  };
  std::sort(candidates.begin(), candidates.end(),
            [&](const auto* a, const auto* b) { return complexity(a) > complexity(b); });
  return candidates;
}

}  // namespace

bool obviously_implies(const Constraint& known, const Constraint& constraint) {
  if (constraint.is_equality) return known == constraint;
  return known.value.constant() <= constraint.value.constant() &&
         known.value.terms() == constraint.value.terms();
}

bool is_empty(const Conjunction& constraints) { return has_no_point(view_of(constraints)); }

bool is_obviously_empty(const Conjunction& constraints) {
  const auto answer = is_empty_by_elimination(view_of(constraints), false);
  return answer ? *answer : is_empty(constraints);
}

bool obviously_follows(const Conjunction& context, const Constraint& inequality) {
  View view = view_of(context);
  if (is_stated(view, inequality)) return true;
  if (can_fall(inequality.value, view)) return false;
  const Constraint violation = less_than(inequality.value, 0);
  view.push_back(&violation);
  const auto answer =
      view.size() <= worth_splitting ? is_empty_by_elimination(view, false) : std::nullopt;
  return answer ? *answer : has_no_point(view);
}

bool is_obviously_unbounded(const Affine& value, const Conjunction& context) {
  const View view = view_of(context);
  return can_fall(value, view) || can_fall(-value, view);
}

bool implies(const Conjunction& context, const Constraint& constraint) {
  View view = view_of(context);
  return follows(view, constraint);
}

bool implies(const Conjunction& context, const Conjunction& constraints) {
  View view = view_of(context);
  return std::all_of(constraints.begin(), constraints.end(),
                     [&](const Constraint& constraint) { return follows(view, constraint); });
}

Conjunction gist(const Conjunction& constraints, const Conjunction& context) {
  // One array, so that a pointer tells which constraint it is.
  Conjunction all;
  all.reserve(constraints.size());
  for (const Constraint& constraint : constraints) all.push_back(reduced(constraint));
  const auto is_candidate = [&](const Constraint* constraint) {
    return !std::less<>()(constraint, all.data()) &&
           std::less<>()(constraint, all.data() + all.size());
  };
  View whole = view_of(context, all.size() + 1);
  for (const Constraint& constraint : all) whole.push_back(&constraint);
  if (has_no_point(whole)) return nowhere();

  std::vector<bool> is_needed(all.size(), true);
  const auto prune = [&](View& part) {
    const View candidates(std::find_if(part.begin(), part.end(), is_candidate), part.end());
    for (const Constraint* candidate : in_order_of_removal(candidates)) {
      std::erase(part, candidate);
      if (!can_fall(candidate->value, part) && follows(part, *candidate)) {
        is_needed[candidate - all.data()] = false;
      } else {
        part.push_back(candidate);
      }
    }
  };
  if (whole.size() <= worth_splitting) {
    prune(whole);
  } else {
    for (View& part : independent_parts(whole)) prune(part);
  }

  Conjunction result;
  result.reserve(all.size());
  for (size_t index = 0; index < all.size(); ++index) {
    if (is_needed[index]) result.push_back(std::move(all[index]));
  }
  return result;
}

}  // namespace polyloom::poly
