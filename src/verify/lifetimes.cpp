#include "verify/lifetimes.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/hash.hpp"
#include "verify/orders.hpp"
#include "verify/predicates.hpp"

namespace polyloom {
namespace {

uint64_t hash_of_subscripts(const Site& site) {
  uint64_t hash = 0;
  for (const Subscript& index : site.subscripts) hash = hash_combine(hash, index.digits[0].hash());
  return hash;
}

/// Decides whether the reads of a temporary get their values in their own iteration of some loops.
class Coverage {
 public:
  Coverage(const Survey& survey, const Sites& sites, const NameSet& loops)
      : survey_(survey), sites_(sites), loops_(loops) {}

  bool is_complete() {
    for (const Site* site : sites_) {
      if (site->is_write) {
        by_subscripts_[hash_of_subscripts(*site)].push_back(site);
        note_entry(*site);
      } else if (!is_surely_written(*site, *site) && !follows_all_entries(*site) &&
                 !follows_a_fill(*site) && !is_written_piecewise(*site)) {
        return false;
      }
    }
    return true;
  }

 private:
  /// Whether statements before `read` write the element of `place` wherever that is reached.
  [[nodiscard]] bool is_surely_written(const Site& place, const Site& read) const {
    const auto found = by_subscripts_.find(hash_of_subscripts(place));
    if (found == by_subscripts_.end()) return false;
    std::vector<const Statement*> writers;
    for (const Site* write : found->second) {
      const Statement& writer = *write->statement;
      const bool is_same = write->opaque_terms.empty() ? write->subscripts == place.subscripts
                                                       : write->expr == place.expr;
      if (!is_same || !replaces(*write, read) || !place.statement->within.includes(writer.within)) {
        continue;
      }
      if (writer.predicates.empty()) return true;
      writers.push_back(&writer);
    }
    return !writers.empty() && one_must_run(writers, conditions_of(read));
  }

  /// Records a write of one whole element with constant subscripts in each iteration.
  void note_entry(const Site& write) {
    const std::vector<Axis>& axes = write.variable->axes;
    if (!write.expr.is(ExprKind::Subscript) || write.inames != loops_ || !write.member.empty() ||
        !write.statement->predicates.empty() || write.subscripts.size() != axes.size() ||
        write.variable != sites_.front()->variable) {
      return;
    }
    int64_t entry = 0;
    int64_t count = 1;
    for (size_t at = 0; at < axes.size(); ++at) {
      const Affine* index = write.affine_index(at);
      const auto base = axes[at].base ? evaluate(axes[at].base) : 0;
      const auto extent = axes[at].extent ? evaluate(axes[at].extent) : std::nullopt;
      if (index == nullptr || !index->is_constant() || !base || !extent) return;
      const int64_t offset = (*index - *base).constant();
      if (offset < 0 || offset >= *extent || __builtin_mul_overflow(count, *extent, &count)) return;
      entry = entry * *extent + offset;
    }
    entries_.insert(entry);
    has_all_entries_ = std::ssize(entries_) == count;
  }

  [[nodiscard]] bool follows_all_entries(const Site& read) const {
    return has_all_entries_ && read.variable == sites_.front()->variable;
  }

  /// Whether the first access writes every element, in loops of its own.
  [[nodiscard]] bool starts_with_a_fill() const {
    const Site& write = *sites_.front();
    if (!write.is_write || !write.statement->predicates.empty()) return false;
    NameSet own = write.inames - loops_;
    for (size_t axis = 0; axis < write.subscripts.size(); ++axis) {
      const Affine* index = write.affine_index(axis);
      if (index == nullptr || index->terms().size() != 1) return false;
      const Affine::Term& term = index->terms().front();
      if (term.coefficient != 1 || !(own.erase(term.variable) || write.is_privatized(axis)))
        return false;
    }
    const Set& points = survey_.spaces.points(write.inames);
    return own.empty() && points.size() == 1 &&
           poly::implies(poly::operator&(inside_shape(write), survey_.spaces.context(loops_)),
                         points[0]);
  }

