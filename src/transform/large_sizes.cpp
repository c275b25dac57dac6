#include "transform/large_sizes.hpp"

#include <algorithm>

#include "analysis/types.hpp"
#include "analysis/weak_arguments.hpp"
#include "ir/walk.hpp"
#include "transform/dependencies.hpp"
#include "transform/occurrences.hpp"

namespace polyloom {
namespace {

/// Whether `alias` never holds a value together with another temporary in its storage.
bool takes_turns(const Kernel& kernel, const Variable& alias) {
  NameSet others;
  for (const Variable& temporary : kernel.temporaries) {
    if (temporary.base_storage != alias.base_storage) continue;
    if (temporary.offset) return false;
    if (temporary.name != alias.name) others.insert(temporary.name);
  }
  std::vector<const Statement*> own_users;
  std::vector<const Statement*> other_users;
  for (const Statement& statement : kernel.statements) {
    const NameSet used = read_names(statement) | written_names(statement);
    if (used.contains(alias.name)) own_users.push_back(&statement);
    if (used.intersects(others)) other_users.push_back(&statement);
  }
  return std::ranges::all_of(own_users, [&](const Statement* own) {
    return std::ranges::all_of(other_users, [&](const Statement* other) {
      return are_in_conflicting_groups(*own, *other);
    });
  });
}

}  // namespace

Kernel with_wide_sizes(Kernel kernel, const std::function<bool(const Variable&)>& may_grow) {
  std::vector<Name> large;
  for (const Variable& temporary : kernel.temporaries) {
    if (has_tag(temporary, large_size_tag) && temporary.type == int32 && may_grow(temporary))
      large.push_back(temporary.name);
  }
  if (large.empty()) return kernel;
  NameSet wide(std::move(large));
  for (const Statement& statement : kernel.statements) {
    for (const Name name : statement.code_reads) wide.erase(name);
  }
  for (const Name name : wide)
    kernel.temporaries.edit(name, [](Variable& each) { each.type = int64; });
  return rewrite_occurrences(kernel, wide, [](const Expr& element, const Occurrence& place) {
    return place.is_target || place.is_reference ? element : cast_of_index(int32, element);
  });
}

Kernel with_wide_aliases(const Kernel& kernel) {
  return with_wide_sizes(kernel, [&](const Variable& temporary) {
    return !temporary.base_storage.empty() && takes_turns(kernel, temporary);
  });
}

}  // namespace polyloom
