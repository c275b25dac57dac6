#include "polyloom/transform/variables.hpp"

#include <algorithm>

#include "analysis/iteration.hpp"
#include "analysis/rules.hpp"
#include "analysis/types.hpp"
#include "ir/affine_expr.hpp"
#include "ir/diagnostics.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/large_sizes.hpp"
#include "transform/occurrences.hpp"
#include "transform/rename_variables.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

const Variable& require_in(const Table<Variable>& table, Name name, std::string_view kind) {
  if (const Variable* found = table.find(name)) return *found;
  std::vector<Name> known;
  for (const Variable& each : table) known.push_back(each.name);
  refuse(fmt::format("the kernel has no {} '{}'", kind, name), {.fix = suggest(name, known)});
}

NameSet names_in_layout(const Variable& variable) {
  NameSet names = free_names(variable.offset);
  for (const Axis& axis : variable.axes) {
    names |= free_names(axis.extent) | free_names(axis.base) | free_names(axis.layout.stride);
  }
  return names;
}

Name fresh_storage_name(const Kernel& kernel, const std::string& base) {
  Name name = base;
  const auto has_it = [&](const Variable& each) { return each.base_storage == name; };
  for (int suffix = 0; kernel.uses_name(name) ||
                       std::any_of(kernel.temporaries.begin(), kernel.temporaries.end(), has_it);
       ++suffix) {
    name = fmt::format("{}_{}", base, suffix);
  }
  return name;
}

/// Puts the users of each temporary in a group that conflicts with the others.
void separate_users(Kernel& kernel, const NameSet& temporaries, Name storage) {
  NameMap<Name> used;
  const auto note = [&](const Statement& statement, Name temporary) {
    const Name first = used.try_emplace(statement.name, temporary).first->second;
    if (first == temporary) return;
    refuse(fmt::format("'{}' and '{}' cannot share storage: statement '{}' uses both", first,
                       temporary, statement.name),
           {.span = statement.span});
  };
  for_each_occurrence(kernel, temporaries, [&](const Expr& node, const Occurrence& place) {
    note(*place.statement, node->name);
  });
  const Kernel expanded = expand_rules(kernel);
  const IterationSpaces spaces(expanded);
  for (const Statement& statement : expanded.statements) {
    const NameSet bounds =
        spaces.bounding_temporaries(statement.within | reduction_inames(statement));
    for (const Name temporary : (statement.code_reads | bounds) & temporaries)
      note(statement, temporary);
  }
  for (const auto& [id, own] : used) {
    Statement user = kernel.statements.at(id);
    for (const Name temporary : temporaries) {
      (temporary == own ? user.groups : user.conflicts_with_groups)
          .insert(fmt::format("{}_{}", storage, temporary));
    }
    kernel.statements.put(std::move(user));
  }
}

}  // namespace

Kernel rename_argument(const Kernel& kernel, Name old_name, Name new_name, bool existing_ok) {
  const Variable& argument = require_in(kernel.arguments, old_name, "argument");
  const Variable* existing = existing_ok ? kernel.arguments.find(new_name) : nullptr;
  if (existing == nullptr) {
    require_free_name(kernel, new_name);
    return rename_variables(kernel, {{old_name, new_name}});
  }
  if (existing->role != argument.role || existing->axes.size() != argument.axes.size() ||
      (existing->type != argument.type && existing->type.is_known() && argument.type.is_known())) {
    refuse(fmt::format("'{}' cannot stand for '{}': they are declared differently", new_name,
                       old_name));
  }
  Variable both = *existing;
  both.name = old_name;
  if (!both.type.is_known()) both.type = argument.type;
  if (both.is_input != argument.is_input) both.is_input = std::nullopt;
  if (both.is_output != argument.is_output) both.is_output = std::nullopt;
  Kernel merged = kernel;
  merged.arguments.put(both);
  both.name = new_name;
  merged.arguments.put(both);
  return rename_variables(merged, {{old_name, new_name}});
}

Kernel set_argument_order(const Kernel& kernel, const std::vector<Name>& order) {
  Kernel result = kernel;
  result.arguments = {};
  for (const Name name : order) {
    if (result.arguments.contains(name)) refuse(fmt::format("the order lists '{}' twice", name));
    result.arguments.put(require_in(kernel.arguments, name, "argument"));
  }
  for (const Variable& argument : kernel.arguments) {
    if (result.arguments.contains(argument.name)) continue;
    refuse(fmt::format("the order leaves out the argument '{}'", argument.name));
  }
  return result;
}

