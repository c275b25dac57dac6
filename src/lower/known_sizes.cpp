#include "lower/known_sizes.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/elements.hpp"
#include "analysis/types_ranges.hpp"
#include "analysis/weak_arguments.hpp"
#include "ir/walk.hpp"

namespace polyloom {
namespace {

/// In the order of the text.
void collect_statements(const std::vector<Nest>& nests, std::vector<const Statement*>& found) {
  for (const Nest& nest : nests) {
    if (nest.kind == Nest::Kind::Run) found.push_back(nest.statement);
    collect_statements(nest.body, found);
    collect_statements(nest.otherwise, found);
  }
}

/// The private scalar with `large_size_tag` that `statement` always assigns, if any.
Name assigned_size(const Kernel& kernel, const Statement& statement) {
  if (statement.kind != Statement::Kind::Assign || statement.targets.size() != 1 ||
      !statement.targets[0].is(ExprKind::Variable) || !statement.predicates.empty()) {
    return {};
  }
  const Variable* temporary = kernel.temporaries.find(statement.targets[0]->name);
  const bool is_size = temporary != nullptr && has_tag(*temporary, large_size_tag) &&
                       temporary->space == AddressSpace::Private;
  return is_size ? temporary->name : Name();
}

}  // namespace

NameSet sizes_known_at_each_read(const Kernel& kernel, const IterationSpaces& spaces,
                                 const std::vector<Nest>& nests) {
  std::vector<const Statement*> statements;
  collect_statements(nests, statements);
  if (std::ranges::all_of(statements, [&](const Statement* statement) {
        return assigned_size(kernel, *statement).empty();
      })) {
    return {};
  }
  const Elements elements(kernel, spaces);
  std::unordered_set<Name, NameHash> read;
  std::vector<Name> known;
  for (const Statement* statement : statements) {
    for (const Name name : read_names(*statement)) read.insert(name);
    const Name size = assigned_size(kernel, *statement);
    if (!size.empty() && !read.contains(size) && elements.writers(size).size() == 1)
      known.push_back(size);
  }
  return NameSet(std::move(known));
}

}  // namespace polyloom
