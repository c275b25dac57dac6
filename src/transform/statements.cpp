#include "polyloom/transform/statements.hpp"

#include <algorithm>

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

void append_statement(Table<Statement>& statements, Statement statement) {
  if (statement.name.empty()) refuse("a statement needs an id", {.span = statement.span});
  if (statements.contains(statement.name)) {
    refuse(fmt::format("two statements would have the id '{}'", statement.name),
           {.span = statement.span});
  }
  statements.put(std::move(statement));
}

}  // namespace

std::vector<Statement> find_instructions(const Kernel& kernel, const Match& match) {
  std::vector<Statement> found;
  for (const Statement& statement : kernel.statements) {
    if (match.matches(kernel, statement)) found.push_back(statement);
  }
  return found;
}

Kernel map_instructions(const Kernel& kernel, const Match& match,
                        const std::function<Statement(const Statement&)>& change) {
  const Selection selection(kernel, match);
  if (warn_if_empty(kernel, selection, "map_instructions")) return kernel;
  Kernel result = kernel;
  result.statements = {};
  NameMap<NameSet> new_ids;
  for (size_t i = 0; i < kernel.statements.size(); ++i) {
    const Statement& old = kernel.statements[i];
    Statement changed = selection.contains(i) ? change(old) : old;
    for (const Name iname : changed.within) require_iname(kernel, iname);
    changed.origin = changed.within.includes(old.within) ? old.origin : std::vector<Origin>();
    if (changed.name != old.name) new_ids[old.name] = {changed.name};
    append_statement(result.statements, std::move(changed));
  }
  std::erase_if(new_ids,
                [&](const auto& entry) { return result.statements.contains(entry.first); });
  if (!new_ids.empty()) redirect_dependencies(result, new_ids);
  return result;
}

Kernel set_instruction_priority(const Kernel& kernel, const Match& match, int priority) {
  return edit_matching(kernel, match, "set_instruction_priority",
                       [&](Statement& statement) { statement.priority = priority; });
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
  NameMap<Name> renamed;
  NameMap<NameSet> successors;
  for (const auto& [old, ids] : replacements) {
    if (ids.empty()) refuse(fmt::format("statement '{}' needs a new id", old));
    renamed[old] = ids.front();
    successors[old] = NameSet(ids);
  }
  Kernel result = kernel;
  result.statements = {};
  for (Statement statement : kernel.statements) {
    if (const auto found = renamed.find(statement.name); found != renamed.end()) {
      statement.name = found->second;
    }
    append_statement(result.statements, std::move(statement));
  }
  for (const auto& [old, ids] : replacements) {
    if (!result.statements.contains(ids.front())) require_statement(kernel, old);
    for (const Name id : ids) require_statement(result, id);
  }
  redirect_dependencies(result, successors);
  return result;
}

}  // namespace polyloom
