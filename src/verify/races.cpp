#include <algorithm>
#include <map>

#include "analysis/updates.hpp"
#include "support/text.hpp"
#include "verify/checks.hpp"
#include "verify/witness.hpp"

namespace polyloom {
namespace {

bool are_atomic(const Site& a, const Site& b) {
  const auto is_atomic = [](const Site& site) {
    const Statement& statement = *site.statement;
    return statement.atomicity != Atomicity::None &&
           std::any_of(statement.targets.begin(), statement.targets.end(),
                       [&](const Expr& target) { return target == site.expr; });
  };
  return is_atomic(a) && is_atomic(b);
}

NameSet interleaved_inames(const Survey& survey, const Statement& statement) {
  NameSet inames;
  for (const Name iname : statement.within) {
    if (survey.tag_of(iname).is_interleaved()) inames.insert(iname);
  }
  return inames;
}

bool is_shared_across(const Variable& variable, Scope across) {
  return !is_replicated(variable,
                        {across == Scope::Local ? LoopTag::Kind::Local : LoopTag::Kind::Group});
}

/// Whether subscripts that all have in common keep each lane to its own elements.
bool obviously_apart(const Survey& survey, const Sites& sites, Scope across) {
  return !is_shared_across(*sites.front()->variable, across) ||
         survey.conflicts.keep_to_themselves(sites, across);
}

bool obviously_race_free(const Survey& survey, const Sites& sites) {
  const auto is_atomic = [](const Site* site) { return are_atomic(*site, *site); };
  if (std::all_of(sites.begin(), sites.end(), is_atomic)) return true;
  std::optional<NameSet> pinned;
  for (const Site* site : sites) {
    const NameSet interleaved =
        site->is_write ? interleaved_inames(survey, *site->statement) : NameSet();
    if (interleaved.empty()) continue;
    if (!pinned) pinned = survey.elements.pinned_by(sites, {});
    if (!pinned->includes(interleaved)) return false;
  }
  return obviously_apart(survey, sites, Scope::Local) &&
         obviously_apart(survey, sites, Scope::Global);
}

/// Lanes in a stretch between two barriers of one loop meet no lanes outside that stretch.
std::vector<Sites> stretches_of(const Survey& survey, const Sites& sites) {
  using Block = Timeline::Block;
  const bool is_local = sites.front()->variable->space == AddressSpace::Local;
  const auto places = survey.conflicts.keep_to_themselves(sites, Scope::SubGroup)
                          ? (is_local ? &Block::row_barriers : &Block::row_fences)
                          : (is_local ? &Block::barriers : &Block::global_fences);
  std::map<size_t, Sites> by_start;
  for (const Site* site : sites) {
    const size_t place = survey.timeline.place(*site->statement);
    size_t start = 0;
    for (const Block* block = &survey.timeline.block(*site->statement);
         start == 0 && block->launch != nullptr; block = block->parent) {
      const std::vector<size_t>& fences = block->*places;
      const auto next = std::upper_bound(fences.begin(), fences.end(), place);
      if (next != fences.begin() && next != fences.end()) start = *(next - 1);
    }
    by_start[start].push_back(site);
  }
  std::vector<Sites> stretches;
  for (auto& [start, stretch] : by_start) stretches.push_back(std::move(stretch));
  return stretches;
}

/// Looks for a race between two accesses, of which `first` is not later in the schedule.
class RaceFinder {
 public:
  RaceFinder(Survey& survey, const Site& first, const Site& second)
      : survey_(survey),
        first_(first),
        second_(second),
        common_(survey.timeline.common(*first.statement, *second.statement)) {}

  void run() {
    if (common_.launch == nullptr || are_atomic(first_, second_)) return;
    if (races_across(Scope::Global) || races_across(Scope::Local)) return;
    if (first_.statement == second_.statement) races_in_one_lane();
  }

