#include "analysis/baseline.hpp"

#include <algorithm>
#include <unordered_map>

#include "analysis/nesting.hpp"
#include "analysis/reduction_origins.hpp"

namespace polyloom {

Kernel start_baseline(Kernel kernel) {
  const NestingOrder nesting(kernel);
  std::unordered_map<NameSet, std::vector<Origin>, MemberHash> origins;
  const Table<Statement> before = kernel.statements;
  for (const Statement& statement : before) {
    const auto [entry, is_new] = origins.try_emplace(statement.within);
    std::vector<Origin>& origin = entry->second;
    if (is_new) {
      for (const Name iname : nesting.sorted(statement.within))
        origin.push_back({iname, Affine(iname)});
    }
    if (statement.origin == origin) continue;
    kernel.statements.edit(statement.name, [&](Statement& copy) { copy.origin = origin; });
  }
  std::vector<Name> loops;
  for (const auto& [inames, origin] : origins)
    loops.insert(loops.end(), inames.begin(), inames.end());
  return record_reduction_loops(std::move(kernel), NameSet(std::move(loops)), "");
}

bool origin_mentions(const Statement& statement, Name iname) {
  return std::any_of(statement.origin.begin(), statement.origin.end(),
                     [&](const Origin& loop) { return loop.value.mentions(iname); });
}

}  // namespace polyloom
