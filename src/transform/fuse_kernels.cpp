#include <algorithm>
#include <unordered_set>

#include "analysis/conflicts.hpp"
#include "analysis/reduction_origins.hpp"
#include "analysis/rules.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/fusion.hpp"
#include "support/text.hpp"
#include "transform/dependencies.hpp"
#include "transform/merge_kernels.hpp"
#include "transform/rename_variables.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

/// Hands out names that no earlier kernel has had.
class DistinctNames {
 public:
  void reserve(Name name) { taken_.insert(name); }
  [[nodiscard]] bool is_taken(Name name) const { return taken_.contains(name); }

  /// The first free one of `base`, `base_0`, `base_1`, ...
  Name claim(const std::string& base) {
    Name name = base;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", base, next_numbers_[base]++);
    return name;
  }

 private:
  std::unordered_set<Name, NameHash> taken_;
  NameMap<int> next_numbers_;
};

template <class Visit>
void for_each_declared_name(const Kernel& kernel, Visit&& visit) {
  for (const Iname& each : kernel.inames) visit(each.name, false);
  for (const Variable& each : kernel.arguments) visit(each.name, false);
  for (const Variable& each : kernel.temporaries) visit(each.name, true);
  for (const Rule& each : kernel.rules) visit(each.name, true);
}

/// Renames the temporaries, rules and shared storage that several kernels name alike.
void separate_private_names(std::vector<Kernel>& kernels,
                            const std::vector<std::string>& suffixes) {
  DistinctNames names;
  DistinctNames settled;  // Names that a loop, an argument or an earlier kernel keeps.
  NameMap<int> declarations;
  for (const Kernel& kernel : kernels) {
    for_each_declared_name(kernel, [&](Name name, bool is_private) {
      names.reserve(name);
      ++declarations[name];
      if (!is_private) settled.reserve(name);
    });
  }
  for (size_t i = 0; i < kernels.size(); ++i) {
    NameMap<Name> renamed;
    const std::string suffix = suffixes.empty() ? "" : suffixes[i];
    for_each_declared_name(kernels[i], [&](Name name, bool is_private) {
      if (!is_private || declarations[name] == 1) return;
      if (!suffix.empty() || settled.is_taken(name)) {
        require_free_name(kernels[i], renamed[name] = names.claim(name.str() + suffix));
      }
      settled.reserve(name);
    });
    NameMap<Name> storage;
    for (Variable each : Table<Variable>(kernels[i].temporaries)) {
      if (each.base_storage.empty()) continue;
      const auto [entry, is_new] = storage.try_emplace(each.base_storage);
      if (is_new) entry->second = names.claim(each.base_storage.str());
      each.base_storage = entry->second;
      kernels[i].temporaries.put(std::move(each));
    }
    kernels[i] = rename_variables(kernels[i], renamed);
  }
}

NameSet inames_of_several(const std::vector<Kernel>& kernels) {
  std::unordered_set<Name, NameHash> seen;
  std::vector<Name> shared;
  for (const Kernel& kernel : kernels) {
    for (const Iname& iname : kernel.inames) {
      if (!seen.insert(iname.name).second) shared.push_back(iname.name);
    }
  }
  return NameSet(std::move(shared));
}

/// Renames statements apart, and the loops of their origins too: then a dependency between kernels
/// orders whole loops, which is what verification holds a shared loop to.
/// Returns the new ids of the statements whose races their own kernel waives.
NameSet separate_statements(std::vector<Kernel>& kernels) {
  NameSet waived;
  DistinctNames all_ids;
  for (const Kernel& kernel : kernels) {
    for (const Statement& each : kernel.statements) all_ids.reserve(each.name);
  }
  DistinctNames earlier_ids;
  DistinctNames baseline_loops;
  for (Kernel& kernel : kernels) {
    NameMap<NameSet> new_ids;
    NameMap<Name> loops;
    Table<Statement> statements;
    for (Statement statement : kernel.statements) {
      const bool is_waived = races_are_silenced(kernel, statement);
      if (const Name id = statement.name; earlier_ids.is_taken(id)) {
        statement.name = all_ids.claim(id.str());
        new_ids[id] = {statement.name};
      }
      earlier_ids.reserve(statement.name);
      if (is_waived) waived.insert(statement.name);
      for (Origin& loop : statement.origin) {
        const auto [entry, is_new] = loops.try_emplace(loop.iname, loop.iname);
        Name& name = entry->second;
        if (is_new)
          name = baseline_loops.claim(name.str() + (baseline_loops.is_taken(name) ? "'" : ""));
        loop.iname = name;
      }
      statements.put(std::move(statement));
    }
    kernel.statements = std::move(statements);
    if (!new_ids.empty()) redirect_dependencies(kernel, new_ids);
  }
  return waived;
}

/// One kernel's patterns must not speak for another's statements.
void waive_races_of_only(Kernel& fused, const NameSet& waived) {
  for (const Statement& statement : fused.statements) {
    if (waived.contains(statement.name)) continue;
    std::erase_if(fused.silenced_warnings, [&](const std::string& pattern) {
      return glob_matches(pattern, race_warning_id(statement.name));
    });
  }
  for (const Name id : waived) {
    if (!races_are_silenced(fused, fused.statements.at(id)))
      fused.silenced_warnings.push_back(race_warning_id(id));
  }
}