 private:
  [[nodiscard]] bool may_part(InstancePairs pairs) const {
    pairs.same |= survey_.meetings.equal_inames(first_, second_);
    return !survey_.conflicts.obviously_apart(first_, second_, pairs);
  }

  [[nodiscard]] bool may_meet(const InstancePairs& pairs) const {
    if (survey_.meetings.are_ruled_out(first_, second_)) return false;
    const Instance a = survey_.conflicts.instance(first_, 0);
    const Instance b = survey_.conflicts.instance(second_, 1);
    return find_case(same_element(a, b), survey_.conflicts.select(a, b, pairs)).has_value();
  }

  bool races_across(Scope across) {
    if (!is_shared_across(*first_.variable, across)) return false;
    const InstancePairs whole_launch{NameSet(common_.launch->loops), {}, across};
    if (across == Scope::Global) return races(first_, second_, whole_launch);
    if (!may_part(whole_launch)) return false;
    // Lanes seldom share global elements, and one question then answers for all loops.
    if (&common_ != common_.launch && first_.variable->space != AddressSpace::Local &&
        !may_meet(whole_launch)) {
      return false;
    }
    const Timeline::Block* loop = first_.statement == second_.statement ? apart_within() : &common_;
    if (loop == &common_ && races(first_, second_, nullptr)) return true;
    for (; loop != common_.launch; loop = loop->parent) {
      if (races(first_, second_, loop)) return true;
      if (&first_ != &second_ && races(second_, first_, loop)) return true;
    }
    return false;
  }

  /// For accesses of one statement: the innermost loop with a barrier, if the lanes are known to
  /// keep apart throughout one iteration of it. Otherwise the statement's own.
  [[nodiscard]] const Timeline::Block* apart_within() const {
    const Statement& statement = *first_.statement;
    const Timeline::Block* loop = &common_;
    while (loop != common_.launch && !survey_.timeline.is_fenced(statement, statement, loop,
                                                                 *first_.variable, Scope::SubGroup))
      loop = loop->parent;
    const bool is_news = loop != &common_ && loop != common_.launch;
    return is_news && !may_part({NameSet(loop->loops), {}, Scope::Local}) ? loop : &common_;
  }

  /// Between lanes, in one iteration of the common loops or else carried by `loop`.
  bool races(const Site& earlier, const Site& later, const Timeline::Block* loop) {
    const auto is_fenced = [&](Scope scope) {
      return survey_.timeline.is_fenced(*earlier.statement, *later.statement, loop,
                                        *earlier.variable, scope);
    };
    if (is_fenced(Scope::Local)) return false;
    const Scope across = is_fenced(Scope::SubGroup) ? Scope::SubGroup : Scope::Local;
    return races(earlier, later,
                 loop == nullptr
                     ? InstancePairs{NameSet(common_.loops), {}, across}
                     : InstancePairs{NameSet(loop->parent->loops), loop->iname, across});
  }

  bool races(const Site& earlier, const Site& later, const InstancePairs& pairs) {
    if (!may_part(pairs) || survey_.meetings.are_ruled_out(first_, second_)) return false;
    const Instance a = survey_.conflicts.instance(earlier, 0);
    const Instance b = survey_.conflicts.instance(later, 1);
    return report(a, b, survey_.conflicts.select(a, b, pairs), pairs.across);
  }

  void races_in_one_lane() {
    const Statement& statement = *first_.statement;
    const NameSet interleaved = interleaved_inames(survey_, statement);
    if (interleaved.empty()) return;
    const NameSet same = statement.within - interleaved;
    std::vector<Name> unordered;
    std::vector<Name> ascending;
    for (const Name iname : interleaved - survey_.elements.pinned_by({&first_, &second_}, same)) {
      // A vector is read whole before it is written, or else lane by lane from the first on.
      const bool is_ordered =
          !first_.is_write && survey_.tag_of(iname).kind == LoopTag::Kind::Vector;
      (is_ordered ? ascending : unordered).push_back(iname);
    }
    if ((unordered.empty() && ascending.empty()) || survey_.meetings.are_ruled_out(first_, second_))
      return;
    const Instance a = survey_.conflicts.instance(first_, 0);
    const Instance b = survey_.conflicts.instance(second_, 1);
    Set clashes = any_differs(value_pairs(a, b, unordered));
    for (Conjunction& part : precedes(value_pairs(b, a, ascending), false))
      clashes.push_back(std::move(part));
    report(a, b, {{all_equal(value_pairs(a, b, same.list()))}, clashes}, Scope::Local);
  }

