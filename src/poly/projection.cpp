#include <algorithm>
#include <functional>

#include "poly/elimination.hpp"
#include "poly/estimates.hpp"
#include "poly/isl.hpp"
#include "poly/sets.hpp"
#include "polyloom/error.hpp"

namespace polyloom::poly {
namespace {

/// Stands for the value of an objective. No user can write this name.
Name objective_name() {
  static const Name name = "$objective";
  return name;
}

struct Projection {
  Conjunction constraints;
  bool is_exact = true;
};

/// Nothing if the system is too large for elimination.
std::optional<Projection> project_by_elimination(const Conjunction& constraints,
                                                 const NameSet& variables) {
  Elimination system(
      [&](const Affine::Term& term) {
        return term.floor ? term.floor->numerator.mentions_any(variables)
                          : variables.contains(term.variable);
      },
      Elimination::Rounding::Floors);
  try {
    Conjunction result;
    std::vector<const Constraint*> untouched;
    for (const Constraint& constraint : constraints) {
      if (constraint.value.mentions_any(variables)) {
        system.add(constraint);
      } else {
        untouched.push_back(&constraint);
      }
    }
    // Constant bounds on the remaining variables often make a floor unnecessary.
    for (const Constraint* constraint : untouched) {
      const auto& terms = constraint->value.terms();
      if (terms.size() == 1 && system.has_column(terms[0])) {
        system.add(*constraint);
      } else {
        result.push_back(*constraint);
      }
    }
    system.run();
    for (Constraint& constraint : system.constraints()) {
      const auto states_it = [&](const Constraint& known) {
        return obviously_implies(known, constraint);
      };
      if (std::none_of(result.begin(), result.end(), states_it))
        result.push_back(std::move(constraint));
    }
    return Projection{std::move(result), system.is_exact() || system.found_empty()};
  } catch (const Error&) {
    return std::nullopt;
  }
}

struct Ceiling {
  std::optional<int64_t> value;  ///< Nothing if the objective is unbounded or the set is empty.
  bool is_exact = true;
};

std::optional<Ceiling> ceiling_by_elimination(const Conjunction& constraints,
                                              const Affine& objective) {
  const Name name = objective_name();
  Elimination system([name](const Affine::Term& term) { return term.variable != name; },
                     Elimination::Rounding::Outward);
  try {
    for (const Constraint& constraint : constraints) system.add(constraint);
    system.add(at_most(Affine(name), objective));
    system.run();
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const Constraint& bound : system.constraints()) {
    if (bound.value.coefficient(name) < 0)
      return Ceiling{bound.value.constant(), system.is_exact()};
  }
  return Ceiling{};
}

}  // namespace

Set project_out(const Conjunction& constraints, const NameSet& variables) {
  if (is_empty(constraints)) return {};
  std::optional<Projection> projection = project_by_elimination(constraints, variables);
  if (projection && projection->is_exact) return {std::move(projection->constraints)};
  Set parts = isl::project_out(constraints, variables);
  std::erase_if(parts, is_empty);
  for (Conjunction& part : parts) part = gist(part);
  return parts;
}

bool is_easy_to_project(const Conjunction& constraints, const NameSet& variables) {
  std::vector<Affine::Term> quotients;
  const std::function<void(const Affine&)> collect = [&](const Affine& value) {
    for (Affine::Term term : value.terms()) {
      if (!term.floor || !term.floor->numerator.mentions_any(variables)) continue;
      collect(term.floor->numerator);
      term.coefficient = 1;
      if (std::ranges::count(quotients, term) == 0) quotients.push_back(std::move(term));
    }
  };
  for (const Constraint& constraint : constraints) collect(constraint.value);
  if (quotients.size() < 2 || variables.includes(variables_of(constraints))) return true;
  const std::optional<Projection> projection = project_by_elimination(constraints, variables);
  return projection && projection->is_exact;
}

Conjunction shadow(const Conjunction& constraints, const NameSet& variables) {
  std::optional<Projection> projection = project_by_elimination(constraints, variables);
  return projection ? std::move(projection->constraints) : isl::shadow(constraints, variables);
}

Conjunction without_floors(const Conjunction& constraints) {
  const auto has_floor = [](const Constraint& each) { return each.value.has_floor(); };
  if (std::none_of(constraints.begin(), constraints.end(), has_floor)) return constraints;
  Elimination system([](const Affine::Term& term) { return term.floor != nullptr; },
                     Elimination::Rounding::Outward);
  for (const Constraint& constraint : constraints) system.add(constraint);
  system.run();
  return system.constraints();
}

Conjunction remove_floors(const Conjunction& constraints) {
  const Conjunction plain = without_floors(constraints);
  return plain == constraints ? plain : gist(plain);
}

std::optional<int64_t> constant_max(const Conjunction& constraints, const Affine& objective) {
  if (const std::optional<Ceiling> ceiling = ceiling_by_elimination(constraints, objective)) {
    if (!ceiling->value || ceiling->is_exact) return ceiling->value;
    // Rounding outward seldom overshoots by much.
    for (int64_t step = 0; step < 3; ++step) {
      if (!is_empty(constraints & at_least(objective + step, *ceiling->value)))
        return *ceiling->value - step;
    }
  }
  return isl::maximum(constraints, objective);
}

std::optional<int64_t> constant_min(const Conjunction& constraints, const Affine& objective) {
  const std::optional<int64_t> negated = constant_max(constraints, -objective);
  return negated ? std::optional(-*negated) : std::nullopt;
}

Bounds range_of(const Conjunction& constraints, const Affine& objective, const NameSet& eliminated,
                const Conjunction& context) {
  const Name name = objective_name();
  Conjunction graph = constraints & equal_to(Affine(name), objective);
  Conjunction outer_context;
  for (const Constraint& known : context) {
    (known.value.mentions_any(eliminated) ? graph : outer_context).push_back(known);
  }
  const Conjunction values = gist(shadow(graph, eliminated), outer_context);
  if (values == nowhere()) return {.lower = {0}, .upper = {-1}, .rest = values};
  Bounds bounds = bounds_of(values, name);
  std::erase_if(bounds.rest, [&](const Constraint& left) { return left.value.mentions(name); });
  return bounds;
}

Affine simplify(const Affine& value, const Conjunction& context) {
  if (!value.has_floor()) return value;
  Affine result = value.constant();
  for (const Affine::Term& term : value.terms()) {
    if (!term.floor) {
      result.add(term);
      continue;
    }
    const Affine quotient =
        floor_div(simplify(term.floor->numerator, context), term.floor->denominator);
    result.add(quotient.constant(), term.coefficient);
    for (const Affine::Term& part : quotient.terms()) {
      const Affine summand(part);
      const bool may_be_fixed =
          part.floor && !is_obviously_unbounded(part.floor->numerator, context);
      const std::optional<int64_t> least =
          may_be_fixed ? constant_min(context, summand) : std::nullopt;
      const bool is_fixed = least && implies(context, at_most(summand, *least));
      result.add(is_fixed ? Affine(*least) : summand, term.coefficient);
    }
  }
  return result;
}

std::optional<NameMap<int64_t>> sample(const Conjunction& constraints) {
  if (is_empty(constraints)) return std::nullopt;
  const NameSet variables = variables_of(constraints);
  Conjunction narrowed = constraints;
  NameSet negative;
  for (const Name name : variables) {
    narrowed.push_back({Affine(name)});
    if (!is_empty(narrowed)) continue;
    narrowed.pop_back();
    negative.insert(name);
  }
  NameMap<int64_t> point;
  for (const Name name : variables) {
    const auto nearest = negative.contains(name) ? constant_max : constant_min;
    const int64_t value = nearest(narrowed, Affine(name)).value_or(0);
    point.emplace(name, value);
    narrowed = substitute(narrowed, {{name, value}});
  }
  return point;
}

}  // namespace polyloom::poly