Kernel remove_unused_arguments(const Kernel& kernel) {
  std::vector<Name> named;
  const auto note = [&](const NameSet& names) {
    named.insert(named.end(), names.begin(), names.end());
  };
  const Kernel expanded = expand_rules(kernel);
  for (const Statement& statement : expanded.statements) {
    note(read_names(statement) | written_names(statement));
  }
  for (const Domain& domain : kernel.domains) note(poly::variables_of(domain.constraints));
  for (const Variable& temporary : kernel.temporaries) note(names_in_layout(temporary));
  const NameSet accessed_names(named);
  for (const Variable& argument : kernel.arguments) {
    if (accessed_names.contains(argument.name)) note(names_in_layout(argument));
  }
  const NameSet used(std::move(named));
  Kernel result = kernel;
  result.arguments.remove_if([&](const Variable& each) { return !used.contains(each.name); });
  result.assumptions =
      poly::shadow(kernel.assumptions, poly::variables_of(kernel.assumptions) - used);
  return result;
}

Kernel set_temporary_address_space(const Kernel& kernel, const std::vector<Name>& temporaries,
                                   AddressSpace space) {
  Kernel result = kernel;
  for (const Name name : temporaries) {
    Variable temporary = require_in(kernel.temporaries, name, "temporary");
    if (space == AddressSpace::Constant && temporary.initializer.empty()) {
      refuse(fmt::format("'{}' has no initializer, so it cannot be in constant memory", name));
    }
    temporary.space = space;
    result.put_variable(std::move(temporary));
  }
  return result;
}

Kernel alias_temporaries(const Kernel& kernel, const std::vector<Name>& temporaries,
                         Name storage_prefix, bool exclusive) {
  Kernel result = kernel;
  const Name storage =
      fresh_storage_name(kernel, storage_prefix.empty() ? "temp_storage" : storage_prefix.str());
  for (const Name name : temporaries) {
    Variable temporary = require_in(kernel.temporaries, name, "temporary");
    if (!temporary.base_storage.empty() || !temporary.initializer.empty()) {
      refuse(fmt::format("'{}' has a base storage or an initializer already", name));
    }
    temporary.base_storage = storage;
    result.put_variable(std::move(temporary));
  }
  if (exclusive) separate_users(result, NameSet(temporaries), storage);
  return result;
}

Kernel pack_base_storage(const Kernel& kernel, AddressSpace space, int64_t max_bytes) {
  struct Filling {
    Name storage;
    Expr bytes = Expr::integer(0);
  };
  NameMap<Filling> fillings;
  const auto is_packed = [&](const Variable& each) {
    return !each.base_storage.empty() && (space == AddressSpace::Auto || each.space == space);
  };
  Kernel result = kernel;
  const Kernel typed = infer_types(kernel);
  for (const Variable& temporary : typed.temporaries) {
    if (is_packed(temporary)) result.put_variable(temporary);
  }
  result = with_wide_sizes(std::move(result), is_packed);
  const Table<Variable> unplaced = result.temporaries;
  for (Variable temporary : unplaced) {
    if (!is_packed(temporary)) continue;
    const Name base = temporary.base_storage;
    const Expr elements = storage_size(temporary);
    if (!elements || !temporary.type.is_known()) {
      refuse(fmt::format("cannot place '{}': its type or shape is not known", temporary.name),
             {.fix = "give the kernel's arguments their types first"});
    }
    const int64_t size = storage_type(temporary).size();
    const Expr bytes = elements * Expr::integer(size);
    Filling& filling = fillings.try_emplace(base, Filling{base}).first->second;
    if (max_bytes > 0 && !filling.bytes.is_integer(0) &&
        evaluate(filling.bytes + bytes).value_or(0) > max_bytes) {
      filling = {fresh_storage_name(result, base.str())};
    }
    const int64_t step = std::max(size, temporary.alignment);
    const Expr steps = Expr::make(ExprKind::FloorDivide,
                                  {filling.bytes + Expr::integer(step - 1), Expr::integer(step)});
    const Expr offset = simplify_index(steps * Expr::integer(step / size));
    temporary.base_storage = filling.storage;
    temporary.offset = offset.is_integer(0) ? Expr() : offset;
    filling.bytes = simplify_index(offset * Expr::integer(size) + bytes);
    result.put_variable(std::move(temporary));
  }
  return result;
}

}  // namespace polyloom
