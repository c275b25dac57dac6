#include <algorithm>
#include <unordered_map>

#include "polyloom/transform/nesting.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// The statements that are inside the same sequential loops.
struct SharedNest {
  NameSet loops;
  std::vector<Name> statements;
};
using NestGroup = std::vector<SharedNest>;

NestGroup sequential_nests(const Kernel& kernel) {
  NestGroup nests;
  std::unordered_map<NameSet, size_t, MemberHash> positions;
  const auto position_for = [&](const NameSet& within) {
    NameSet loops = within;
    for (const Name iname : within) {
      if (kernel.inames.at(iname).tag.is_concurrent()) loops.erase(iname);
    }
    const auto [entry, is_new] = positions.try_emplace(loops, nests.size());
    if (is_new) nests.push_back({std::move(loops), {}});
    return entry->second;
  };
  const NameSet* previous = nullptr;
  size_t position = 0;
  for (const Statement& statement : kernel.statements) {
    if (previous == nullptr || *previous != statement.within) {
      position = position_for(statement.within);
    }
    previous = &statement.within;
    nests[position].statements.push_back(statement.name);
  }
  return nests;
}

NameMap<std::vector<size_t>> nests_by_loop(const NestGroup& nests) {
  NameMap<std::vector<size_t>> members;
  for (size_t i = 0; i < nests.size(); ++i) {
    for (const Name iname : nests[i].loops) members[iname].push_back(i);
  }
  return members;
}

/// Parts the nests that have loops into groups that share none.
std::vector<NestGroup> connected_nests(const NestGroup& nests) {
  NameMap<std::vector<size_t>> members = nests_by_loop(nests);
  std::vector<bool> seen(nests.size());
  std::vector<NestGroup> groups;
  for (size_t start = 0; start < nests.size(); ++start) {
    if (seen[start] || nests[start].loops.empty()) continue;
    NestGroup& group = groups.emplace_back();
    for (std::vector<size_t> pending{start}; !pending.empty();) {
      const size_t next = pending.back();
      pending.pop_back();
      if (seen[next]) continue;
      seen[next] = true;
      for (const Name iname : group.emplace_back(nests[next]).loops) {
        pending.insert(pending.end(), members[iname].begin(), members[iname].end());
        members[iname].clear();
      }
    }
  }
  return groups;
}

/// Peels off the loops that can go outermost, and returns the groups of nests for which none can.
std::vector<NestGroup> tangled_nests(const Kernel& kernel) {
  std::vector<NestGroup> tangles;
  for (std::vector<NestGroup> pending{sequential_nests(kernel)}; !pending.empty();) {
    const NestGroup nests = std::move(pending.back());
    pending.pop_back();
    for (NestGroup& group : connected_nests(nests)) {
      NameSet common = group[0].loops;
      for (const SharedNest& nest : group) common = common & nest.loops;
      for (SharedNest& nest : group) nest.loops = nest.loops - common;
      (common.empty() ? tangles : pending).push_back(std::move(group));
    }
  }
  return tangles;
}

void add_duplication_options(Name iname, const std::vector<std::string>& nests,
                             std::vector<DuplicationOption>& options) {
  constexpr size_t most_nests_to_combine = 10;
  if (nests.size() > most_nests_to_combine) {
    for (const std::string& nest : nests) options.push_back({iname, nest});
    return;
  }
  for (size_t subset = 1; subset + 1 < size_t{1} << nests.size(); ++subset) {
    std::vector<std::string> chosen;
    for (size_t i = 0; i < nests.size(); ++i) {
      if (((subset >> i) & 1U) != 0) chosen.push_back(nests[i]);
    }
    options.push_back({iname, join(chosen, " or ")});
  }
}

}  // namespace

bool has_schedulable_iname_nesting(const Kernel& kernel) { return tangled_nests(kernel).empty(); }

std::vector<DuplicationOption> get_iname_duplication_options(const Kernel& kernel) {
  std::vector<DuplicationOption> options;
  for (const NestGroup& tangle : tangled_nests(kernel)) {
    NameMap<std::vector<size_t>> members = nests_by_loop(tangle);
    NameSet loops;
    for (const SharedNest& nest : tangle) loops |= nest.loops;
    for (const Name iname : loops) {
      std::vector<std::string> nests;
      for (const size_t i : members[iname])
        nests.push_back("id:" + join(tangle[i].statements, " or id:"));
      add_duplication_options(iname, nests, options);
    }
  }
  return options;
}

}  // namespace polyloom
