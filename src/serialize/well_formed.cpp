#include "serialize/well_formed.hpp"

#include <algorithm>

#include "ir/walk.hpp"

namespace polyloom::saved {
namespace {

bool none_is_null(const std::vector<Expr>& exprs) {
  return std::all_of(exprs.begin(), exprs.end(),
                     [](const Expr& expr) { return static_cast<bool>(expr); });
}

bool takes_operands(ExprKind kind, size_t count) {
  using enum ExprKind;
  switch (kind) {
    case Integer:
    case Real:
    case Imaginary:
    case Variable:
      return count == 0;
    case Subscript:
    case Call:
      return true;
    case Linear:
    case Member:
    case Negate:
    case BitNot:
    case Not:
    case Cast:
    case SubArray:
      return count == 1;
    case Reduction:
    case Sum:
    case Product:
    case And:
    case Or:
    case Minimum:
    case Maximum:
    case Lanes:
      return count >= 1;
    case Conditional:
    case Slice:
      return count == 3;
    default:
      return count == 2 && kind <= Lane;
  }
}

}  // namespace

bool is_well_formed(const DType& type) {
  if (type.kind >= DType::Kind::Struct) return type.kind <= DType::Kind::Opaque && type.record;
  return !type.record && type.lanes >= 1 && find_dtype(to_string(type.element())) == type.element();
}

bool is_well_formed(const ExprNode& node) {
  return takes_operands(node.kind, node.operands.size()) &&
         (node.kind == ExprKind::Slice || none_is_null(node.operands));
}

bool is_well_formed(const LoopTag& tag) {
  return tag.kind <= LoopTag::Kind::Group && tag.axis >= 0;
}

bool is_well_formed(const NoSync& entry) { return entry.scope <= Scope::Any; }

bool is_well_formed(const Statement& statement) {
  const auto& bindings = statement.code_bindings;
  return statement.kind <= Statement::Kind::Code && statement.atomicity <= Atomicity::Init &&
         statement.transfer <= Transfer::Streaming && statement.barrier_scope <= Scope::Global &&
         statement.barrier_memory <= Scope::Any &&
         (statement.kind != Statement::Kind::Assign || statement.value) &&
         none_is_null(statement.predicates) &&
         std::all_of(statement.targets.begin(), statement.targets.end(),
                     [](const Expr& target) { return target && accessed(target).is_access(); }) &&
         std::none_of(bindings.begin(), bindings.end(),
                      [](const auto& binding) { return !binding.second; });
}

bool is_well_formed(const Rule& rule) { return static_cast<bool>(rule.body); }

bool is_well_formed(const AxisLayout& layout) {
  return layout.kind <= AxisLayout::Kind::Pointer && layout.pad_to >= 1 &&
         (layout.kind != AxisLayout::Kind::Stride || layout.stride);
}

bool is_well_formed(const Variable& variable) {
  return variable.role <= Variable::Role::Temporary && variable.space <= AddressSpace::Constant &&
         variable.shape <= Variable::Shape::Unknown && variable.order <= Variable::Order::Fortran &&
         none_is_null(variable.initializer);
}

bool is_well_formed(const Kernel& kernel) {
  return kernel.target.language <= Target::Language::Sycl &&
         std::all_of(kernel.inames.begin(), kernel.inames.end(),
                     [&](const Iname& iname) { return kernel.domains.contains(iname.domain); });
}

}  // namespace polyloom::saved
