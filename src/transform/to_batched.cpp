#include "polyloom/transform/to_batched.hpp"

#include <algorithm>
#include <tuple>

#include "analysis/elements.hpp"
#include "analysis/functions.hpp"
#include "ir/affine_expr.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/address_spaces.hpp"
#include "transform/rewrite.hpp"

namespace polyloom {
namespace {

/// The new axis is the slowest.
Variable with_batch_axis(Variable variable, const Expr& count) {
  using Kind = AxisLayout::Kind;
  if (variable.shape != Variable::Shape::Known || variable.role == Variable::Role::Image ||
      !variable.initializer.empty()) {
    refuse(fmt::format("cannot batch '{}': it is not a plain array of known shape", variable.name),
           {.span = variable.span});
  }
  AxisLayout layout;
  for (const Axis& axis : variable.axes) {
    if (axis.layout.kind == Kind::Nested)
      layout.level = std::max(layout.level, axis.layout.level + 1);
    if (axis.layout.kind == Kind::Stride || axis.layout.kind == Kind::AutoStride) {
      const Expr size = storage_size(variable);
      layout = {.kind = size ? Kind::Stride : Kind::AutoStride, .stride = size};
      break;
    }
  }
  variable.axes.insert(variable.axes.begin(), {.extent = count, .layout = layout});
  if (variable.role == Variable::Role::Value) {
    variable.role = Variable::Role::Array;
    variable.space = AddressSpace::Global;
  }
  return variable;
}

void require_no_size_varies(const Kernel& kernel, const NameSet& varying) {
  NameSet sizes = poly::variables_of(kernel.assumptions) & varying;
  for (const Domain& domain : kernel.domains) {
    sizes |= poly::variables_of(domain.constraints) & varying;
  }
  std::ignore = rewrite_layouts(kernel, [&](const Expr& expr) {
    sizes |= free_names(expr) & varying;
    return expr;
  });
  if (!sizes.empty()) {
    refuse(fmt::format("cannot batch {}: shapes, bounds or assumptions depend on that",
                       quoted_list(sizes.list())));
  }
}

bool writes_shared_array(const Kernel& kernel, const NameSet& batched) {
  return std::ranges::any_of(kernel.statements, [&](const Statement& statement) {
    return std::ranges::any_of(statement.targets, [&](const Expr& target) {
      return !accessed(target)->operands.empty() && !batched.contains(accessed(target)->name);
    });
  });
}

void add_batch_loop(Kernel& kernel, const Iname& loop, const Expr& count) {
  const auto bound =
      count.is(ExprKind::Variable) || count.is(ExprKind::Integer) ? to_affine(count) : std::nullopt;
  if (!bound || bound->constant() < 0) refuse("the number of batches must be a count or a name");
  if (count.is(ExprKind::Variable)) {
    const Variable* given = kernel.arguments.find(count->name);
    if (given == nullptr || given->role != Variable::Role::Value) {
      require_free_name(kernel, count->name);
      kernel.arguments.put({count->name, Variable::Role::Value, kernel.index_type});
    }
  }
  const Table<Iname> inner = kernel.inames;
  kernel.inames = {};
  const Affine batch(loop.name);
  kernel.add_domain({{}, {loop.name}, {at_least(batch, 0), less_than(batch, *bound)}});
  kernel.inames.edit(loop.name, [&](Iname& each) { each.tag = loop.tag; });
  for (const Iname& each : inner) kernel.inames.put(each);
}

Expr batched_access(const Expr& access, const Variable& variable, const Expr& batch) {
  ExprNode node = *access;
  const Expr size = access.is(ExprKind::Linear) ? storage_size(variable) : Expr();
  if (size) {
    node.operands[0] = batch * size + access[0];
  } else if (!access.is(ExprKind::Linear) && node.operands.size() == variable.axes.size()) {
    node.kind = ExprKind::Subscript;
    node.operands.insert(node.operands.begin(), batch);
  } else {
    refuse(fmt::format("cannot batch '{}': this access does not index each axis", variable.name),
           {.span = access->span});
  }
  return Expr(std::move(node));
}

}  // namespace

Kernel to_batched(const Kernel& kernel, const Expr& count, const NameSet& varying,
                  const BatchOptions& options) {
  NameSet batched = varying;
  const Kernel placed = infer_address_spaces(kernel);
  for (const Variable& each : placed.temporaries) {
    if (!options.sequential && each.space == AddressSpace::Global && each.initializer.empty()) {
      batched.insert(each.name);
    }
  }
  Kernel result = kernel;
  const Name iname = kernel.fresh_name(options.iname_prefix);
  require_free_name(kernel, iname);
  add_batch_loop(
      result, {iname, {}, {options.sequential ? LoopTag::Kind::Sequential : LoopTag::Kind::None}},
      count);
  require_no_size_varies(result, batched);
  const bool shares_targets = writes_shared_array(kernel, batched);
  for (const Name name : batched) {
    Variable variable = with_batch_axis(require_variable(kernel, name), count);
    // Entries differ only within a batch, which is enough if no other batch has the same targets.
    if (shares_targets) std::erase(variable.tags, Tag{distinct_tag});
    result.put_variable(std::move(variable));
  }

  const Expr batch = Expr::variable(iname);
  const auto index_by_batch = [&](const Expr& node) {
    if (!node.is_access() || !batched.contains(node->name)) return node;
    return batched_access(node, *kernel.find_variable(node->name), batch);
  };
  return rewrite_selected(
      result, Selection(result),
      [&](const Expr& expr) {
        return rewrite(expand_indexof(expr, kernel, batched), index_by_batch);
      },
      [&](Statement& statement) {
        if (statement.kind == Statement::Kind::Code &&
            (statement.code_reads | written_names(statement)).intersects(batched)) {
          refuse(fmt::format("cannot batch what the code of statement '{}' uses", statement.name));
        }
        // A statement inside loops but with no origin vouches for itself, and goes on doing so.
        if (!statement.origin.empty() || statement.within.empty()) {
          statement.origin.insert(statement.origin.begin(), {iname, Affine(iname)});
        }
        statement.within.insert(iname);
      });
}

}  // namespace polyloom
