#include <algorithm>
#include <unordered_map>

#include "analysis/shapes.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

using poly::operator&;

std::optional<Affine> constant_ceiling(const std::vector<IndexRange>& ranges,
                                       const Conjunction& context) {
  std::optional<int64_t> highest;
  for (const IndexRange& range : ranges) {
    const Conjunction points = range.points & context;
    const std::optional<int64_t> most = poly::constant_max(points, range.index);
    if (!most && !poly::is_empty(points)) return std::nullopt;
    if (most) highest = std::max(*most, highest.value_or(*most));
  }
  return highest ? std::optional<Affine>(*highest) : std::nullopt;
}

/// Of the bounds that differ only in their constants, the loosest. Simple ones come first.
std::vector<Affine> ceiling_candidates(const std::vector<std::vector<Affine>>& ceilings) {
  std::vector<Affine> candidates;
  std::unordered_map<Affine, size_t, MemberHash> positions;
  for (const std::vector<Affine>& of_one_range : ceilings) {
    for (const Affine& ceiling : of_one_range) {
      const auto [entry, is_new] =
          positions.try_emplace(ceiling - ceiling.constant(), candidates.size());
      if (is_new) candidates.push_back(ceiling);
      if (ceiling.constant() > candidates[entry->second].constant())
        candidates[entry->second] = ceiling;
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(), [](const Affine& a, const Affine& b) {
    return std::pair(a.has_floor(), a.terms().size()) < std::pair(b.has_floor(), b.terms().size());
  });
  return candidates;
}

}  // namespace

std::optional<Affine> upper_bound_of(const std::vector<IndexRange>& ranges,
                                     const Conjunction& context, bool prefer_constant) {
  if (prefer_constant) {
    if (auto constant = constant_ceiling(ranges, context)) return constant;
  }
  std::vector<std::vector<Affine>> ceilings;
  ceilings.reserve(ranges.size());
  for (const IndexRange& range : ranges) {
    ceilings.push_back(range.index.mentions_any(range.swept)
                           ? poly::range_of(range.points, range.index, range.swept, context).upper
                           : std::vector{range.index});
    if (ceilings.back().empty()) return std::nullopt;
  }
  for (const Affine& candidate : ceiling_candidates(ceilings)) {
    const auto is_below = [&](const Affine& ceiling) {
      return ceiling.terms() == candidate.terms();
    };
    bool holds = true;
    for (size_t i = 0; holds && i < ranges.size(); ++i) {
      holds = std::any_of(ceilings[i].begin(), ceilings[i].end(), is_below) ||
              poly::implies(ranges[i].points & context, at_most(ranges[i].index, candidate));
    }
    if (holds) return candidate;
  }
  return std::nullopt;
}

std::optional<Affine> lower_bound_of(const std::vector<IndexRange>& ranges,
                                     const Conjunction& context, bool prefer_constant) {
  std::vector<IndexRange> mirrored = ranges;
  for (IndexRange& range : mirrored) range.index *= -1;
  const std::optional<Affine> bound = upper_bound_of(mirrored, context, prefer_constant);
  return bound ? std::optional(-*bound) : std::nullopt;
}

}  // namespace polyloom