  bool report(const Instance& a, const Instance& b, std::vector<Set> sets, Scope across) {
    if (first_.is_write && second_.is_write) {
      sets.push_back(storing_different_values(survey_.kernel, survey_.elements, a, b));
      if (sets.back().empty()) return false;
    }
    const auto found = find_case(same_element(a, b), sets);
    if (!found) return false;
    if (is_race_waived(survey_, first_, second_)) {
      survey_.doubt(Survey::Aspect::Order, {&first_, &second_},
                    fmt::format("a possible race on '{}' is waived by nosync or silenced_warnings",
                                first_.expr->name));
    } else {
      const Witness witness(survey_, *found);
      survey_.refuse(
          Survey::Aspect::Order, {&first_, &second_}, found->is_exact,
          b.site().is_write ? error(witness, a, b, across) : error(witness, b, a, across));
    }
    return true;
  }

  [[nodiscard]] Error error(const Witness& witness, const Instance& a, const Instance& b,
                            Scope across) const {
    const Name iname = witness.concurrent_iname(a, b);
    if (!iname.empty()) return parallel_loop_error(survey_, witness, iname, a, b);
    const bool is_local = across != Scope::Global;
    std::string fix =
        fmt::format("put '... {}barrier' between the two, or run both in the same parallel loop",
                    is_local ? "l" : "g");
    const NameSet bounds = survey_.spaces.bounding_temporaries(NameSet(common_.loops));
    if (!is_local && !bounds.empty()) {
      fix =
          fmt::format("use lanes, not groups, here: no global barrier fits in a loop bounded by {}",
                      quoted_list(bounds.list()));
    }
    return {is_local ? ErrorKind::Race : ErrorKind::MissingBarrier,
            fmt::format("different {} use '{}' with no barrier between them",
                        is_local ? "lanes" : "groups", a.site().expr->name),
            {span_of(a.site()), witness.describe(a, b), fix}};
  }

  Survey& survey_;
  const Site& first_;
  const Site& second_;
  const Timeline::Block& common_;
};

}  // namespace

bool is_race_waived(const Survey& survey, const Site& a, const Site& b) {
  const auto is_silenced = [&](const Site& site) {
    return site.is_write && races_are_silenced(survey.kernel, *site.statement);
  };
  return (a.statement == b.statement && are_atomic(a, b)) || are_nosync(a, b) || is_silenced(a) ||
         is_silenced(b);
}

void check_races(Survey& survey, const Sites& sites) {
  if (obviously_race_free(survey, sites)) return;
  const auto are_parted = [&](const Statement& a, const Statement& b) {
    return survey.timeline.are_in_different_phases(a, b, *sites.front()->variable);
  };
  const auto compare = [&](const Site& a, const Site& b) {
    RaceFinder(survey, a, b).run();
    return false;
  };
  constexpr size_t few = 8;
  for (const Sites& phase : runs_of(sites, are_parted)) {
    if (phase.size() <= few) {
      survey.search_pairs(phase, compare);
      continue;
    }
    for (const Sites& cell : cells_of(survey.kernel, survey.spaces, phase)) {
      const bool only_lanes_meet = obviously_apart(survey, cell, Scope::Global);
      for (const Sites& part :
           only_lanes_meet ? stretches_of(survey, cell) : std::vector<Sites>{cell}) {
        if (!obviously_race_free(survey, part)) survey.search_pairs(part, compare);
      }
    }
  }
}

}  // namespace polyloom
