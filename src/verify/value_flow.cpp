#include "verify/value_flow.hpp"

#include <algorithm>
#include <map>

#include "analysis/updates.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "transform/dependencies.hpp"
#include "verify/checks.hpp"
#include "verify/lifetimes.hpp"
#include "verify/orders.hpp"

namespace polyloom {
namespace {

enum class View : uint8_t { Original, Lockstep, Scheduled };

Sites with_read(Sites writes, const Site& read) {
  writes.push_back(&read);
  return writes;
}

class FlowComparison {
 public:
  FlowComparison(const Survey& survey, const Site& read, const Sites& writes, const NameSet& pinned)
      : survey_(survey),
        reader_(survey.conflicts.instance(read, 0)),
        writes_(writes),
        pinned_(pinned) {
    is_exact_ = reader_.is_exact() && read.opaque_terms.empty();
    for (const Site* write : writes) {
      Instance writer = survey.conflicts.instance(*write, 2);
      const bool is_certain = writer.is_exact() && write->opaque_terms.empty();
      is_aliased_ = is_aliased_ || write->variable != read.variable;
      is_exact_ = is_exact_ && is_certain && are_comparable(*write, read);
      // An update passes the old value on.
      if (is_certain && replaces_some(*write, read) && !update_operator(survey.kernel, *write)) {
        overwriters_.push_back(std::move(writer));
      }
    }
  }

  [[nodiscard]] std::optional<ChangedFlow> run(bool others_run_in_step) const {
    const bool runs_in_step = is_meant_for_lanes(others_run_in_step);
    const Site& read = reader_.site();
    std::optional<bool> keeps_steps;
    for (const Site* write : writes_) {
      if (updates_commute(survey_.kernel, *write, read)) continue;
      if (is_aliased_ && write->variable == read.variable) continue;
      const bool is_lockstep = runs_in_step || (read.variable->space != AddressSpace::Private &&
                                                is_race_waived(survey_, *write, read));
      if (is_lockstep && !is_aliased_) {
        if (!keeps_steps)
          keeps_steps = obviously_keeps_steps(survey_, with_read(writes_, read), pinned_);
        if (*keeps_steps) continue;
      }
      // No read is meant to get what the other user of an exclusive storage wrote.
      const bool is_excluded =
          is_aliased_ && are_in_conflicting_groups(*write->statement, *read.statement);
      const Instance writer = survey_.conflicts.instance(*write, 1);
      const Set original =
          is_excluded ? Set() : reaching(writer, is_lockstep ? View::Lockstep : View::Original);
      const Set scheduled = reaching(writer, View::Scheduled);
      if (original == scheduled) continue;
      for (const bool is_lost : {true, false}) {
        if (!is_lost && is_lockstep && !is_aliased_) continue;
        const Set changed =
            is_lost ? poly::subtract(original, scheduled) : poly::subtract(scheduled, original);
        if (!changed.empty()) return ChangedFlow{write, {changed.front(), is_exact_}, is_lost};
      }
    }
    return std::nullopt;
  }

  /// With `others_run_in_step`, it is enough that no entry that it needs stays in another copy.
  [[nodiscard]] bool is_meant_for_lanes(bool others_run_in_step) const {
    const Variable& variable = *reader_.site().variable;
    if (variable.space == AddressSpace::Private || !variable.initializer.empty()) return false;
    const auto is_own = [&](const Site* write) { return write->variable == &variable; };
    if (survey_.conflicts.axes().empty() ||
        (!is_exact_ && std::count_if(writes_.begin(), writes_.end(), is_own) > 1)) {
      return false;
    }
    const auto defined_reads = [&](View view) {
      Set reads;
      for (const Site* write : writes_) {
        if (!is_own(write)) continue;
        const Instance writer = survey_.conflicts.instance(*write, 1);
        const Set more = projected(preceding(writer, view), writer.variables());
        reads.insert(reads.end(), more.begin(), more.end());
      }
      return reads;
    };
    const Set original = defined_reads(View::Original);
    if (!others_run_in_step && poly::is_subset(reader_.points(), original)) return false;
    const Set scheduled = defined_reads(View::Scheduled);
    return (others_run_in_step || !poly::is_subset(scheduled, original)) &&
           poly::is_subset(original, scheduled);
  }

 private:
  [[nodiscard]] Set before(const Instance& a, const Instance& b, View view) const {
    if (view == View::Scheduled) return before_as_scheduled(survey_, a, b);
    return before_originally(survey_, a, b,
                             view == View::Lockstep ? Reading::Lockstep : survey_.reading);
  }

  /// Originally there was one copy, except across loops that only repeat the write.
  [[nodiscard]] Conjunction same_copy(const Instance& writer, View view) const {
    Conjunction same = all_equal(value_pairs(writer, reader_, pinned_.list()));
    const Site& write = writer.site();
    // Who writes barriers expects a copy for each group, unless a read surely needs another's.
    const bool has_one_copy =
        view == View::Original && (is_exact_ || survey_.reading == Reading::Sequential);
    for (const LoopTag& axis : survey_.conflicts.axes()) {
      const Name iname = survey_.conflicts.iname_on(*write.statement, axis);
      if (iname.empty() || !is_replicated(*write.variable, axis)) continue;
      if (has_one_copy &&
          (origin_mentions(*write.statement, iname) || mentions(write.expr, iname))) {
        continue;
      }
      Conjunction unused;
      same.push_back(equal_to(survey_.conflicts.index_on(writer, axis, unused),
                              survey_.conflicts.index_on(reader_, axis, unused)));
    }
    return same;
  }

