#include <algorithm>

#include "analysis/reachability.hpp"
#include "analysis/rules.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/privatize.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

NameSet group_axes_of(const Kernel& kernel, const Statement& statement) {
  NameSet axes;
  for (const Name iname : loops_of(kernel, statement)) {
    const LoopTag& tag = kernel.inames.at(iname).tag;
    if (tag.kind == LoopTag::Kind::Group) axes.insert(to_string(tag));
  }
  return axes;
}

}  // namespace

Kernel save_and_reload_temporaries(const Kernel& kernel) {
  const Kernel expanded = expand_rules(kernel);
  std::vector<const Statement*> barriers;
  NameMap<const Statement*> first_writers;
  for (const Statement& statement : expanded.statements) {
    if (statement.barrier_scope == Scope::Global) barriers.push_back(&statement);
    for (const Name name : written_names(statement)) {
      if (kernel.find_variable(name)->space == AddressSpace::Local)
        first_writers.try_emplace(name, &statement);
    }
  }
  if (barriers.empty() || first_writers.empty()) return kernel;
  const Reachability order(expanded);
  for (const Statement& reader : expanded.statements) {
    for (const Name name : read_names(reader)) {
      const auto writer = first_writers.find(name);
      if (writer == first_writers.end() ||
          group_axes_of(expanded, *writer->second) == group_axes_of(expanded, reader)) {
        continue;
      }
      const auto is_between = [&](const Statement* barrier) {
        return order.leads_to(*writer->second, *barrier) && order.leads_to(*barrier, reader);
      };
      if (std::none_of(barriers.begin(), barriers.end(), is_between)) continue;
      refuse(fmt::format("'{}' is written and read on different group axes, so its saved copies "
                         "have no one shape",
                         name),
             {reader.span, "",
              "leave this step out: code generation then saves a copy for every group"});
    }
  }
  return kernel;
}

}  // namespace polyloom
