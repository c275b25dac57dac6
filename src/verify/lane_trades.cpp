#include "verify/lane_trades.hpp"

#include <algorithm>

#include "verify/lifetimes.hpp"
#include "verify/orders.hpp"
#include "verify/value_flow.hpp"

namespace polyloom {
namespace {

/// The loops around all sites whose iterations never use one copy at the same time.
NameSet turns_of(const Survey& survey, const Sites& sites) {
  NameSet turns;
  for (const Name iname : sites.front()->inames) {
    const LoopTag& tag = survey.tag_of(iname);
    const bool has_copies = tag.is_hardware() && is_replicated(*sites.front()->variable, tag);
    const auto is_inside = [&](const Site* site) { return site->inames.contains(iname); };
    if ((has_copies || !tag.is_concurrent()) && std::all_of(sites.begin(), sites.end(), is_inside))
      turns.insert(iname);
  }
  return turns;
}

/// Whether `site` touches the same elements of its own copy in each iteration of `turns`.
bool is_uniform(const Survey& survey, const Site& site, const NameSet& turns) {
  const auto varies = [&](const Affine& value) { return value.mentions_any(turns); };
  for (size_t axis = 0; axis < site.subscripts.size(); ++axis) {
    const std::vector<Affine>& digits = site.subscripts[axis].digits;
    if (site.is_privatized(axis) || std::any_of(digits.begin(), digits.end(), varies)) return false;
  }
  for (const OpaqueTerm& term : site.opaque_terms) {
    if (site.is_write || std::any_of(term.arguments.begin(), term.arguments.end(), varies))
      return false;
  }
  for (const Conjunction& part : site.condition) {
    for (const Constraint& each : part) {
      if (varies(each.value)) return false;
    }
  }
  const NameSet own = site.inames - turns;
  const auto links = [&](const Constraint& each) {
    return varies(each.value) && each.value.mentions_any(own);
  };
  const auto picks_copy = [&](Name iname) {
    const LoopTag& tag = survey.tag_of(iname);
    return tag.is_hardware() && is_replicated(*site.variable, tag);
  };
  const Set& points = survey.spaces.points(site.inames);
  return points.size() == 1 && std::none_of(points[0].begin(), points[0].end(), links) &&
         std::none_of(own.begin(), own.end(), picks_copy) &&
         (!site.is_write ||
          (site.condition_is_exact && survey.spaces.bounding_temporaries(site.inames).empty()));
}

/// Whether `write` touches only elements that `first` has written in the same lane.
bool rewrites(const Site& write, const Site& first) {
  return write.expr == first.expr && write.inames.includes(first.inames) &&
         first.statement->predicates.empty() && write.member.empty();
}

bool write_each_element_once(const Survey& survey, const Sites& writes, const NameSet& turns) {
  for (size_t i = 0; i < writes.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) {
      const Site& write = *writes[i];
      const Site& other = *writes[j];
      if (i == j ? survey.elements
                       .pinned_by({&write}, turns | survey.meetings.equal_inames(write, write))
                       .includes(write.inames)
                 : survey.elements.obviously_disjoint(write, other) ||
                       survey.meetings.are_ruled_out(write, other)) {
        continue;
      }
      const Instance a = survey.conflicts.instance(write, 0);
      const Instance b = survey.conflicts.instance(other, 1);
      const Set distinct =
          i == j ? any_differs(value_pairs(a, b, (write.inames - turns).list())) : Set{{}};
      if (find_case(same_element(a, b), {{all_equal(value_pairs(a, b, turns.list()))}, distinct}))
        return false;
    }
  }
  return true;
}

/// Whether, in a plain loop, `read` would come before `fill` writes its element in the very first
/// iteration of `turns`. No other iteration can have written it then.
bool reads_ahead_of(const Survey& survey, const Site& read, const Site& fill,
                    const NameSet& turns) {
  const auto ascends = [&](const Origin& loop) {
    return std::ranges::none_of(loop.value.terms(), [&](const Affine::Term& term) {
      return term.floor ? term.floor->numerator.mentions_any(turns)
                        : term.coefficient < 0 && turns.contains(term.variable);
    });
  };
  const std::vector<Origin>& origin = fill.statement->origin;
  if (read.is_write || read.subscripts == fill.subscripts || !read.opaque_terms.empty() ||
      !read.condition_is_exact || read.statement == fill.statement ||
      !std::ranges::all_of(origin, ascends) ||
      std::ranges::mismatch(origin, read.statement->origin).in1 != origin.end()) {
    return false;
  }
  const Instance reader = survey.conflicts.instance(read, 0);
  const Instance writer = survey.conflicts.instance(fill, 1);
  std::vector<Set> sets(1, Set(1));
  for (const Name iname : turns) {
    const std::optional<int64_t> first = survey.spaces.stated_extremes(Affine(iname)).low;
    if (!first) return false;
    sets[0][0].push_back(equal_to(reader(iname), *first));
    sets[0][0].push_back(equal_to(writer(iname), *first));
  }
  sets.push_back(before_originally(survey, reader, writer, Reading::Sequential));
  const auto found = find_case(same_element(reader, writer), sets);
  return found && found->is_exact;
}

}  // namespace

bool obviously_trades_between_lanes(const Survey& survey, const Sites& sites) {
  const Variable& variable = *sites.front()->variable;
  if (!variable.is_temporary() || variable.space == AddressSpace::Private || is_staged(variable) ||
      !variable.initializer.empty() || !variable.base_storage.empty() ||
      survey.conflicts.axes().empty()) {
    return false;
  }
  constexpr size_t most_fills = 8;
  const auto first_read =
      std::find_if(sites.begin(), sites.end(), [](const Site* site) { return !site->is_write; });
  const Sites fills(sites.begin(), first_read);
  if (fills.empty() || fills.size() > most_fills) return false;
  const NameSet turns = turns_of(survey, sites);
  bool is_rewritten = false;
  for (auto site = first_read; site != sites.end(); ++site) {
    const auto is_done = [&](const Site* fill) {
      return turns.includes(
          NameSet(survey.timeline.common(*fill->statement, *(*site)->statement).loops));
    };
    const auto covers = [&](const Site* fill) { return rewrites(**site, *fill); };
    if (!std::all_of(fills.begin(), fills.end(), is_done) ||
        ((*site)->is_write && std::none_of(fills.begin(), fills.end(), covers))) {
      return false;
    }
    is_rewritten = is_rewritten || (*site)->is_write;
  }
  const auto is_alike = [&](const Site* site) { return is_uniform(survey, *site, turns); };
  if (!std::all_of(sites.begin(), sites.end(), is_alike) ||
      !obviously_keeps_steps(survey, sites, {}))
    return false;
  if (!is_rewritten && are_outer_loops(sites, turns))
    return write_each_element_once(survey, fills, turns);
  const auto reads_ahead = [&](const Site* read) {
    return reads_ahead_of(survey, *read, *fills.front(), turns);
  };
  constexpr ptrdiff_t most_tries = 4;
  const auto last_try = first_read + std::min(sites.end() - first_read, most_tries);
  return (std::any_of(first_read, last_try, reads_ahead) &&
          write_each_element_once(survey, fills, turns)) ||
         has_read_meant_for_lanes(survey, sites, fills);
}

}  // namespace polyloom
