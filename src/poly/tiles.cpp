#include "poly/tiles.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "poly/integers.hpp"
#include "poly/sets.hpp"

namespace polyloom::poly {
namespace {

/// `inner` has `length` values from `first` on.
struct Tile {
  Name inner;
  int64_t first = 0;
  int64_t length = 0;
};

bool is_constant_bound(const Constraint& constraint, Name variable) {
  return constraint.value.terms().size() == 1 && constraint.value.coefficient(variable) != 0;
}

std::optional<Tile> find_tile(const Conjunction& constraints, Name inner) {
  std::optional<int64_t> first;
  std::optional<int64_t> last;
  for (const Constraint& constraint : constraints) {
    if (!is_constant_bound(constraint, inner)) continue;
    if (constraint.is_equality) return std::nullopt;
    const int64_t coefficient = constraint.value.coefficient(inner);
    const int64_t limit = divide_down(constraint.value.constant(), std::abs(coefficient));
    if (coefficient > 0) first = std::max(first.value_or(-limit), -limit);
    if (coefficient < 0) last = std::min(last.value_or(limit), limit);
  }
  if (!first || !last || *last < *first) return std::nullopt;
  return Tile{inner, *first, checked_add(checked_add(*last, -*first), 1)};
}

/// The constraints in terms of `inner := step*outer + inner`; nothing if `outer` stays in them.
std::optional<Conjunction> join_tile(const Conjunction& constraints, const NameSet& variables,
                                     const Tile& tile, Name outer, int64_t step) {
  const Affine old_inner = Affine(tile.inner) - Affine(outer, step);
  Conjunction result;
  for (const Constraint& constraint : constraints) {
    if (is_constant_bound(constraint, tile.inner)) continue;
    Affine value = constraint.value.substitute(tile.inner, old_inner);
    if (!value.mentions(outer)) {
      result.push_back({std::move(value), constraint.is_equality});
      continue;
    }
    const int64_t of_outer = constraint.value.coefficient(outer);
    const Affine rest = constraint.value - Affine(outer, of_outer);
    if (constraint.is_equality || rest.mentions_any(variables)) return std::nullopt;
    // A bound on whole tiles.
    const Affine tiles = floor_div(rest, std::abs(of_outer)) * tile.length;
    const Affine place = Affine(tile.inner) - tile.first;
    result.push_back(
        {(of_outer > 0) == (step > 0) ? tiles + place : tiles + tile.length - 1 - place});
  }
  return result;
}

bool merge_one_tile(Conjunction& constraints, NameSet& variables, const NameSet& kept) {
  for (const Name inner : variables - kept) {
    const std::optional<Tile> tile = find_tile(constraints, inner);
    if (!tile) continue;
    for (const Constraint& constraint : constraints) {
      const int64_t of_inner = constraint.value.coefficient(inner);
      for (const Affine::Term& term : constraint.value.terms()) {
        const Name outer = term.variable;
        if (of_inner == 0 || outer == inner || !variables.contains(outer) || kept.contains(outer))
          continue;
        const int64_t step = term.coefficient / of_inner;
        if (std::abs(step) != tile->length) continue;
        if (auto joined = join_tile(constraints, variables, *tile, outer, step)) {
          constraints = std::move(*joined);
          variables.erase(outer);
          return true;
        }
      }
    }
  }
  return false;
}

}  // namespace

bool merge_tiles(Conjunction& constraints, NameSet& variables, const NameSet& kept) {
  const size_t before = variables.size();
  while (merge_one_tile(constraints, variables, kept)) {
  }
  return variables.size() < before;
}

}  // namespace polyloom::poly
