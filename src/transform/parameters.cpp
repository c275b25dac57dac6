#include "polyloom/transform/parameters.hpp"

#include <algorithm>

#include "analysis/sizes.hpp"
#include "analysis/substitution.hpp"
#include "ir/affine_expr.hpp"
#include "ir/diagnostics.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "transform/rewrite.hpp"

namespace polyloom {
namespace {

bool fits_integer_type(int64_t value, const DType& type) {
  const bool is_unsigned = type.kind == DType::Kind::UInt;
  if (is_unsigned && value < 0) return false;
  const int bits = is_unsigned ? type.bits : type.bits - 1;
  return bits >= 63 || (value >= -(int64_t{1} << bits) && value < (int64_t{1} << bits));
}

bool is_untyped_size(const Kernel& kernel, const Variable& argument) {
  return !argument.type.is_known() && bound_and_layout_names(kernel).contains(argument.name);
}

/// `value` as the argument would have held it.
Expr literal_for(const Kernel& kernel, const Variable& argument, const Expr& value) {
  const DType& type = is_untyped_size(kernel, argument) ? kernel.index_type : argument.type;
  if (!value || !free_names(value).empty()) {
    refuse(fmt::format("the value for '{}' must be a number", argument.name));
  }
  const std::optional<int64_t> whole = evaluate(value);
  if (type.is_integer() && !(whole && fits_integer_type(*whole, type))) {
    refuse(fmt::format("cannot fix '{}' to {}: it is {}", argument.name, to_string(value),
                       to_string(type)));
  }
  if (!type.is_known() || value->type == type) return value;
  if (whole && type.is_integer()) return Expr::integer(*whole, type);
  if (whole && type.is_float()) return Expr::real(static_cast<double>(*whole), type);
  return value.is(ExprKind::Real) && type.is_float() ? Expr::real(value->real, type)
                                                     : Expr::cast(type, value);
}

class FixedValues {
 public:
  FixedValues(const Kernel& kernel, const std::vector<std::pair<Name, Expr>>& values)
      : kernel_(kernel) {
    for (const auto& [name, value] : values) {
      const Variable* argument = kernel.arguments.find(name);
      if (argument != nullptr && argument->role == Variable::Role::Value) {
        add(name, literal_for(kernel, *argument, value), evaluate(value));
      } else if (kernel.uses_name(name)) {
        refuse(fmt::format("cannot fix '{}': it is not a value argument", name));
      } else {
        warn(kernel, "unknown_parameter",
             fmt::format("'{}' has no argument '{}' to fix", kernel.name, name));
      }
    }
  }

  [[nodiscard]] bool contains(Name name) const { return literals_.contains(name); }

  /// Indices get plain integers, which fold.
  [[nodiscard]] Expr in_index(const Expr& expr) const {
    const Expr changed = substitute(expr, plain_);
    return changed.same_node(expr) ? expr : simplify_index(changed);
  }

  [[nodiscard]] Expr in_expr(const Expr& expr) const {
    if (expr.is(ExprKind::Variable)) return substitute(expr, literals_);
    return map_operands(expr, [&](const Expr& operand) {
      const bool is_exact = expr.is_access() && is_exact_index(kernel_, operand);
      return in_expr(is_exact ? substitute(operand, plain_) : operand);
    });
  }

  [[nodiscard]] Affine in_affine(const Affine& value) const { return value.substitute(integers_); }

  [[nodiscard]] Conjunction in_constraints(const Conjunction& constraints) const {
    Conjunction result = poly::substitute(constraints, integers_);
    std::erase_if(result, [](const Constraint& each) {
      const int64_t constant = each.value.constant();
      return each.value.is_constant() && (each.is_equality ? constant == 0 : constant >= 0);
    });
    for (const Name name : poly::variables_of(result)) {
      if (contains(name)) refuse(fmt::format("'{}' bounds a loop, so it must be an integer", name));
    }
    return result;
  }

