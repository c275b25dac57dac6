#include "count/work.hpp"

#include <algorithm>

#include "analysis/functions.hpp"
#include "analysis/sub_groups.hpp"
#include "analysis/types.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"

namespace polyloom::counting {
namespace {

/// Takes out the types and the widening of integers that annotation put in.
Expr without_annotation(const Expr& annotated) {
  if (!annotated.is(ExprKind::Cast)) {
    const Expr node = map_operands(annotated, without_annotation);
    return node->type.is_bool() && node.is(ExprKind::Integer) ? node : node.with_type({});
  }
  const DType& from = annotated[0]->type;
  const DType& to = annotated->type;
  const bool widens = from.is_integer() && to.kind == DType::Kind::Int && to.bits > from.bits;
  return widens ? without_annotation(annotated[0]) : map_operands(annotated, without_annotation);
}

/// Empty for what costs no arithmetic.
Name operation_name(const Expr& node) {
  using enum ExprKind;
  switch (node->kind) {
    case Sum:
      return "add";
    case Product:
      return "mul";
    case Divide:
    case FloorDivide:
    case Remainder:
      return "div";
    case Power:
      return "pow";
    case ShiftLeft:
    case ShiftRight:
      return "shift";
    case BitAnd:
    case BitOr:
    case BitXor:
    case BitNot:
      return "bw";
    case Minimum:
      return "func:min";
    case Maximum:
      return "func:max";
    case Call:
      if (node->name == Name("fabs")) return "func:abs";
      return node->name == Name("make_tuple") ? Name() : Name("func:" + node->name.str());
    default:
      return {};
  }
}

/// How many operations an operator on any number of operands stands for.
int64_t operations_in(const Expr& node) {
  if (node.is(ExprKind::Call) || node.is(ExprKind::BitNot)) return 1;
  const auto only_changes_sign = [&](const Expr& operand) {
    return node.is(ExprKind::Product) &&
           (operand.is(ExprKind::Real) ? operand->real == -1 : operand.is_integer(-1));
  };
  return std::ssize(node->operands) - 1 -
         std::count_if(node->operands.begin(), node->operands.end(), only_changes_sign);
}

class WorkReader {
 public:
  WorkReader(const Kernel& kernel, const IterationSpaces& spaces)
      : kernel_(kernel), spaces_(spaces) {}

  Work run(const Statement& statement) && {
    const TypeScope types = with_small_sizes(statement);
    work_.statement = &statement;
    size_t guard = 0;
    for (const Expr& predicate : statement.predicates) {
      const Expr test = types.annotate(predicate);
      read(test, guard);
      guard = narrowed(guard, where(test, true));
    }
    if (!is_prefetch(statement)) read(types.annotate(statement.value), guard);
    for (const Expr& target : statement.targets) {
      const Expr stored = types.annotate(target);
      transfer(accessed(stored), stored->type, AccessDirection::Store, guard);
    }
    return std::move(work_);
  }

 private:
  /// Operations count in their own types, not in those that guard them against overflow.
  [[nodiscard]] TypeScope with_small_sizes(const Statement& statement) const {
    TypeScope types(kernel_);
    for (const Name name : read_names(statement)) {
      const Variable* variable = kernel_.find_variable(name);
      if (variable != nullptr && variable->type.is_integer()) {
        types.declare(name, variable->type, {0, 1});
      } else if (kernel_.inames.contains(name)) {
        types.declare(name, kernel_.index_type, {0, 1});
      }
    }
    return types;
  }

  /// Nothing unless the test is affine as a whole; then data is taken to decide it.
  [[nodiscard]] std::optional<Set> where(const Expr& test, bool holds) const {
    const Expr condition = without_annotation(test);
    return to_set(holds ? condition : Expr::make(ExprKind::Not, {condition}), [&](Name name) {
      return !kernel_.temporaries.contains(name) && spaces_.affine_names()(name);
    });
  }

  size_t narrowed(size_t outer, const std::optional<Set>& set) {
    constexpr size_t most_parts = 64;
    constexpr size_t few_constraints = 8;
    Guard guard = work_.guards[outer];
    if (set && set->size() * guard.condition.size() <= most_parts) {
      guard.condition = poly::intersect(guard.condition, *set);
      // A chain of `elif` would pile up constraints.
      for (Conjunction& part : guard.condition) {
        if (part.size() > few_constraints) part = poly::gist(part);
      }
    } else {
      guard.is_certain = false;
    }
    work_.guards.push_back(std::move(guard));
    return work_.guards.size() - 1;
  }

  void read(const Expr& node, size_t guard) {
    if (!node) return;
    if (node.is_access()) return transfer(node, node->type, AccessDirection::Load, guard);
    if ((node.is(ExprKind::Member) || node.is(ExprKind::Lane)) && node[0].is_access()) {
      if (node.is(ExprKind::Lane)) read(node[1], guard);
      return transfer(node[0], node->type, AccessDirection::Load, guard);
    }
    if (node.is(ExprKind::Conditional)) {
      read(node[0], guard);
      read(node[1], narrowed(guard, where(node[0], true)));
      return read(node[2], narrowed(guard, where(node[0], false)));
    }
    if (node.is(ExprKind::And) || node.is(ExprKind::Or)) {
      const bool is_affine = where(node, true).has_value();
      for (const Expr& operand : node->operands) {
        read(operand, guard);
        guard = narrowed(guard, is_affine ? where(operand, node.is(ExprKind::And)) : std::nullopt);
      }
      return;
    }
    for (const Expr& operand : node->operands) read(operand, guard);
    if (is_collective(kernel_, node)) {
      const MatrixShape shape = find_matrix_shape(node->name).value_or(MatrixShape{});
      for (const char* name : {"mul", "add"}) {
        if (shape.depth > 0)
          work_.arithmetic.push_back(
              {node->type, name, int64_t{shape.of_c()} * shape.depth, false, guard});
      }
      return;
    }
    const Name name = operation_name(node);
    if (name.empty() || operations_in(node) < 1) return;
    work_.arithmetic.push_back(
        {node->type, name, operations_in(node), subscript_depth_ > 0, guard});
  }

  void transfer(const Expr& access, const DType& type, AccessDirection direction, size_t guard) {
    ++subscript_depth_;
    for (const Expr& index : access->operands) read(index, guard);
    --subscript_depth_;
    const Variable* variable = kernel_.find_variable(access->name);
    if (variable == nullptr || variable->role == Variable::Role::Value) return;
    if (variable->space == AddressSpace::Private) return;
    work_.transfers.push_back({without_annotation(access), variable, type, direction, guard});
  }

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  Work work_;
  int subscript_depth_ = 0;
};

}  // namespace

Work work_of(const Kernel& kernel, const IterationSpaces& spaces, const Statement& statement) {
  return WorkReader(kernel, spaces).run(statement);
}

}  // namespace polyloom::counting
