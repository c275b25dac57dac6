#include "callees/call.hpp"

#include <algorithm>

#include "analysis/rules.hpp"
#include "analysis/substitution.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "polyloom/directions.hpp"
#include "polyloom/transform/rename_inames.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom::callees {
namespace {

[[noreturn]] void refuse_reshape(const Expr& element) {
  refuse(fmt::format("cannot match the axes of this part of '{}' with the callee's",
                     accessed(element)->name),
         {.span = element->span, .fix = "sweep as many inames as the callee's array has axes"});
}

template <class Taken>
Name next_unused(const std::string& base, NameMap<size_t>& given, Taken&& is_taken) {
  Name name = base;
  while (given.contains(name) || is_taken(name)) {
    name = fmt::format("{}_{}", base, given[base]++);
  }
  given.try_emplace(name);
  return name;
}

void check_counts(const Statement& call, const std::vector<Name>& inputs,
                  const std::vector<Name>& outputs) {
  const Expr& value = call.value;
  if (inputs.size() == value->operands.size() && outputs.size() == call.targets.size()) return;
  refuse(fmt::format("'{}' takes {} inputs and gives {} outputs, not {} and {}", value->name,
                     inputs.size(), outputs.size(), value->operands.size(), call.targets.size()),
         {.span = value->span,
          .fix = fmt::format("call it as {}{}{}({})", join(outputs, ", "),
                             outputs.empty() ? "" : " = ", value->name, join(inputs, ", "))});
}

/// A body may read an output, or leave one alone, where its call did not.
Kernel with_directions_of(const Kernel& before, Kernel after) {
  const std::vector<Direction> wanted = argument_directions(before);
  const std::vector<Direction> found = argument_directions(after);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].is_input == found[i].is_input && wanted[i].is_output == found[i].is_output)
      continue;
    after.arguments.edit(before.arguments[i].name, [&](Variable& argument) {
      argument.is_input = wanted[i].is_input;
      argument.is_output = wanted[i].is_output;
    });
  }
  return after;
}

}  // namespace

bool are_same_elements(const Kernel& caller, const Part& a, const Part& b) {
  std::vector<Expr> indices;
  for (const Part::Sweep& sweep : a.sweeps) indices.push_back(Expr::variable(sweep.iname));
  return a.sweeps.size() == b.sweeps.size() &&
         simplify_index(a.at(caller, indices, {})) == simplify_index(b.at(caller, indices, {}));
}

Expr Part::at(const Kernel& caller, std::vector<Expr> indices,
              const std::vector<Expr>& extents) const {
  if (indices.size() != sweeps.size()) {
    if (!std::ranges::all_of(indices,
                             [&](const Expr& each) { return is_exact_index(caller, each); })) {
      for (Expr& index : indices) index = widened(caller, index, caller.index_type);
    }
    Expr flat = indices.empty() ? Expr::integer(0) : indices[0];
    for (size_t i = 1; i < indices.size(); ++i) {
      if (i >= extents.size() || !extents[i]) refuse_reshape(element);
      flat = flat * extents[i] + indices[i];
    }
    indices.assign(sweeps.size(), Expr());
    for (size_t i = sweeps.size(); i-- > 1;) {
      if (sweeps[i].counts.size() != 1) refuse_reshape(element);
      const Expr count = to_expr(sweeps[i].counts[0]);
      indices[i] = Expr::make(ExprKind::Remainder, {flat, count});
      flat = Expr::make(ExprKind::FloorDivide, {flat, count});
    }
    if (!indices.empty()) indices[0] = flat;
  }
  NameMap<Expr> values;
  for (size_t i = 0; i < sweeps.size(); ++i) {
    const auto& [iname, first, counts] = sweeps[i];
    values[iname] = first == 0 ? indices[i] : widened_index(caller, indices[i]) + to_expr(first);
  }
  if (element.is(ExprKind::Subscript) && element->operands.empty())
    return Expr::variable(element->name);
  return substitute_inames(caller, element, values);
}

Part Caller::part_of(const Expr& given, const Statement& call, const Variable& parameter) const {
  if (!given.is(ExprKind::SubArray)) {
    if (parameter.shape == Variable::Shape::Known && parameter.axes.empty()) return {given};
    refuse(fmt::format("'{}' wants a part of an array for '{}'", call.value->name, parameter.name),
           {.span = given->span, .fix = "pass a slice such as a[:], or a sweep such as [i]: a[i]"});
  }
  Part part{given[0]};
  const NameSet swept(given->inames);
  if (swept.intersects(call.within)) {
    refuse(fmt::format("this sweeps {} inside a loop over it",
                       quoted_list((swept & call.within).list())),
           {.span = given->span, .fix = "sweep another iname"});
  }
  const Conjunction& points = spaces.context(call.within | swept);
  for (const Name iname : given->inames) {
    const poly::Bounds bounds =
        poly::range_of(points, Affine(iname), swept, spaces.context(call.within));
    if (bounds.lower.size() != 1 || poly::bounds_of(points, iname).stride != 1) {
      refuse(
          fmt::format("the swept iname '{}' must rise in steps of 1 from one lower bound", iname),
          {.span = given->span,
           .fix = "let it count from 0, and put the start and step in the subscript"});
    }
    Part::Sweep& sweep = part.sweeps.emplace_back(Part::Sweep{iname, bounds.lower[0], {}});
    for (const Affine& last : bounds.upper) sweep.counts.push_back(last - sweep.first + 1);
  }
  return part;
}

