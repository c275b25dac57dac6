#include "analysis/consistency.hpp"

#include <algorithm>

#include "ir/diagnostics.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "support/strides.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

void check_names_are_distinct(const Kernel& kernel) {
  const auto refuse = [](const Variable& variable, const char* other) {
    throw Error(ErrorKind::General,
                fmt::format("'{}' is both {} and {}", variable.name,
                            variable.is_temporary() ? "a temporary" : "an argument", other),
                {.span = variable.span});
  };
  for (const Variable& argument : kernel.arguments) {
    if (kernel.temporaries.contains(argument.name)) refuse(argument, "a temporary");
  }
  for (const Iname& iname : kernel.inames) {
    if (const Variable* variable = kernel.find_variable(iname.name)) refuse(*variable, "an iname");
  }
}

void check_pointer_axes(const Variable& variable) {
  const auto count = [&](AxisLayout::Kind kind) {
    return std::count_if(variable.axes.begin(), variable.axes.end(),
                         [&](const Axis& axis) { return axis.layout.kind == kind; });
  };
  if (count(AxisLayout::Kind::Pointer) == 0) return;
  const auto refuse = [&](const char* need) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("'{}' has an axis of pointers, so {}", variable.name, need),
                {.span = variable.span});
  };
  if (variable.role != Variable::Role::Array || variable.space == AddressSpace::Constant)
    refuse("it must be a global array argument");
  if (!variable.is_pointer_table() || count(AxisLayout::Kind::Pointer) > 1)
    refuse("that must be its first axis and no other");
  if (variable.auto_offset ||
      count(AxisLayout::Kind::AutoStride) + count(AxisLayout::Kind::Separate) > 0) {
    refuse("its offset and the strides of its other axes must be stated");
  }
}

/// A call checks the strides of arguments.
void check_strides_of_temporary(const Variable& temporary) {
  const auto is_stated = [](const Axis& axis) {
    return axis.layout.kind == AxisLayout::Kind::Stride;
  };
  if (std::ranges::none_of(temporary.axes, is_stated)) return;
  const std::vector<Expr> declared = strides_of(temporary);
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  for (size_t i = 0; i < declared.size(); ++i) {
    const auto extent = evaluate(temporary.axes[i].extent);
    const auto stride = evaluate(declared[i]);
    if (!stride) continue;
    shape.push_back(std::max<int64_t>(extent.value_or(2), 1));
    strides.push_back(std::max<int64_t>(*stride, 0));
  }
  if (are_strides_apart(shape, strides, 1)) return;
  throw Error(ErrorKind::General,
              fmt::format("the strides of '{}' do not give each element a place of its own",
                          temporary.name),
              {.span = temporary.span,
               .fix = "make each stride positive, and at least what the shorter ones cover"});
}

void check_bound_is_declared(const Kernel& kernel, const Affine& value, const Span& span) {
  for (const Affine::Term& term : value.terms()) {
    const Name name = term.variable;
    if (term.floor) {
      check_bound_is_declared(kernel, term.floor->numerator, span);
    } else if (!kernel.inames.contains(name) && kernel.find_variable(name) == nullptr) {
      throw Error(
          ErrorKind::General, fmt::format("a domain uses '{}', which is not declared", name),
          {.span = span, .fix = fmt::format("add ValueArg(\"{}\") to the arguments", name)});
    }
  }
}

/// `bound` has the inames of the reductions around `expr`.
void check_inames_in_scope(const Kernel& kernel, const Statement& statement, const Expr& expr,
                           std::vector<Name>& bound) {
  if (!expr) return;
  const Name name = expr->name;
  if (expr.is(ExprKind::Variable) && kernel.inames.contains(name) &&
      !statement.within.contains(name) && std::ranges::find(bound, name) == bound.end()) {
    throw Error(ErrorKind::General,
                fmt::format("statement '{}' uses '{}' outside that loop", statement.name, name),
                {.span = expr->span, .fix = "add the iname to the statement's within_inames"});
  }
  for (const Name iname : expr->inames) bound.push_back(require_iname(kernel, iname).name);
  for (const Expr& operand : expr->operands)
    check_inames_in_scope(kernel, statement, operand, bound);
  bound.resize(bound.size() - expr->inames.size());
}

}  // namespace

void check_fixed_axes(const Variable& variable) {
  constexpr int64_t most_parts = 65'536;
  int64_t parts = 1;
  for (const Axis& axis : variable.axes) {
    const bool is_vector = axis.layout.kind == AxisLayout::Kind::Vector;
    if (!is_vector && (axis.layout.kind != AxisLayout::Kind::Separate || variable.is_temporary()))
      continue;
    const std::optional<int64_t> length = evaluate(axis.extent);
    if (!length) {
      throw Error(ErrorKind::StaticValue,
                  fmt::format("a {} axis of '{}' has no constant length",
                              is_vector ? "vector" : "separate", variable.name),
                  {.span = variable.span, .fix = "set the length with fix_parameters"});
    }
    if (is_vector) continue;
    parts *= std::clamp<int64_t>(*length, 0, most_parts + 1);
    if (parts <= most_parts) continue;
    throw Error(ErrorKind::Limit,
                fmt::format("'{}' has more than {} separate parts", variable.name, most_parts),
                {.span = variable.span, .fix = "tag only a short axis 'sep'"});
  }
}

void check_consistency(const Kernel& kernel) {
  check_names_are_distinct(kernel);
  for (const Table<Variable>* variables : {&kernel.arguments, &kernel.temporaries}) {
    for (const Variable& variable : *variables) {
      check_pointer_axes(variable);
      if (variable.shape != Variable::Shape::Auto) check_fixed_axes(variable);
      if (variable.is_temporary()) check_strides_of_temporary(variable);
    }
  }
  for (const Domain& domain : kernel.domains) {
    for (const Constraint& constraint : domain.constraints) {
      check_bound_is_declared(kernel, constraint.value, domain.span);
    }
  }
  std::vector<Name> bound;
  for (const Statement& statement : kernel.statements) {
    for (const Name iname : statement.within) require_iname(kernel, iname);
    if (kernel.options.check_dep_resolution) {
      for (const Name id : statement.depends_on) require_statement(kernel, id);
    }
    for_each_expr(statement,
                  [&](const Expr& expr) { check_inames_in_scope(kernel, statement, expr, bound); });
  }
}

}  // namespace polyloom