  /// The pairs in which `writer` has written the element that is read.
  [[nodiscard]] Set preceding(const Instance& writer, View view) const {
    const Copies copies = view == View::Original ? Copies::Merged : Copies::Distinguished;
    Set pairs;
    for (const Case& same : same_element(writer, reader_, copies).cases()) {
      pairs.push_back(poly::operator&(same.constraints, same_copy(writer, view)));
    }
    return poly::intersect(pairs, before(writer, reader_, view));
  }

  /// Those in which nothing has overwritten it since.
  [[nodiscard]] Set reaching(const Instance& writer, View view) const {
    Set pairs = preceding(writer, view);
    for (size_t at = overwriters_.size(); at-- > 0 && !pairs.empty();) {
      const Instance& other = overwriters_[at];
      if (!replaces(other.site(), reader_.site()) && other.site().member != writer.site().member)
        continue;
      const Set follows = before(writer, other, view);
      if (follows.empty()) continue;
      const auto [entry, is_new] = overwrites_.try_emplace({at, view});
      if (is_new) entry->second = preceding(other, view);
      const Set between = poly::intersect(poly::intersect(entry->second, follows), pairs);
      if (!between.empty()) pairs = poly::subtract(pairs, projected(between, other.variables()));
    }
    return pairs;
  }

  const Survey& survey_;
  Instance reader_;
  const Sites& writes_;
  const NameSet& pinned_;
  std::vector<Instance> overwriters_;
  mutable std::map<std::pair<size_t, View>, Set> overwrites_;  ///< Where each precedes the read.
  bool is_exact_;
  bool is_aliased_ = false;
};

/// Whether it always runs, replaces whole elements, and has no waiver of its own.
bool is_plain_write(const Survey& survey, const Site& write) {
  const Statement& statement = *write.statement;
  return statement.predicates.empty() && statement.no_sync_with.empty() &&
         statement.atomicity == Atomicity::None && !statement.origin.empty() &&
         write.member.empty() && write.opaque_terms.empty() &&
         survey.spaces.bounding_temporaries(write.inames).empty() &&
         !races_are_silenced(survey.kernel, statement) && !update_operator(survey.kernel, write);
}

bool repeats(const Survey& survey, const Site& earlier, const Site& later) {
  const Statement& s = *earlier.statement;
  const Statement& t = *later.statement;
  return earlier.expr == later.expr && earlier.inames == later.inames && s.origin == t.origin &&
         &survey.timeline.block(s) == &survey.timeline.block(t) &&
         survey.reachability.leads_to(s, t) && is_plain_write(survey, earlier) &&
         is_plain_write(survey, later);
}

}  // namespace

LastWrites::LastWrites(const Survey& survey, const Sites& writes) : survey_(survey) {
  for (const Site* write : writes) {
    const auto found = std::find_if(series_.rbegin(), series_.rend(), [&](const Sites& series) {
      return repeats(survey, *series.back(), *write);
    });
    (found == series_.rend() ? series_.emplace_back() : *found).push_back(write);
  }
}

Sites LastWrites::around(const Site& read) const {
  const auto precedes = [&](const Site* a, const Site* b) {
    return survey_.timeline.place(*a->statement) < survey_.timeline.place(*b->statement);
  };
  Sites visible;
  for (const Sites& series : series_) {
    const auto next = std::lower_bound(series.begin(), series.end(), &read, precedes);
    if (next != series.begin() && next != series.end()) visible.push_back(*(next - 1));
    visible.push_back(series.back());
  }
  std::stable_sort(visible.begin(), visible.end(), precedes);
  return visible;
}

bool has_read_meant_for_lanes(const Survey& survey, const Sites& sites, const Sites& writes) {
  const NameSet none;
  const bool is_written_once = std::ranges::count_if(sites, &Site::is_write) == 1;
  int budget = 8;
  for (const Site* read : sites) {
    const bool is_exact = read->opaque_terms.empty() && read->condition_is_exact;
    if (read->is_write || read->subscripts == writes[0]->subscripts ||
        !(is_exact || is_written_once))
      continue;
    if (FlowComparison(survey, *read, writes, none).is_meant_for_lanes(false)) return true;
    if (--budget == 0) break;
  }
  return false;
}

std::optional<ChangedFlow> find_changed_flow(const Survey& survey, const Site& read,
                                             const Sites& writes, const NameSet& pinned,
                                             bool runs_in_step) {
  const Sites sites = with_read(writes, read);
  const auto is_own = [&](const Site* site) { return site->variable == read.variable; };
  if (std::all_of(writes.begin(), writes.end(), is_own)) {
    const NameSet same = survey.elements.pinned_by(sites, pinned, Copies::Merged);
    if (obviously_one_copy(survey, sites, same) && obviously_in_order(survey, sites, same))
      return std::nullopt;
  }
  return FlowComparison(survey, read, writes, pinned).run(runs_in_step);
}

}  // namespace polyloom