 private:
  void add(Name name, const Expr& literal, std::optional<int64_t> whole) {
    literals_[name] = literal;
    if (whole) {
      integers_[name] = *whole;
      plain_[name] = Expr::integer(*whole);
    }
  }

  const Kernel& kernel_;
  NameMap<Expr> literals_;
  NameMap<Expr> plain_;
  NameMap<Affine> integers_;
};

void fix_in_constraints(Kernel& kernel, const FixedValues& fixed) {
  const Conjunction assumptions = fixed.in_constraints(kernel.assumptions);
  if (assumptions != kernel.assumptions && poly::is_empty(assumptions)) {
    refuse(fmt::format("these values break the assumptions '{}'", to_string(kernel.assumptions)));
  }
  kernel.assumptions = assumptions;
  const Table<Domain> before = kernel.domains;
  for (const Domain& domain : before) {
    Conjunction constraints = fixed.in_constraints(domain.constraints);
    if (constraints == domain.constraints) continue;
    kernel.domains.put({domain.name, domain.inames, std::move(constraints), domain.span});
  }
  const auto changes = [&](const Origin& loop) {
    return fixed.in_affine(loop.value) != loop.value;
  };
  const Selection with_parameters(kernel, [&](const Statement& each) {
    return std::any_of(each.origin.begin(), each.origin.end(), changes);
  });
  kernel = edit_selected(kernel, with_parameters, [&](Statement& statement) {
    for (Origin& loop : statement.origin) loop.value = fixed.in_affine(loop.value);
  });
}

}  // namespace

Kernel assume(const Kernel& kernel, const Conjunction& assumptions) {
  for (const Name name : poly::variables_of(assumptions)) {
    const Variable* argument =
        kernel.inames.contains(name) ? nullptr : &require_variable(kernel, name);
    if (argument == nullptr || argument->role != Variable::Role::Value ||
        (argument->type.is_known() && !argument->type.is_integer())) {
      refuse(fmt::format("cannot assume anything of '{}': it is not an integer argument", name));
    }
  }
  Kernel result = kernel;
  append_missing(result.assumptions, assumptions);
  if (poly::is_empty(result.assumptions)) {
    refuse(
        fmt::format("no arguments can meet the assumptions '{}'", to_string(result.assumptions)));
  }
  return result;
}

Kernel assume(const Kernel& kernel, const Text& assumptions) {
  return assume(kernel, parse_constraints(assumptions));
}

Kernel fix_parameters(const Kernel& kernel, const std::vector<std::pair<Name, Expr>>& values,
                      const StackMatch& within) {
  const Selection selection(kernel, within);
  if (values.empty() || warn_if_empty(kernel, selection, "fix_parameters")) return kernel;
  for (const auto& [name, value] : values) {
    const Variable* size = kernel.arguments.find(name);
    if (size == nullptr || !is_untyped_size(kernel, *size) ||
        fits_integer_type(evaluate(value).value_or(0), kernel.index_type) ||
        kernel.index_type == int64)
      continue;
    Kernel wide = kernel;
    wide.index_type = int64;
    return fix_parameters(wide, values, within);
  }
  const FixedValues fixed(kernel, values);
  Kernel result =
      rewrite_selected(kernel, selection, [&](const Expr& expr) { return fixed.in_expr(expr); });
  if (!selection.is_everything()) return result;

  for (const Statement& statement : kernel.statements) {
    for (const Name name : statement.code_reads) {
      if (!fixed.contains(name)) continue;
      result.statements.edit(statement.name, [&](Statement& code) {
        code.code_reads.erase(name);
        code.code_bindings.emplace_back(name, fixed.in_expr(Expr::variable(name)));
      });
    }
  }
  fix_in_constraints(result, fixed);
  result.arguments.remove_if([&](const Variable& each) { return fixed.contains(each.name); });
  return rewrite_layouts(std::move(result), [&](const Expr& expr) { return fixed.in_index(expr); });
}

}  // namespace polyloom
