#include "callees/translation.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/functions.hpp"
#include "analysis/substitution.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom::callees {
namespace {

/// The element of `array` at a flat offset. One in C order stays, as that is how a part counts.
Expr unflattened(const Kernel& callee, const Variable& array, const Expr& flat) {
  std::vector<Expr> extents;
  for (const Axis& axis : array.axes) extents.push_back(axis.extent);
  const std::vector<Expr> strides = strides_of(array);
  const auto simplified = [](const Expr& stride) { return simplify_index(stride); };
  if (std::ranges::equal(strides, strides_of({.name = {}, .axes = dense_axes(extents)}), {},
                         simplified, simplified))
    return flat;
  std::vector<size_t> slowest_first(strides.size());
  std::iota(slowest_first.begin(), slowest_first.end(), 0);
  std::ranges::stable_sort(slowest_first, std::greater(),
                           [&](size_t i) { return array.axes[i].layout.level; });
  std::vector<Expr> indices(strides.size());
  Expr offset = flat[0];
  for (const size_t i : slowest_first) {
    if (array.axes[i].layout.kind != AxisLayout::Kind::Nested || !strides[i]) {
      refuse(fmt::format("'{}' cannot take a flat offset into '{}', which is not dense",
                         callee.name, array.name),
             {.span = flat->span, .fix = "give that access one index for each axis"});
    }
    indices[i] = Expr::make(ExprKind::FloorDivide, {offset, strides[i]});
    offset = Expr::make(ExprKind::Remainder, {offset, strides[i]});
  }
  return Expr({.kind = ExprKind::Subscript,
               .name = array.name,
               .operands = std::move(indices),
               .span = flat->span});
}

}  // namespace

Expr Translation::subscript(const Expr& original) const {
  if (is_exact_index(callee, original)) {
    Expr plain = translate(original, &Value::index);
    if (is_exact_index(caller, plain)) return plain;
  }
  return translate(original, &Value::beside_data);
}

Expr Translation::translate(const Expr& original, Expr Value::*form) const {
  if (!original) return original;
  if (original.is(ExprKind::Linear) && parts.contains(original->name)) {
    const Expr element = unflattened(callee, callee.arguments.at(original->name), original);
    if (!element.same_node(original)) return translate(element, form);
  }
  const bool has_subscripts = original.is_access() && form != &Value::size;
  Expr result = map_operands(original, [&](const Expr& operand) {
    return has_subscripts ? subscript(operand) : translate(operand, form);
  });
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
    return found->second.at(caller, result->operands, extents(callee.arguments.at(name)));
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
  const Expr element = part.at(caller, indices, {});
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
