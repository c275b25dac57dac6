#pragma once

#include "polyloom/affine.hpp"

/// Cheaper forms of the questions in sets.hpp.
namespace polyloom::poly {

/// False for some conjunctions that have real points but no integer one.
[[nodiscard]] bool is_obviously_empty(const Conjunction& constraints);

/// 1 if the two have the same terms, -1 if opposite ones, else 0.
[[nodiscard]] int direction_of(const Affine& a, const Affine& b);

/// `implies`, but false where that would take a search.
[[nodiscard]] bool obviously_follows(const Conjunction& context, const Constraint& inequality);

/// Whether a variable of `value` can take step after step from any point of `context`.
[[nodiscard]] bool is_obviously_unbounded(const Affine& value, const Conjunction& context);

/// Whether `project_out` is quick. With several quotients of `variables` it can take minutes.
[[nodiscard]] bool is_easy_to_project(const Conjunction& constraints, const NameSet& variables);

/// `remove_floors`, with constraints left in that the others imply.
[[nodiscard]] Conjunction without_floors(const Conjunction& constraints);

}  // namespace polyloom::poly
