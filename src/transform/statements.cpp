#include "polyloom/transform/statements.hpp"

#include <algorithm>
#include <utility>

#include "ir/diagnostics.hpp"
#include "support/text.hpp"
#include "transform/dependencies.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

Kernel edit_matching(const Kernel& kernel, const Match& match, std::string_view transformation,
                     const std::function<void(Statement&)>& edit) {
  const Selection selection(kernel, match);
  return warn_if_empty(kernel, selection, transformation) ? kernel
                                                          : edit_selected(kernel, selection, edit);
}

/// Puts each of `changed` at its position. Its id may be new, or one that another gives up.
void put_at_positions(Table<Statement>& statements,
                      std::vector<std::pair<size_t, Statement>> changed) {
  const auto append = [&](Statement statement) {
    if (statement.name.empty()) refuse("a statement needs an id", {.span = statement.span});
    if (statements.contains(statement.name)) {
      refuse(fmt::format("two statements would have the id '{}'", statement.name),
             {.span = statement.span});
    }
    statements.put(std::move(statement));
  };
  const auto keeps_id = [&](const auto& entry) {
    return statements[entry.first].name == entry.second.name;
  };
  if (std::all_of(changed.begin(), changed.end(), keeps_id)) {
    for (auto& entry : changed) statements.put(std::move(entry.second));
    return;
  }
  if (auto& [position, only] = changed[0];
      changed.size() == 1 && !only.name.empty() && !statements.contains(only.name)) {
    statements.replace(statements[position].name, {std::move(only)});
    return;
  }
  const Table<Statement> before = std::exchange(statements, {});
  auto next = changed.begin();
  for (size_t i = 0; i < before.size(); ++i) {
    const bool is_changed = next != changed.end() && next->first == i;
    append(is_changed ? std::move(next++->second) : Statement(before[i]));
  }
}

}  // namespace

std::vector<Statement> find_instructions(const Kernel& kernel, const Match& match) {
  std::vector<Statement> found;
  const Selection selection(kernel, match);
  for (size_t i = 0; i < kernel.statements.size(); ++i) {
    if (selection.contains(i)) found.push_back(kernel.statements[i]);
  }
  return found;
}

Kernel map_instructions(const Kernel& kernel, const Match& match,
                        const std::function<Statement(const Statement&)>& change) {
  const Selection selection(kernel, match);
  if (warn_if_empty(kernel, selection, "map_instructions")) return kernel;
  Kernel result = kernel;
  NameMap<NameSet> new_ids;
  std::vector<std::pair<size_t, Statement>> mapped;
  for (size_t i = 0; i < kernel.statements.size(); ++i) {
    if (!selection.contains(i)) continue;
    const Statement& old = kernel.statements[i];
    Statement& changed = mapped.emplace_back(i, change(old)).second;
    for (const Name iname : changed.within) require_iname(kernel, iname);
    changed.origin = old.origin;
    leave_loops(changed, old.within - changed.within);
    if (changed.name != old.name) new_ids[old.name] = {changed.name};
  }
  put_at_positions(result.statements, std::move(mapped));
  std::erase_if(new_ids,
                [&](const auto& entry) { return result.statements.contains(entry.first); });
  if (!new_ids.empty()) redirect_dependencies(result, new_ids);
  return result;
}

Kernel set_instruction_priority(const Kernel& kernel, const Match& match, int priority) {
  return edit_matching(kernel, match, "set_instruction_priority",
                       [&](Statement& statement) { statement.priority = priority; });
}

Kernel set_transfer(const Kernel& kernel, const Match& match, Transfer transfer) {
  return edit_matching(kernel, match, "set_transfer",
                       [&](Statement& statement) { statement.transfer = transfer; });
}

Kernel tag_instructions(const Kernel& kernel, const Tag& tag, const Match& within) {
  return edit_matching(kernel, within, "tag_instructions", [&](Statement& statement) {
    Tags& tags = statement.tags;
    if (std::find(tags.begin(), tags.end(), tag) == tags.end()) tags.push_back(tag);
  });
}

Kernel remove_predicates_from_insn(const Kernel& kernel, const std::vector<Expr>& predicates,
                                   const Match& match) {
  return edit_matching(kernel, match, "remove_predicates_from_insn", [&](Statement& statement) {
    for (const Expr& predicate : predicates) std::erase(statement.predicates, predicate);
  });
}

Kernel remove_instructions(const Kernel& kernel, const NameSet& ids) {
  for (const Name id : ids) require_statement(kernel, id);
  Kernel result = kernel;
  remove_statements(result, ids);
  return result;
}

Kernel replace_instruction_ids(
    const Kernel& kernel, const std::vector<std::pair<Name, std::vector<Name>>>& replacements) {
  NameMap<NameSet> successors;
  for (const auto& [old, ids] : replacements) {
    if (ids.empty()) refuse(fmt::format("statement '{}' needs a new id", old));
    if (!successors.emplace(old, NameSet(ids)).second) {
      refuse(fmt::format("statement '{}' is renamed twice", old));
    }
  }
  std::vector<std::pair<size_t, Statement>> renamed;
  for (const auto& [old, ids] : replacements) {
    if (const Statement* statement = kernel.statements.find(old)) {
      renamed.emplace_back(kernel.statements.position(old), *statement).second.name = ids.front();
    }
  }
  std::sort(renamed.begin(), renamed.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  Kernel result = kernel;
  put_at_positions(result.statements, std::move(renamed));
  for (const auto& [old, ids] : replacements) {
    if (!result.statements.contains(ids.front())) require_statement(kernel, old);
    for (const Name id : ids) require_statement(result, id);
  }
  redirect_dependencies(result, successors);
  return result;
}

}  // namespace polyloom