  [[nodiscard]] bool follows_a_fill(const Site& read) {
    if (!is_filled_) is_filled_ = starts_with_a_fill();
    const Site& write = *sites_.front();
    const auto was_shared = [&](const Origin& loop) {
      const auto& others = read.statement->origin;
      return !loops_.includes(loop.value.variables() & write.inames) &&
             std::any_of(others.begin(), others.end(),
                         [&](auto& other) { return other.iname == loop.iname; });
    };
    const std::vector<Origin>& origin = write.statement->origin;
    return *is_filled_ && replaces(write, read) && (write.inames & read.inames) == loops_ &&
           std::none_of(origin.begin(), origin.end(), was_shared);
  }

  [[nodiscard]] bool is_written_piecewise(const Site& read) const {
    const Instance reader = survey_.conflicts.instance(read, 0);
    Set missing = poly::intersect(reader.points(), {inside_shape(read)});
    for (const Site* write : sites_) {
      if (!write->is_write || !write->opaque_terms.empty() || !replaces(*write, read)) continue;
      Site always = *write;
      if (!write->condition_is_exact) {
        if (!is_surely_written(*write, read)) continue;
        always.condition = {{}};
      }
      const Set written = reads_after(always, reader);
      if (poly::is_subset(missing, written)) return true;
      missing = poly::subtract(missing, written);
      constexpr size_t worth_pruning = 16;
      for (Conjunction& part : missing) {
        if (part.size() >= worth_pruning && std::has_single_bit(part.size()))
          part = poly::gist(part);
      }
    }
    return missing.empty();
  }

  /// Whatever else `read` touches is for the check of bounds to refuse.
  [[nodiscard]] Conjunction inside_shape(const Site& read) const {
    Conjunction inside;
    const std::vector<Axis>& axes = read.variable->axes;
    for (size_t at = 0; at < axes.size() && read.expr.is(ExprKind::Subscript); ++at) {
      const auto base = axes[at].base ? survey_.elements.affine(axes[at].base) : Affine();
      const auto extent = axes[at].extent ? survey_.elements.affine(axes[at].extent) : std::nullopt;
      if (!base || !extent || !read.subscripts[at].radices.empty()) continue;
      inside.push_back(at_least(read.subscripts[at].digits[0], *base));
      inside.push_back(less_than(read.subscripts[at].digits[0], *base + *extent));
    }
    return inside;
  }

  /// The executions of `reader` whose element `write` has written in the same iteration.
  [[nodiscard]] Set reads_after(const Site& write, const Instance& reader) const {
    using poly::operator&;
    const Instance writer = survey_.conflicts.instance(write, 1);
    NameSet same = loops_ | (survey_.spaces.bounding_temporaries(write.inames) &
                             survey_.spaces.bounding_temporaries(reader.site().inames));
    for (const Expr& test :
         write.condition_is_exact ? std::vector<Expr>{} : write.statement->predicates) {
      same |= free_names(test) & write.inames & reader.site().inames;
    }
    const Conjunction together = all_equal(value_pairs(writer, reader, same.list()));
    Set reads;
    for (const Case& pairs : same_element(writer, reader).cases()) {
      for (const Conjunction& order : before_originally(survey_, writer, reader, survey_.reading)) {
        const Conjunction part = pairs.constraints & together & order;
        if (poly::is_empty(part)) continue;
        const Set projected = poly::project_out(part, writer.variables());
        reads.insert(reads.end(), projected.begin(), projected.end());
      }
    }
    return reads;
  }

