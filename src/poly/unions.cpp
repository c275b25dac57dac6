#include <algorithm>

#include "poly/integers.hpp"
#include "poly/isl.hpp"
#include "poly/sets.hpp"
#include "poly/tiles.hpp"
#include "poly/unions.hpp"
#include "polyloom/error.hpp"
#include "support/text.hpp"

namespace polyloom::poly {
namespace {

void add_part(Set& set, Conjunction part) {
  constexpr size_t max_parts = 4096;
  if (set.size() == max_parts) {
    throw Error(ErrorKind::Limit,
                fmt::format("the conditions split the loops into more than {} cases", max_parts));
  }
  set.push_back(std::move(part));
}

/// Adds disjoint pieces that make up `part` less `removed`.
void add_difference(Set& result, const Conjunction& part, const Conjunction& removed) {
  const Conjunction cuts = gist(removed, part);
  if (cuts == nowhere()) return add_part(result, part);
  Conjunction inside = part;
  for (const Constraint& cut : cuts) {
    for (const Constraint& violation : violations(cut)) {
      Conjunction piece = inside & violation;
      if (!cut.is_equality || !is_empty(piece)) add_part(result, std::move(piece));
    }
    inside.push_back(cut);
  }
}

/// Keeps the tightest of the inequalities that differ only in their constants.
void add_direction(Conjunction& directions, const Constraint& inequality) {
  for (Constraint& known : directions) {
    if (obviously_implies(known, inequality)) return;
    if (obviously_implies(inequality, known)) {
      known = inequality;
      return;
    }
  }
  directions.push_back(inequality);
}

/// The inequality with its constant raised until every part satisfies it, if that can be done.
std::optional<Constraint> loosen(Constraint inequality, const Set& parts) {
  for (const Conjunction& part : parts) {
    const auto states_it = [&](const Constraint& known) {
      return obviously_implies(known, inequality);
    };
    if (std::any_of(part.begin(), part.end(), states_it)) continue;
    const std::optional<int64_t> least = constant_min(part, inequality.value);
    if (!least) return std::nullopt;
    if (*least < 0) inequality.value -= *least;
  }
  return inequality;
}

}  // namespace

Set with_neighbours_joined(const Set& set) {
  std::vector<std::pair<std::vector<int64_t>, size_t>> order;
  for (const Conjunction& part : set) {
    std::vector<int64_t> key = {std::ssize(part)};
    for (const Constraint& constraint : part) key.push_back(constraint.value.constant());
    order.emplace_back(std::move(key), order.size());
  }
  std::sort(order.begin(), order.end());
  Set parts;
  for (const auto& [key, position] : order) {
    parts.push_back(set[position]);
    while (parts.size() > 1) {
      const Set pair(parts.end() - 2, parts.end());
      Conjunction both = hull(pair);
      if (!is_subset({both}, pair)) break;
      parts.pop_back();
      parts.back() = std::move(both);
    }
  }
  return parts;
}

Conjunction hull(const Set& set, const Conjunction& context) {
  Set parts;
  Conjunction equalities;
  Conjunction directions;
  for (const Conjunction& part : set) {
    Conjunction within = part & context;
    if (is_empty(within)) continue;
    parts.push_back(std::move(within));
    for (const Constraint& written : part) {
      const Constraint constraint = reduced(written);
      add_direction(directions, {constraint.value});
      if (!constraint.is_equality) continue;
      add_direction(directions, {-constraint.value});
      if (parts.size() == 1) equalities.push_back(constraint);
    }
  }
  if (parts.empty()) return nowhere();

  Conjunction result;
  for (const Constraint& equality : equalities) {
    const auto holds = [&](const Conjunction& part) { return implies(part, equality); };
    if (std::all_of(parts.begin(), parts.end(), holds)) result.push_back(equality);
  }
  for (const Constraint& direction : directions) {
    if (auto loosened = loosen(direction, parts)) result.push_back(std::move(*loosened));
  }
  return gist(result);
}

Set intersect(const Set& a, const Set& b) {
  Set result;
  for (const Conjunction& left : a) {
    for (const Conjunction& right : b) {
      Conjunction both = left & right;
      if (!is_empty(both)) add_part(result, std::move(both));
    }
  }
  return result;
}

Set project_union(const Set& set, const NameSet& variables) {
  Set result;
  for (Conjunction part : set) {
    NameSet merged = variables;
    merge_tiles(part, merged);
    for (Conjunction& image : project_out(part, merged)) add_part(result, std::move(image));
  }
  return result;
}

Set subtract(const Set& a, const Set& b) {
  Set left = a;
  std::erase_if(left, is_empty);
  for (const Conjunction& removed : b) {
    Set pieces;
    for (const Conjunction& part : left) add_difference(pieces, part, removed);
    left = std::move(pieces);
  }
  return left;
}

Set without_contained_parts(const Set& set) {
  Set parts;
  for (const Conjunction& part : set) {
    const auto contains_it = [&](const Conjunction& known) { return implies(part, known); };
    if (is_empty(part) || std::any_of(parts.begin(), parts.end(), contains_it)) continue;
    std::erase_if(parts, [&](const Conjunction& known) { return implies(known, part); });
    parts.push_back(part);
  }
  return parts;
}

Set coalesce(const Set& set) {
  constexpr size_t few_parts = 32;
  Set parts = without_contained_parts(set.size() > few_parts ? with_neighbours_joined(set) : set);
  if (parts.size() > 1) {
    Conjunction whole = hull(parts);
    if (is_subset({whole}, parts)) return {std::move(whole)};
    if (Set merged = isl::coalesce(parts); merged.size() < parts.size()) parts = std::move(merged);
  }
  for (Conjunction& part : parts) part = gist(part);
  return parts;
}

bool is_subset(const Set& a, const Set& b) {
  return std::all_of(a.begin(), a.end(), [&](const Conjunction& part) {
    const auto contains_it = [&](const Conjunction& other) { return implies(part, other); };
    if (std::any_of(b.begin(), b.end(), contains_it)) return true;
    return b.size() != 1 && subtract({part}, b).empty();
  });
}

}  // namespace polyloom::poly