/// The statements of one kernel that write, and that read, each argument.
struct ArgumentUses {
  NameMap<std::vector<Name>> writers;
  NameMap<std::vector<Name>> readers;
  NameSet received;  ///< What it waits for another kernel to write.

  explicit ArgumentUses(const Kernel& kernel) {
    const Kernel expanded = expand_rules(kernel);
    for (const Statement& statement : expanded.statements) {
      for (const Name name : written_names(statement)) {
        if (kernel.arguments.contains(name)) writers[name].push_back(statement.name);
      }
      for (const Name name : read_names(statement)) {
        if (kernel.arguments.contains(name)) readers[name].push_back(statement.name);
      }
    }
  }
};

void follow_only_writers(Kernel& fused, std::vector<ArgumentUses>& uses) {
  NameMap<size_t> writer_counts;
  for (const ArgumentUses& each : uses) {
    for (const auto& [name, ids] : each.writers) writer_counts[name] += ids.size();
  }
  NameMap<Name> only_writers;  // In the kernels so far.
  for (ArgumentUses& each : uses) {
    for (const auto& [name, ids] : each.readers) {
      const auto writer = only_writers.find(name);
      if (writer == only_writers.end()) continue;
      add_dependencies(fused, NameSet(ids), {writer->second});
      each.received.insert(name);
    }
    for (const auto& [name, ids] : each.writers) {
      if (!ids.empty() && writer_counts[name] == 1) only_writers[name] = ids[0];
    }
  }
}

void follow_data_flow(Kernel& fused, std::vector<ArgumentUses>& uses, const DataFlow& flow) {
  if (flow.from >= uses.size() || flow.to >= uses.size() || flow.from == flow.to) {
    refuse(fmt::format("the data flow of '{}' must be between two of the kernels 0 to {}",
                       flow.variable, uses.size() - 1));
  }
  const NameSet producers(uses[flow.from].writers[flow.variable]);
  const NameSet consumers =
      NameSet(uses[flow.to].readers[flow.variable]) | NameSet(uses[flow.to].writers[flow.variable]);
  if (producers.empty() || consumers.empty()) {
    refuse(fmt::format("no data flows through '{}': kernel {} does not {} such an argument",
                       flow.variable, producers.empty() ? flow.from : flow.to,
                       producers.empty() ? "write" : "use"));
  }
  add_dependencies(fused, consumers, producers);
  uses[flow.to].received.insert(flow.variable);
}

/// The caller need not supply an array that is only read once another kernel has produced it.
void mark_intermediates(Kernel& fused, const std::vector<ArgumentUses>& uses) {
  std::unordered_set<Name, NameHash> needed;
  for (const ArgumentUses& each : uses) {
    for (const auto& [name, ids] : each.readers) {
      if (!ids.empty() && !each.received.contains(name)) needed.insert(name);
    }
  }
  for (const ArgumentUses& each : uses) {
    for (const Name name : each.received) {
      fused.arguments.edit(name, [&](Variable& array) {
        if (!needed.contains(name) && !array.is_input && array.is_output != false)
          array.is_input = false;
      });
    }
  }
}

}  // namespace

Kernel fuse_kernels(const std::vector<Kernel>& kernels, const FuseOptions& options) {
  if (kernels.empty()) refuse("fuse_kernels needs at least one kernel");
  if (!options.suffixes.empty() && options.suffixes.size() != kernels.size()) {
    refuse(fmt::format("{} kernels need as many suffixes", kernels.size()));
  }
  std::vector<Kernel> parts = kernels;
  separate_private_names(parts, options.suffixes);
  const NameSet shared = inames_of_several(parts);
  for (Kernel& part : parts) part = record_reduction_loops(std::move(part), shared);
  const NameSet waived = separate_statements(parts);

  Kernel fused = parts[0];
  std::string name = fused.name.str();
  for (size_t i = 1; i < parts.size(); ++i) {
    name += "_and_" + parts[i].name.str();
    merge_declarations(fused, parts[i]);
    for (const Variable& each : parts[i].temporaries) fused.temporaries.put(each);
    for (const Rule& each : parts[i].rules) fused.rules.put(each);
    for (const Statement& each : parts[i].statements) fused.statements.put(each);
  }
  fused.name = name;
  waive_races_of_only(fused, waived);
  std::vector<ArgumentUses> uses;
  for (const Kernel& part : parts) {
    require_same_points(part, fused);
    uses.emplace_back(part);
  }
  for (const DataFlow& flow : options.data_flow) follow_data_flow(fused, uses, flow);
  follow_only_writers(fused, uses);
  mark_intermediates(fused, uses);
  return fused;
}

Program fuse_kernels(const std::vector<Program>& programs, const FuseOptions& options) {
  std::vector<Kernel> entrypoints;
  entrypoints.reserve(programs.size());
  for (const Program& program : programs) {
    entrypoints.push_back(program.kernels.size() == 1 ? program.kernels[0] : program.entrypoint());
  }
  Program fused = fuse_kernels(entrypoints, options);
  for (size_t i = 0; i < programs.size(); ++i) {
    for (const Kernel& callee : programs[i].kernels) {
      if (callee.name == entrypoints[i].name) continue;
      const Kernel* known = fused.kernels.find(callee.name);
      if (known != nullptr && *known != callee) {
        refuse(
            fmt::format("cannot fuse kernels that call different kernels named '{}'", callee.name),
            {.fix = "use rename_callable"});
      }
      fused.kernels.put(callee);
    }
  }
  return fused;
}

}  // namespace polyloom
