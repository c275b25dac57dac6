#include "lower/full_tiles.hpp"

#include <algorithm>

#include "poly/sets.hpp"

namespace polyloom {
namespace {

bool add_constant_extents(const NameSet& variables, const TileExtent& extent_of, Conjunction& box) {
  for (const Name variable : variables) {
    const auto extent = extent_of(variable);
    if (!extent || !extent->first.is_constant() || !extent->second.is_constant()) return false;
    box.push_back(at_least(Affine(variable), extent->first));
    box.push_back(at_most(Affine(variable), extent->second));
  }
  return true;
}

std::optional<Affine> least_within_tile(const Affine& value, Name tile,
                                        const TileExtent& extent_of) {
  Affine least = value.constant();
  // A joined loop shows in several terms, which are not least at the same point.
  Affine joined;
  Conjunction box;
  for (const Affine::Term& term : value.terms()) {
    if (value.has_floor() && !Affine(term).mentions(tile) &&
        add_constant_extents(Affine(term).variables(), extent_of, box)) {
      joined.add(term);
    } else if (term.floor) {
      const auto numerator = term.coefficient > 0
                                 ? least_within_tile(term.floor->numerator, tile, extent_of)
                                 : least_within_tile(-term.floor->numerator, tile, extent_of);
      if (!numerator) return std::nullopt;
      least.add(floor_div(term.coefficient > 0 ? *numerator : -*numerator, term.floor->denominator),
                term.coefficient);
    } else if (term.variable == tile) {
      least.add(term);
    } else if (const auto extent = extent_of(term.variable)) {
      least.add(term.coefficient > 0 ? extent->first : extent->second, term.coefficient);
    } else {
      return std::nullopt;
    }
  }
  if (joined.is_constant()) return least;
  const auto rest = poly::constant_min(box, joined);
  return rest ? std::optional(least + *rest) : std::nullopt;
}

}  // namespace

Conjunction where_tiles_are_full(Name tile, const std::vector<const Set*>& statements,
                                 const TileExtent& extent_of) {
  Conjunction full;
  for (const Set* points : statements) {
    for (const Conjunction& part : *points) {
      for (const Constraint& constraint : part) {
        if (constraint.is_equality || (!tile.empty() && constraint.value.coefficient(tile) == 0))
          continue;
        const auto least = least_within_tile(constraint.value, tile, extent_of);
        if (!least || least->is_constant() || *least == constraint.value) continue;
        const Constraint bound{*least};
        const auto implies_it = [&](const Constraint& known) {
          return poly::obviously_implies(known, bound);
        };
        if (std::any_of(full.begin(), full.end(), implies_it)) continue;
        std::erase_if(
            full, [&](const Constraint& known) { return poly::obviously_implies(bound, known); });
        full.push_back(bound);
      }
    }
  }
  return full;
}

}  // namespace polyloom
