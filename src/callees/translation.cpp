#include "callees/translation.hpp"

#include <algorithm>

#include "analysis/functions.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom::callees {

Expr Translation::translate(const Expr& original, Expr Value::*form) const {
  if (!original) return original;
  const auto inner_form = original.is_access() && form == &Value::typed ? &Value::index : form;
  Expr result =
      map_operands(original, [&](const Expr& operand) { return translate(operand, inner_form); });
  if (!result->inames.empty()) {
    ExprNode node = *result;
    for (Name& iname : node.inames) iname = names.at(iname);
    return Expr(std::move(node));
  }
  if (!result.is_access()) return result;
  const Name name = result->name;
  if (const auto found = names.find(name); found != names.end())
    return result.with_name(found->second);
  if (const auto found = values.find(name); found != values.end()) {
    if (!result->operands.empty())
      refuse(fmt::format("'{}' is a scalar", name), {.span = result->span});
    return found->second.*form;
  }
  if (const auto found = parts.find(name); found != parts.end()) {
    return found->second.at(result->operands, extents(callee.arguments.at(name)));
  }
  if (!caller.uses_name(name)) return result;
  if (Expr literal = find_builtin_symbol(name)) return literal;
  refuse(fmt::format("'{}' uses '{}' without declaring it", callee.name, name),
         {.span = result->span, .fix = "add it to the callee's arguments, and pass it"});
}

Affine Translation::affine(const Affine& original) const {
  NameMap<Affine> replacements;
  for (const Name name : original.variables()) {
    const std::optional<Affine> value = to_affine(translate(Expr::variable(name), &Value::index));
    if (!value)
      refuse(
          fmt::format("'{}' bounds a loop of '{}', so it must be an integer", name, callee.name));
    replacements[name] = *value;
  }
  return original.substitute(replacements);
}

Conjunction Translation::constraints(Conjunction original) const {
  for (Constraint& constraint : original) constraint.value = affine(constraint.value);
  return original;
}

NameSet Translation::inames(const NameSet& original) const {
  std::vector<Name> renamed;
  for (const Name iname : original) renamed.push_back(names.at(iname));
  return NameSet(std::move(renamed));
}

std::vector<Expr> Translation::extents(const Variable& array) const {
  std::vector<Expr> list;
  for (const Axis& axis : array.axes) list.push_back(size(axis.extent));
  return list;
}

Name Translation::name_for_code(Name original, const Statement& user) const {
  const Variable* array = parts.contains(original) ? &callee.arguments.at(original) : nullptr;
  if (array == nullptr) return expr(Expr::variable(original))->name;
  // C code indexes the storage itself, which is the same only for a whole array of the same layout.
  const Part& part = parts.at(original);
  std::vector<Expr> indices;
  for (const Part::Sweep& sweep : part.sweeps) indices.push_back(Expr::variable(sweep.iname));
  const Expr element = part.at(indices, {});
  const Variable* whole = element.is_access() ? caller.find_variable(element->name) : nullptr;
  std::vector<Expr> strides =
      array->axes.empty() ? std::vector(indices.size(), Expr::integer(1)) : strides_of(*array);
  for (Expr& stride : strides) stride = size(stride);
  if (whole != nullptr && element->operands == indices && strides_of(*whole) == strides)
    return whole->name;
  throw Error(
      ErrorKind::Unsupported,
      fmt::format("the C code of statement '{}' uses '{}', which is given only a part of an array",
                  user.name, original),
      {.span = part.element->span,
       .fix = "pass a whole array, or use pack_and_unpack_args_for_call"});
}

void Translation::adapt_code(const Statement& original, Statement& translated) const {
  NameSet used = original.code_reads | written_names(original) | original.within;
  for (const auto& [name, value] : original.code_bindings) used.erase(name);
  std::string before;
  std::string after;
  translated.code_reads = {};
  for (const Name name : used) {
    const Name outside = name_for_code(name, original);
    if (original.code_reads.contains(name)) translated.code_reads.insert(outside);
    if (outside == name) continue;
    if (used.contains(outside)) {
      throw Error(
          ErrorKind::Unsupported,
          fmt::format("the C code of statement '{}' has a '{}' of its own", original.name, outside),
          {.fix = "give the caller's variable another name"});
    }
    before += fmt::format("#define {} {}\n", name, outside);
    after += fmt::format("\n#undef {}", name);
  }
  translated.code = before + original.code + after;
}

}  // namespace polyloom::callees