  const Survey& survey_;
  const Sites& sites_;
  const NameSet& loops_;
  std::unordered_map<uint64_t, Sites> by_subscripts_;  ///< The writes so far.
  std::optional<bool> is_filled_;
  std::unordered_set<int64_t> entries_;
  bool has_all_entries_ = false;
};

NameSet privatized_inames(const Site& site) {
  NameSet inames;
  for (size_t axis = 0; axis < site.subscripts.size(); ++axis) {
    if (site.is_privatized(axis)) inames |= site.subscripts[axis].digits[0].variables();
  }
  return inames & site.statement->within;
}

/// The most loops around all `sites` whose iterations each write what they read.
NameSet self_contained_loops(const Survey& survey, const Sites& sites) {
  NameSet loops = sites.front()->statement->within;
  for (const Site* site : sites) {
    if (site->statement->within != loops) loops = loops & site->statement->within;
  }
  const std::vector<Origin>& origin = sites.back()->statement->origin;
  for (auto innermost = origin.rbegin(); !loops.empty(); ++innermost) {
    if (are_outer_loops(sites, loops) &&
        (is_staged(*sites.front()->variable) || Coverage(survey, sites, loops).is_complete())) {
      return loops;
    }
    innermost = std::find_if(innermost, origin.rend(),
                             [&](const Origin& loop) { return loop.value.mentions_any(loops); });
    if (innermost == origin.rend()) break;
    loops = loops - innermost->value.variables();
  }
  return {};
}

}  // namespace

bool are_outer_loops(const Sites& sites, const NameSet& inames) {
  const std::vector<Origin>* longest = nullptr;
  size_t longest_size = 0;
  for (const Site* site : sites) {
    const std::vector<Origin>& origin = site->statement->origin;
    const NameSet others = site->statement->within - inames;
    size_t size = origin.size();
    while (size > 0 && !origin[size - 1].value.mentions_any(inames)) --size;
    for (size_t i = 0; i < size; ++i) {
      if (origin[i].value.mentions_any(others)) return false;
      if (i < longest_size && origin[i] != (*longest)[i]) return false;
    }
    if (size > longest_size) std::tie(longest, longest_size) = std::pair(&origin, size);
  }
  return true;
}

bool replaces(const Site& write, const Site& read) {
  return (write.member.empty() || write.member == read.member) && replaces_some(write, read);
}

bool replaces_some(const Site& write, const Site& read) {
  if (!are_comparable(write, read)) return false;
  for (size_t axis = 0; axis < write.subscripts.size(); ++axis) {
    if (write.subscripts[axis].radices != read.subscripts[axis].radices) return false;
  }
  return write.member.empty() || read.member.empty() || write.member == read.member;
}

NameSet independent_inames(const Survey& survey, const Sites& sites) {
  const NameSet loops = self_contained_loops(survey, sites);
  const Site& site = *sites.front();
  const NameSet privatized = privatized_inames(site);
  NameSet independent = loops;
  for (const Name iname : loops) {
    const LoopTag& tag = survey.tag_of(iname);
    const bool has_copies =
        privatized.contains(iname) || (tag.is_hardware() && is_replicated(*site.variable, tag));
    if (tag.is_concurrent() && !has_copies) independent.erase(iname);
  }
  // Inside a loop that is not among them, their iterations take turns with the one copy.
  const std::vector<Name>& nest = survey.timeline.block(*site.statement).loops;
  const auto is_listed = [&](Name iname) { return loops.contains(iname); };
  std::for_each(std::find_if_not(nest.begin(), nest.end(), is_listed), nest.end(), [&](Name iname) {
    if (!privatized.contains(iname)) independent.erase(iname);
  });
  return independent;
}

bool obviously_one_copy(const Survey& survey, const Sites& sites, const NameSet& pinned) {
  const auto all_sites = [&](auto&& holds) {
    return std::all_of(sites.begin(), sites.end(), holds);
  };
  // Whether values stay in the iteration of `iname` that writes them.
  const auto stays_in = [&](Name iname) {
    const bool is_added = !pinned.contains(iname);
    return all_sites([&](const Site* site) {
      if (!site->is_write) return site->statement->within.contains(iname);
      return !is_added || !origin_mentions(*site->statement, iname);
    });
  };
  const Site& first = *sites.front();
  for (const LoopTag& axis : survey.conflicts.axes()) {
    if (!is_replicated(*first.variable, axis)) continue;
    Name checked;
    const bool holds = all_sites([&](const Site* site) {
      const Name iname =
          site->is_write ? survey.conflicts.iname_on(*site->statement, axis) : Name();
      return iname.empty() || iname == checked || stays_in(checked = iname);
    });
    if (!holds) return false;
  }
  for (size_t axis = 0; axis < first.subscripts.size(); ++axis) {
    if (first.is_privatized(axis) && !all_sites([&](const Site* site) {
          return are_comparable(first, *site) && site->subscripts[axis] == first.subscripts[axis];
        })) {
      return false;
    }
  }
  const NameSet privatized = privatized_inames(first);
  return std::all_of(privatized.begin(), privatized.end(), stays_in);
}

}  // namespace polyloom
