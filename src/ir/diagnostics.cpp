#include "ir/diagnostics.hpp"

#include <algorithm>

#include "support/text.hpp"
#include "support/warning.hpp"

namespace polyloom {
namespace {

template <class T>
std::vector<Name> names_in(const Table<T>& table, std::vector<Name> names = {}) {
  for (const T& item : table) names.push_back(item.name);
  return names;
}

[[noreturn]] void refuse_unknown(std::string_view what, Name name, const std::vector<Name>& known) {
  throw Error(ErrorKind::Transform, fmt::format("the kernel has no {} '{}'", what, name),
              {.fix = suggest(name, known)});
}

template <class T>
const T& require_item(const Table<T>& table, std::string_view what, Name name) {
  if (const T* item = table.find(name)) return *item;
  refuse_unknown(what, name, names_in(table));
}

}  // namespace

bool is_silenced(const Kernel& kernel, const std::string& warning_id) {
  return std::any_of(kernel.silenced_warnings.begin(), kernel.silenced_warnings.end(),
                     [&](const std::string& pattern) { return glob_matches(pattern, warning_id); });
}

void warn(const Kernel& kernel, const std::string& id, const std::string& message) {
  if (!is_silenced(kernel, id)) report({id, message});
}

const Iname& require_iname(const Kernel& kernel, Name name) {
  return require_item(kernel.inames, "loop", name);
}

const Variable& require_variable(const Kernel& kernel, Name name) {
  if (const Variable* variable = kernel.find_variable(name)) return *variable;
  refuse_unknown("argument or temporary", name,
                 names_in(kernel.temporaries, names_in(kernel.arguments)));
}

const Statement& require_statement(const Kernel& kernel, Name id) {
  return require_item(kernel.statements, "statement", id);
}

const Rule& require_rule(const Kernel& kernel, Name name) {
  return require_item(kernel.rules, "rule", name);
}

}  // namespace polyloom
