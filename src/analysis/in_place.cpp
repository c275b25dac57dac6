#include "analysis/in_place.hpp"

#include <algorithm>

#include "analysis/conflicts.hpp"
#include "analysis/reachability.hpp"
#include "analysis/rules.hpp"

namespace polyloom {
namespace {

/// Whether all of `write` that meets `read` comes after it, in the same lane and iteration.
bool reads_first(const Conflicts& conflicts, const Reachability& reachability, const Site& write,
                 const Site& read) {
  const Statement& writer = *write.statement;
  const Statement& reader = *read.statement;
  const bool is_earlier =
      !read.is_write && (&writer == &reader || reachability.leads_to(reader, writer));
  const Instance a = conflicts.instance(write, 0);
  const Instance b = conflicts.instance(read, 1);
  const Meeting cases = same_element(a, b);
  if (!is_earlier) return !find_case(cases, {});
  const std::vector<Name> shared = (writer.within & read.inames).list();
  if (find_case(cases, {any_differs(value_pairs(a, b, shared))})) return false;
  return !find_case(cases, conflicts.select(a, b, {.same = {}, .across = Scope::Local})) &&
         !find_case(cases, conflicts.select(a, b, {.same = {}, .across = Scope::Global}));
}

}  // namespace

bool is_safe_in_place(const Kernel& kernel, Name written, Name read) {
  const Kernel expanded = expand_rules(kernel);
  const Variable& output = expanded.arguments.at(written);
  if (output.type.size() != expanded.arguments.at(read).type.size()) return false;
  const IterationSpaces spaces(expanded);
  const Conflicts conflicts(expanded, spaces);
  std::vector<Site> outputs;
  std::vector<Site> inputs;
  for (const Statement& statement : expanded.statements) {
    for (Access& access : accesses_of(expanded, spaces, statement)) {
      const Name name = access.expr->name;
      if (name != written && name != read) continue;
      Site site = conflicts.elements().site_of(std::move(access));
      site.variable = &output;
      (name == written ? outputs : inputs).push_back(std::move(site));
    }
  }
  const Reachability reachability(expanded);
  for (const Site& a : outputs) {
    const auto is_harmless = [&](const Site& b) {
      if (!a.is_write && !b.is_write) return true;
      const Site& write = a.is_write ? a : b;
      return reads_first(conflicts, reachability, write, a.is_write ? b : a);
    };
    if (!std::all_of(inputs.begin(), inputs.end(), is_harmless)) return false;
  }
  return true;
}

}  // namespace polyloom
