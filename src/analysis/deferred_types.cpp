#include "analysis/deferred_types.hpp"

#include "analysis/types.hpp"
#include "analysis/weak_arguments.hpp"

namespace polyloom {
namespace {

constexpr std::string_view type_of_prefix = "polyloom.type_of:";
constexpr std::string_view accumulates_prefix = "polyloom.accumulates:";

Tag tag_naming(std::string_view prefix, Name name) { return {std::string(prefix) + name.str()}; }

/// Empty if no tag has that prefix.
Name named_by_tag(const Variable& variable, std::string_view prefix) {
  for (const Tag& tag : variable.tags) {
    if (tag.text.starts_with(prefix)) return tag.text.substr(prefix.size());
  }
  return {};
}

}  // namespace

void share_type(Variable& copy, const Variable& original) {
  copy.type = original.type;
  if (!copy.type.is_known()) copy.tags.push_back(tag_naming(type_of_prefix, original.name));
}

bool awaits_shared_type(const Variable& variable) {
  return !variable.type.is_known() && !named_by_tag(variable, type_of_prefix).empty();
}

void follow_renaming(Variable& variable, const NameMap<Name>& names) {
  const auto found = names.find(named_by_tag(variable, type_of_prefix));
  if (found == names.end()) return;
  std::ranges::replace(variable.tags, tag_naming(type_of_prefix, found->first),
                       tag_naming(type_of_prefix, found->second));
}

NameMap<Name> type_owners(const Kernel& kernel) {
  NameMap<Name> owners;
  for (const Variable& temporary : kernel.temporaries) {
    NameSet seen;
    const Variable* owner = &temporary;
    while (awaits_shared_type(*owner) && seen.insert(owner->name)) {
      const Variable* next = kernel.find_variable(named_by_tag(*owner, type_of_prefix));
      if (next != nullptr) owner = next;
    }
    if (owner != &temporary) owners[temporary.name] = owner->name;
  }
  return owners;
}

void mark_accumulator(Variable& variable, Name reduction) {
  if (!variable.type.is_known() && (reduction == Name("sum") || reduction == Name("product")))
    variable.tags.push_back(tag_naming(accumulates_prefix, reduction));
}

DType type_to_hold(const Variable& variable, const DType& type) {
  const Name reduction = named_by_tag(variable, accumulates_prefix);
  if (reduction.empty()) return type;
  const Kernel empty;
  TypeScope scope(empty);
  scope.declare(variable.name, type);
  return scope.type_of(Expr({.kind = ExprKind::Reduction,
                             .name = reduction,
                             .operands = {Expr::variable(variable.name)}}));
}

DType working_type(Name reduction, const DType& type) {
  // In 16 bits, a sum of ones would stop growing at 2048.
  return reduction == Name("sum") && type == float16 ? float32 : type;
}

void settle_deferred_types(Kernel& kernel, const Table<Variable>& before) {
  // Only now, so that what reads an accumulator has been given the type of the result.
  for (const Variable& old : before) {
    const Name reduction = old.type.is_known() ? Name() : named_by_tag(old, accumulates_prefix);
    if (reduction.empty()) continue;
    kernel.temporaries.edit(
        old.name, [&](Variable& each) { each.type = working_type(reduction, each.type); });
  }
  for (const auto& [name, owner_name] : type_owners(kernel)) {
    const Variable owner = *kernel.find_variable(owner_name);
    kernel.temporaries.edit(name, [&](Variable& copy) {
      copy.type = owner.type;
      for (const Tag& tag : {small_size_tag, large_size_tag}) {
        if (has_tag(owner, tag)) copy.tags.push_back(tag);
      }
    });
  }
}

}  // namespace polyloom
