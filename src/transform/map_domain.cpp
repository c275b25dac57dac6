#include "polyloom/transform/map_domain.hpp"

#include <algorithm>
#include <cstdlib>

#include "analysis/iteration.hpp"
#include "ir/diagnostics.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/reindex.hpp"

namespace polyloom {
namespace {

using poly::operator&;

/// A value for one of `unknowns` that an equation forces, preferring one that needs no division.
std::optional<std::pair<Name, Affine>> solve_an_equation(const Conjunction& relation,
                                                         const NameSet& unknowns) {
  std::optional<std::pair<Name, Affine>> best;
  int64_t smallest = INT64_MAX;
  for (const Constraint& each : relation) {
    for (const Name unknown : each.is_equality ? unknowns : NameSet()) {
      const int64_t factor = each.value.coefficient(unknown);
      const Affine rest = each.value - Affine(unknown, factor);
      if (factor == 0 || std::abs(factor) >= smallest || rest.mentions(unknown)) continue;
      smallest = std::abs(factor);
      best = {unknown, floor_div(factor > 0 ? -rest : rest, smallest)};
    }
  }
  return best;
}

/// Where bounds leave an unknown just one value, as in `4i <= k < 4i + 4`, that is its upper bound.
std::optional<std::pair<Name, Affine>> solve_by_bounds(const Conjunction& relation,
                                                       const NameSet& unknowns) {
  for (const Name unknown : unknowns) {
    for (const Affine& upper : poly::range_of(relation, Affine(unknown), unknowns).upper) {
      if (poly::implies(relation, at_least(Affine(unknown), upper))) return {{unknown, upper}};
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_map(const std::string& reason) {
  refuse("the map must be bijective, but " + reason);
}

/// Candidates for the old inames in terms of the new ones.
NameMap<Affine> invert_map(const InameMap& map, const Conjunction& domain) {
  NameMap<Affine> values;
  for (NameSet unknowns(map.old_inames); !unknowns.empty();) {
    const Conjunction relation = poly::substitute(map.relation, values);
    auto solved = solve_an_equation(relation, unknowns);
    if (!solved) solved = solve_by_bounds(relation & poly::substitute(domain, values), unknowns);
    if (!solved) refuse_map("the new loops do not determine " + quoted_list(unknowns.list()));
    for (auto& [iname, value] : values) value = value.substitute(solved->first, solved->second);
    unknowns.erase(solved->first);
    values.insert(std::move(*solved));
  }
  return values;
}

std::string point_in(const Conjunction& points, const std::vector<Name>& inames) {
  const NameMap<int64_t> point = poly::sample(points).value_or(NameMap<int64_t>());
  std::vector<std::string> parts;
  parts.reserve(inames.size());
  for (const Name iname : inames) {
    parts.push_back(fmt::format("{} = {}", iname, point.contains(iname) ? point.at(iname) : 0));
  }
  return join(parts, ", ");
}

void require_bijection(const InameMap& map, const NameMap<Affine>& values,
                       const Conjunction& domain) {
  const Conjunction pairs = domain & map.relation;
  for (const Name iname : map.old_inames) {
    if (!poly::implies(pairs, equal_to(Affine(iname), values.at(iname)))) {
      refuse_map(fmt::format("the new loops do not determine '{}'", iname));
    }
  }
  NameMap<Affine> primed;
  for (const Name iname : map.new_inames) primed[iname] = Affine(Name(iname.str() + "'"));
  const Conjunction two_images = pairs & poly::substitute(map.relation, primed);
  for (const Name iname : map.new_inames) {
    const Conjunction differing = two_images & less_than(Affine(iname), primed.at(iname));
    if (poly::is_empty(differing)) continue;
    refuse_map(
        fmt::format("{} has several values of '{}'", point_in(differing, map.old_inames), iname));
  }
  const Set reached = poly::project_out(pairs, NameSet(map.new_inames));
  for (const Conjunction& lost : poly::subtract({domain}, reached)) {
    if (!poly::is_empty(lost)) refuse_map(point_in(lost, map.old_inames) + " has no image");
  }
}

/// The inames that the map names, after checking all its names.
NameSet loops_in_map(const Kernel& kernel, const InameMap& map) {
  const NameSet added(map.new_inames);
  NameSet loops(map.old_inames);
  if (loops.empty() || loops.size() != map.old_inames.size() ||
      added.size() != map.new_inames.size()) {
    refuse("a map needs lists of different loops");
  }
  for (const Name iname : map.old_inames) require_iname(kernel, iname);
  for (const Name iname : map.new_inames) require_free_name(kernel, iname);
  const IterationSpaces spaces(kernel);
  for (const Name name : poly::variables_of(map.relation) - added) {
    if (kernel.inames.contains(name)) {
      loops.insert(name);
    } else if (require_variable(kernel, name); !spaces.affine_names()(name)) {
      refuse(fmt::format("a map cannot use '{}': it is not an integer argument", name));
    }
  }
  return loops;
}

}  // namespace

InameMap parse_iname_map(const Text& text) {
  // Without its arrow, a map reads as the set of its pairs.
  std::string pairs(text.view());
  const size_t brace = pairs.find('{');
  const size_t arrow = pairs.find("->", brace);
  const size_t close = pairs.rfind(']', arrow);
  const size_t open = pairs.find('[', arrow);
  if (open == std::string::npos || close == std::string::npos || close < brace) {
    throw Error(ErrorKind::Syntax, "expected a map such as '{[i] -> [k]: k = i + 1}'",
                {.span = text.span("<map>")});
  }
  const size_t old_count = 1 + std::count(&pairs[brace], &pairs[close], ',');
  std::fill(&pairs[close], &pairs[open + 1], ' ');
  pairs[close] = ',';
  Domain set = parse_domain(pairs);
  const auto middle =
      set.inames.begin() + static_cast<std::ptrdiff_t>(std::min(old_count, set.inames.size()));
  return {{set.inames.begin(), middle}, {middle, set.inames.end()}, std::move(set.constraints)};
}

Kernel map_domain(const Kernel& kernel, const InameMap& map) {
  const Conjunction domain = IterationSpaces(kernel).context(loops_in_map(kernel, map));
  const NameMap<Affine> values = invert_map(map, domain);
  require_bijection(map, values, domain);

  Reindexing change;
  for (const Name iname : map.old_inames) change.replaced.push_back({iname, values.at(iname)});
  for (const Name iname : map.new_inames) change.added.push_back({iname, {}});
  // The gist within no points is false, which would stop other loops of the domain too.
  if (!poly::is_empty(domain)) {
    change.constraints =
        poly::gist(poly::substitute(map.relation, values), poly::substitute(domain, values));
  }
  return reindex(kernel, change, Selection(kernel));
}

Kernel affine_map_inames(const Kernel& kernel, const std::vector<Name>& old_inames,
                         const std::vector<Name>& new_inames,
                         const std::vector<std::pair<Expr, Expr>>& equations) {
  InameMap map{old_inames, new_inames, {}};
  for (const auto& [left, right] : equations) {
    const auto difference = left && right ? to_affine(left - right) : std::nullopt;
    if (!difference) {
      throw Error(ErrorKind::NotAffine, fmt::format("the equation '{} = {}' is not affine",
                                                    to_string(left), to_string(right)));
    }
    map.relation.push_back(equal_to(*difference, 0));
  }
  return map_domain(kernel, map);
}

}  // namespace polyloom