std::vector<Passed> Caller::bind(const Statement& call, const Kernel& callee) const {
  const std::vector<Direction> directions = argument_directions(callee);
  std::vector<Passed> list;
  std::vector<Name> inputs;
  std::vector<Name> outputs;
  for (const Variable& parameter : callee.arguments) {
    const Direction& direction = directions[list.size()];
    Passed& passed = list.emplace_back(Passed{&parameter});
    if (direction.is_input || !direction.is_output) passed.operand = inputs.size();
    if (direction.is_output) passed.target = outputs.size();
    if (passed.operand) inputs.push_back(parameter.name);
    if (passed.target) outputs.push_back(parameter.name);
    if (direction.is_written && !direction.is_output) {
      refuse(fmt::format("'{}' writes '{}', which it declares to be no output", callee.name,
                         parameter.name));
    }
  }
  check_counts(call, inputs, outputs);

  for (Passed& passed : list) {
    const Variable& parameter = *passed.parameter;
    const Expr& given = passed.target ? call.targets[*passed.target] : call.value[*passed.operand];
    const bool is_scalar = parameter.shape == Variable::Shape::Known && parameter.axes.empty();
    if (is_scalar && !passed.target && !given.is(ExprKind::SubArray)) {
      passed.value = given;
      continue;
    }
    passed.part = part_of(given, call, parameter);
    if (parameter.role == Variable::Role::Value) {
      if (!given->inames.empty()) {
        refuse(fmt::format("'{}' wants one value for '{}'", callee.name, parameter.name),
               {.span = given->span});
      }
      passed.value = passed.part.at(before, {}, {});
    }
    if (passed.target && passed.operand &&
        !are_same_elements(before, passed.part,
                           part_of(call.value[*passed.operand], call, parameter))) {
      refuse(
          fmt::format("'{}' updates '{}' in place, so both sides must name the same elements",
                      callee.name, parameter.name),
          {.span = call.value[*passed.operand]->span, .fix = "copy the input to the target first"});
    }
  }
  return list;
}

Name Caller::fresh_name(const std::string& base) {
  return next_unused(base, names_, [&](Name name) { return after.uses_name(name); });
}

Name Caller::fresh_id(const std::string& base) {
  return next_unused(base, ids_, [&](Name id) { return before.statements.contains(id); });
}

Statement Caller::beside(const Statement& call, const std::string& id) {
  Statement statement = call;
  statement.name = fresh_id(id);
  statement.targets.clear();
  statement.value = {};
  return statement;
}

Expr Caller::store_ahead(Statement& call, const std::string& base, const Expr& value,
                         const DType& type) {
  Expr holder = Expr::variable(fresh_name(base));
  after.temporaries.put({.name = holder->name, .role = Variable::Role::Temporary, .type = type});
  Statement store = beside(call, holder->name.str());
  store.targets = {holder};
  store.value = value;
  call.depends_on.insert(store.name);
  after.statements.put(std::move(store));
  return holder;
}

/// Each of the statements that replace a call tests its conditions, which the call may change.
Statement Caller::with_settled_conditions(Statement call) {
  const NameSet written = written_names(call);
  const auto may_change = [&](const Expr& test) { return free_names(test).intersects(written); };
  if (std::none_of(call.predicates.begin(), call.predicates.end(), may_change)) return call;
  std::vector<Expr> tests = std::exchange(call.predicates, {});
  tests.push_back(Expr::truth(true));
  const Expr all = Expr::make(ExprKind::And, std::move(tests));
  call.predicates = {store_ahead(call, call.value->name.str() + "_runs", all, boolean)};
  return call;
}

Kernel Caller::replace_calls(const std::function<bool(Name)>& chosen,
                             const std::function<void(const Statement&)>& replace) {
  const auto is_call = [&](const Expr& node) {
    return node.is(ExprKind::Call) && !before.rules.contains(node->name) && chosen(node->name);
  };
  std::vector<Name> swept;
  NameMap<NameSet> stand_ins;
  const Kernel expanded = expand_rules(before);
  for (const Statement& statement : expanded.statements) {
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (node.is(ExprKind::SubArray))
          swept.insert(swept.end(), node->inames.begin(), node->inames.end());
        if (!is_call(node) || node.same_node(statement.value)) return;
        refuse(fmt::format("the kernel '{}' can only be called as a whole right side", node->name),
               {.span = node->span, .fix = "store its result in a temporary first"});
      });
    });
    const size_t first = after.statements.size();
    if (!is_call(statement.value)) {
      after.statements.put(before.statements.at(statement.name));
      continue;
    }
    replace(with_settled_conditions(statement));
    std::vector<Name> ids;
    for (size_t i = first; i < after.statements.size(); ++i)
      ids.push_back(after.statements[i].name);
    stand_ins[statement.name] = NameSet(std::move(ids));
  }
  if (stand_ins.empty()) return before;

  for (const Statement& statement : Table<Statement>(after.statements)) {
    std::vector<NoSync> entries;
    for (const auto& [id, scope] : statement.no_sync_with) {
      for (const Name each : stand_ins.contains(id) ? stand_ins[id] : NameSet{id})
        entries.push_back({each, scope});
    }
    if (entries == statement.no_sync_with) continue;
    after.statements.edit(statement.name, [&](Statement& copy) { copy.no_sync_with = entries; });
  }
  return remove_unused_inames(with_directions_of(before, std::move(after)),
                              NameSet(std::move(swept)));
}

const Kernel& require_kernel(const Program& program, Name name) {
  if (name.empty()) refuse("the name of a kernel is missing");
  return program.entrypoint(name);
}

}  // namespace polyloom::callees
