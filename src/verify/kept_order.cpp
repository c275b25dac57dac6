#include <algorithm>
#include <numeric>

#include "analysis/updates.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"
#include "transform/dependencies.hpp"
#include "transform/regrouping.hpp"
#include "verify/checks.hpp"
#include "verify/lane_trades.hpp"
#include "verify/lifetimes.hpp"
#include "verify/orders.hpp"
#include "verify/value_flow.hpp"
#include "verify/witness.hpp"

namespace polyloom {
namespace {

/// Executions that the schedule has swapped. In `pairs` the originally earlier one has no primes.
struct Reversal {
  const Site* earlier;
  const Site* later;
  Case pairs;
};

std::optional<Reversal> find_reversal(const Survey& survey, const Site& earlier, const Site& later,
                                      const NameSet& pinned) {
  const Instance a = survey.conflicts.instance(earlier, 0);
  const Instance b = survey.conflicts.instance(later, 1);
  NameSet same = pinned;
  if (is_race_waived(survey, earlier, later)) {
    for (const Name iname : earlier.statement->within& later.statement->within) {
      if (survey.tag_of(iname).is_concurrent()) same.insert(iname);
    }
  }
  std::vector<Set> sets(3);
  if (earlier.is_write && later.is_write) {
    sets.push_back(storing_different_values(survey.kernel, survey.elements, a, b));
    if (sets.back().empty()) return std::nullopt;
  }
  sets[0].push_back(all_equal(value_pairs(a, b, same.list())));
  sets[1] = before_originally(survey, a, b, survey.reading);
  sets[2] = before_as_scheduled(survey, b, a);
  auto found = find_case(same_element(a, b), sets);
  if (!found) return std::nullopt;
  return Reversal{&earlier, &later, *std::move(found)};
}

/// Of the sites that differ only in their places, the first and the last. If no two of these
/// change their order, no two of `sites` do.
Sites extremes_of(const Survey& survey, const Sites& sites) {
  std::unordered_map<Expr, std::vector<std::pair<size_t, size_t>>, MemberHash> alike;
  for (size_t at = 0; at < sites.size(); ++at) {
    const Site& site = *sites[at];
    auto& ranges = alike[site.expr];
    const auto is_like = [&](const auto& range) {
      const Site& other = *sites[range.first];
      return site.is_write == other.is_write && site.inames == other.inames &&
             site.condition == other.condition && site.subscripts == other.subscripts &&
             site.opaque_terms.empty() && site.member == other.member &&
             site.is_address == other.is_address &&
             site.statement->origin == other.statement->origin &&
             &survey.timeline.block(*site.statement) == &survey.timeline.block(*other.statement);
    };
    // A read and a write of one element alternate, so only the last few can match.
    const auto oldest = ranges.rbegin() + std::min<ptrdiff_t>(std::ssize(ranges), 4);
    const auto found = std::find_if(ranges.rbegin(), oldest, is_like);
    if (found == oldest) {
      ranges.emplace_back(at, at);
    } else {
      found->second = at;
    }
  }
  std::vector<bool> is_kept(sites.size());
  for (const auto& [expr, ranges] : alike) {
    for (const auto& [first, last] : ranges) is_kept[first] = is_kept[last] = true;
  }
  Sites extremes;
  for (size_t at = 0; at < sites.size(); ++at) {
    if (is_kept[at]) extremes.push_back(sites[at]);
  }
  return extremes;
}

/// A proof for long runs of statements with the same accesses, which asks about few pairs.
bool repeats_keep_order(const Survey& survey, const Sites& sites, const NameSet& pinned) {
  constexpr size_t many = 16;
  if (sites.size() < many || survey.reading != Reading::Sequential) return false;
  const Sites extremes = extremes_of(survey, sites);
  const auto is_swapped = [&](const Site& earlier, const Site& later) {
    const Instance a = survey.conflicts.instance(earlier, 0);
    const Instance b = survey.conflicts.instance(later, 1);
    return find_case(same_element(a, b), {{all_equal(value_pairs(a, b, pinned.list()))},
                                          before_originally(survey, a, b, survey.reading),
                                          before_as_scheduled(survey, b, a)})
        .has_value();
  };
  const auto may_swap = [&](const Site& a, const Site& b) {
    const Statement& s = *a.statement;
    const Statement& t = *b.statement;
    if (obviously_in_order(survey, s, t, survey.elements.pinned_by({&a, &b}, pinned))) return false;
    // Without a dependency these two have no order, but the others that they stand for may.
    return (&s != &t && !survey.reachability.leads_to(s, t)) || is_swapped(a, b) ||
           is_swapped(b, a);
  };
  return 2 * extremes.size() < sites.size() && !survey.search_pairs(extremes, may_swap);
}

/// Shows reversals to `is_wanted` until it returns true.
bool any_reversal(const Survey& survey, const Sites& sites, const NameSet& pinned,
                  const std::function<bool(const Reversal&)>& is_wanted) {
  const auto commutes = [&](const Site* site) {
    return updates_commute(survey.kernel, *sites.front(), *site);
  };
  if (std::all_of(sites.begin(), sites.end(), commutes)) return false;
  const auto compare = [&](const Site& a, const Site& b) {
    const auto is_in_order = [&](const NameSet& same) {
      return obviously_in_order(survey, *a.statement, *b.statement,
                                survey.elements.pinned_by({&a, &b}, same));
    };
    if (is_in_order(pinned) || updates_commute(survey.kernel, a, b)) return false;
    const NameSet told = survey.meetings.equal_inames(a, b);
    if ((!told.empty() && is_in_order(pinned | told)) || survey.meetings.are_ruled_out(a, b))
      return false;
    auto found = find_reversal(survey, b, a, pinned);
    if (!found && &a != &b) found = find_reversal(survey, a, b, pinned);
    return found && is_wanted(*found);
  };
  const auto matters = [&](const Statement& a, const Statement& b) {
    return share_a_free_loop(a, b, pinned);
  };
  const std::vector<Sites> groups = reorderable_groups(survey, sites, pinned);
  return std::any_of(groups.begin(), groups.end(), [&](const Sites& group) {
    return !repeats_keep_order(survey, group, pinned) &&
           survey.search_pairs(group, compare, matters);
  });
}

std::string fix_for_order(const Survey& survey, const Statement& a, const Statement& b) {
  std::vector<Name> original;
  for (const Origin& loop : a.origin) {
    const auto is_shared = [&](const Origin& other) { return other.iname == loop.iname; };
    if (std::none_of(b.origin.begin(), b.origin.end(), is_shared)) continue;
    if (loop.value.mentions_any(a.within - b.within)) {
      return fmt::format("keep '{}' and '{}' in one loop over '{}'", a.name, b.name, loop.iname);
    }
    for (const Name iname : survey.elements.leading_inames(loop.value, {}))
      original.push_back(iname);
  }
  if (original.size() > 1) {
    return fmt::format(
        "nest the loops as '{}'{}", join(original, ", "),
        survey.kernel.loop_priorities.empty()
            ? ", and do not tag the outer ones"
            : "; if the new order is the one meant, write 'for' blocks in that order");
  }
  return &a == &b ? "keep the original order of its iterations"
                  : fmt::format("keep '{}' and '{}' in separate loops", a.name, b.name);
}

/// `what` completes the witness, as in "... reads a[1], which ... writes first".
void refuse_order(Survey& survey, const Instance& a, const Instance& b, const Case& pairs,
                  std::string_view what) {
  const Witness witness(survey, pairs);
  const Name iname =
      are_distributed(a.statement(), b.statement()) ? Name() : witness.concurrent_iname(a, b);
  const Error error =
      !iname.empty()
          ? parallel_loop_error(survey, witness, iname, a, b)
          : Error(ErrorKind::Race,
                  fmt::format("the transformed loops {} a dependence through '{}'",
                              pairs.is_exact ? "break" : "may break", a.site().expr->name),
                  {span_of(a.site()), fmt::format("{} {}", witness.describe(a, b), what),
                   fix_for_order(survey, b.statement(), a.statement())});
  survey.refuse(Survey::Aspect::Order, {&a.site(), &b.site()}, pairs.is_exact, error);
}

void refuse_reversals(Survey& survey, const Sites& sites, const NameSet& pinned) {
  any_reversal(survey, sites, pinned, [&](const Reversal& found) {
    refuse_order(survey, survey.conflicts.instance(*found.later, 1),
                 survey.conflicts.instance(*found.earlier, 0), found.pairs,
                 "before it, but now would after it");
    return false;
  });
}

/// A value that was written by one lane or group, and is read by a statement outside its loop.
std::optional<Error> stranded_value(const Survey& survey, const Instance& reader,
                                    const Instance& writer, const Case& pairs) {
  const Variable& variable = *reader.site().variable;
  for (const Name iname : writer.statement().within - reader.statement().within) {
    const LoopTag& tag = survey.tag_of(iname);
    if (!tag.is_hardware() || !is_replicated(variable, tag)) continue;
    return Error(
        ErrorKind::Race,
        fmt::format("'{}' exists once per {}, so its value cannot leave loop '{}' ('{}')",
                    variable.name, tag.is_local() ? "lane" : "group", iname, to_string(tag)),
        {span_of(reader.site()), Witness(survey, pairs).describe(reader, writer),
         fmt::format("leave '{}' sequential, or make '{}' an array in {} memory", iname,
                     variable.name, tag.is_local() ? "local" : "global")});
  }
  return std::nullopt;
}

void refuse_flow(Survey& survey, const Site& read, const ChangedFlow& changed) {
  const Instance reader = survey.conflicts.instance(read, 0);
  const Instance writer = survey.conflicts.instance(*changed.write, 1);
  if (const auto error = stranded_value(survey, reader, writer, changed.pairs)) {
    survey.refuse(Survey::Aspect::Order, {&read, changed.write}, changed.pairs.is_exact, *error);
  } else {
    refuse_order(survey, reader, writer, changed.pairs,
                 changed.is_lost ? "for it; that value would no longer reach it"
                                 : "for another; that value would now reach it");
  }
}

void compare_flows(Survey& survey, const Sites& sites, const NameSet& pinned) {
  Sites writes;
  Sites uncertain;
  for (const Site* site : sites) {
    if (!site->is_write) continue;
    writes.push_back(site);
    if (!site->opaque_terms.empty() || !survey.conflicts.instance(*site, 0).is_exact()) {
      uncertain.push_back(site);
    }
  }
  const LastWrites last_writes(survey, writes);
  std::optional<bool> runs_in_step;
  for (const Site* read : sites) {
    if (read->is_write) continue;
    const Sites visible = last_writes.around(*read);
    auto changed = find_changed_flow(survey, *read, visible, pinned, runs_in_step.value_or(false));
    if (changed && !runs_in_step) {
      runs_in_step = has_read_meant_for_lanes(survey, sites, writes);
      if (*runs_in_step) changed = find_changed_flow(survey, *read, visible, pinned, true);
    }
    if (changed) refuse_flow(survey, *read, *changed);
  }
  // Several of these may reach one read, and then the last one wins.
  if (!uncertain.empty()) refuse_reversals(survey, uncertain, pinned);
}

/// The loops in which `fetch` stores other values in the same element. No origin speaks for those
/// that belong to a reduction, or that came after the fetch.
NameSet overwriting_loops(const Survey& survey, const Site& fetch) {
  const Statement& statement = *fetch.statement;
  NameSet varying = free_names(statement.value);
  for (const Name name : free_names(statement.value)) {
    if (!survey.kernel.temporaries.contains(name) || name == fetch.expr->name) continue;
    for (const Statement* writer : survey.elements.writers(name)) {
      for (const Name iname : writer->within& statement.within) {
        if (!survey.tag_of(iname).is_concurrent()) varying.insert(iname);
      }
    }
  }
  NameSet loops = (statement.within & varying) - free_names(fetch.expr);
  for (const Origin& loop : statement.origin) loops = loops - loop.value.variables();
  return loops;
}

/// A partition leaves several fetches, each before its own uses.
void check_fetch_encloses_uses(Survey& survey, const Sites& sites) {
  const Site* latest = nullptr;
  NameSet overwriting;
  for (const Site* use : sites) {
    if (use->is_write) {
      latest = use;
      overwriting = overwriting_loops(survey, *use);
    }
    if (use->inames.includes(overwriting)) continue;
    const Site& fetch = *latest;
    const std::string loops = quoted_list((overwriting - use->inames).list());
    survey.refuse(
        Survey::Aspect::Order, {&fetch, use}, true,
        {ErrorKind::Race,
         fmt::format("'{}' is overwritten before it is used", fetch.expr->name),
         {span_of(*use),
          fmt::format("'{}' runs inside {}, but this does not", fetch.statement->name, loops),
          "fetch after the transformations that part or move these loops"}});
  }
}

/// A private number that is set before all its other uses, which are in the very same loops.
bool lives_in_one_iteration(const Survey& survey, const Sites& sites) {
  const Site& first = *sites.front();
  const Statement& start = *first.statement;
  const auto is_beside = [&](const Site* site) {
    return site->statement->within == start.within && site->statement->origin == start.origin;
  };
  const auto is_interleaved = [&](Name iname) { return survey.tag_of(iname).is_interleaved(); };
  return first.is_write && first.subscripts.empty() && first.member.empty() &&
         first.variable->space == AddressSpace::Private && start.predicates.empty() &&
         std::ranges::none_of(start.within, is_interleaved) &&
         std::ranges::all_of(sites, is_beside);
}

/// Only the values that reads of a temporary get must stay, not the order of all its accesses.
void check_temporary(Survey& survey, const Sites& sites) {
  if (std::all_of(sites.begin(), sites.end(), [](const Site* site) { return site->is_write; })) {
    return;
  }
  if (is_staged(*sites.front()->variable)) check_fetch_encloses_uses(survey, sites);
  if (lives_in_one_iteration(survey, sites)) return;
  const auto is_obvious = [&](const NameSet& pinned) {
    return obviously_one_copy(survey, sites, pinned) && obviously_in_order(survey, sites, pinned);
  };
  // For a scalar, finding the independent inames is the quicker way to a proof.
  const bool is_scalar = sites.front()->subscripts.empty();
  if (!is_scalar && is_obvious(survey.elements.pinned_by(sites, {}, Copies::Merged))) return;
  const NameSet independent = independent_inames(survey, sites);
  const NameSet pinned = survey.elements.pinned_by(sites, independent, Copies::Merged);
  if (is_obvious(pinned)) return;
  if (!obviously_one_copy(survey, sites, pinned) ||
      any_reversal(survey, sites, pinned, [](const Reversal&) { return true; })) {
    compare_flows(survey, sites, pinned);
  }
}

/// False if constant offsets keep two temporaries of one storage apart.
bool may_share_bytes(const Variable& a, const Variable& b) {
  const auto ends_before = [](const Variable& first, const Variable& second) {
    const auto bytes = [](const Variable& variable, const Expr& elements) {
      return elements ? elements * Expr::integer(storage_type(variable).size()) : Expr::integer(0);
    };
    const Expr size = storage_size(first);
    if (!size) return false;
    const Expr end = bytes(first, first.offset) + bytes(first, size);
    return evaluate(simplify_index(bytes(second, second.offset) - end)).value_or(-1) >= 0;
  };
  return !ends_before(a, b) && !ends_before(b, a);
}

void refuse_alias(Survey& survey, const Site& read, const ChangedFlow& changed) {
  if (!are_in_conflicting_groups(*read.statement, *changed.write->statement))
    return refuse_flow(survey, read, changed);
  survey.refuse(Survey::Aspect::Order, {&read, changed.write}, changed.pairs.is_exact,
                {ErrorKind::Race,
                 fmt::format("'{}' and '{}' cannot share storage", read.expr->name,
                             changed.write->expr->name),
                 {span_of(read),
                  Witness(survey, changed.pairs)
                      .describe(survey.conflicts.instance(read, 0),
                                survey.conflicts.instance(*changed.write, 1)),
                  "alias only temporaries that are never in use at the same time"}});
}

/// What one temporary stores must not reach other reads of another in the same storage.
void check_aliases(Survey& survey, const Sites& sites, const std::vector<Sites>& by_variable) {
  std::vector<NameSet> independent;
  for (const Sites& own : by_variable) independent.push_back(independent_inames(survey, own));
  const NameSet pinned =
      std::accumulate(independent.begin(), independent.end(), independent[0], std::bit_and());
  for (size_t at = 0; at < by_variable.size(); ++at) {
    const Sites& own = by_variable[at];
    const Variable& variable = *own.front()->variable;
    Sites writes;
    bool is_at_risk = false;
    for (const Site* write : sites) {
      if (!write->is_write || !may_share_bytes(variable, *write->variable)) continue;
      writes.push_back(write);
      const auto meets = [&](const Site* site) {
        const Statement& s = *site->statement;
        const Statement& t = *write->statement;
        if (are_in_conflicting_groups(s, t))
          return !independent[at].includes(NameSet(survey.timeline.common(s, t).loops));
        return !obviously_in_order(survey, s, t, pinned) &&
               (find_reversal(survey, *site, *write, pinned) ||
                find_reversal(survey, *write, *site, pinned));
      };
      is_at_risk = is_at_risk ||
                   (write->variable != &variable && std::any_of(own.begin(), own.end(), meets));
    }
    for (const Site* read : own) {
      if (!is_at_risk || read->is_write) continue;
      if (const auto changed = find_changed_flow(survey, *read, writes, pinned))
        refuse_alias(survey, *read, *changed);
    }
  }
}

void check_storage(Survey& survey, const Sites& sites) {
  const Variable* variable = sites.front()->variable;
  if (!variable->is_temporary()) {
    if (obviously_in_order(survey, sites, survey.elements.pinned_by(sites, {}))) return;
    return refuse_reversals(survey, sites, {});
  }
  if (variable->base_storage.empty()) return check_temporary(survey, sites);
  std::vector<Sites> by_variable;
  NameMap<size_t> positions;
  for (const Site* site : sites) {
    const auto [entry, is_new] = positions.try_emplace(site->variable->name, by_variable.size());
    (is_new ? by_variable.emplace_back() : by_variable[entry->second]).push_back(site);
  }
  for (const Sites& own : by_variable) check_temporary(survey, own);
  if (by_variable.size() > 1) check_aliases(survey, sites, by_variable);
}

}  // namespace

void check_kept_order(Survey& survey, const Sites& sites) {
  survey.reading = Reading::Sequential;
  if (obviously_trades_between_lanes(survey, sites)) return;
  const auto check = [&](Reading reading) {
    survey.reading = reading;
    check_storage(survey, sites);
  };
  if (!survey.timeline.has_written_barrier() ||
      sites.front()->variable->space == AddressSpace::Private) {
    return check(Reading::Sequential);
  }
  // A barrier lets a loop run in step, but does not make it.
  if (survey.passes([&] { check(Reading::AtBarriers); }) ||
      survey.passes([&] { check(Reading::Sequential); })) {
    return;
  }
  check(Reading::AtBarriers);
}

}  // namespace polyloom
