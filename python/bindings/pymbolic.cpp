#include "pymbolic.hpp"

#include <algorithm>
#include <array>

#include "polyloom/parse.hpp"
#include "structs.hpp"

namespace polyloom::python {
namespace {

/// A class of pymbolic's, by its `mapper_method`, and the attributes that hold its operands.
struct NodeClass {
  std::string_view method;
  ExprKind kind;
  std::array<const char*, 3> parts = {};  ///< None for those that have any number of `children`.
};

constexpr auto node_classes = std::to_array<NodeClass>({
    {"map_variable", ExprKind::Variable},
    {"map_subscript", ExprKind::Subscript, {"aggregate", "index"}},
    {"map_sum", ExprKind::Sum},
    {"map_product", ExprKind::Product},
    {"map_call", ExprKind::Call, {"function", "parameters"}},
    {"map_linear_subscript", ExprKind::Linear, {"aggregate", "index"}},
    {"map_quotient", ExprKind::Divide, {"numerator", "denominator"}},
    {"map_floor_div", ExprKind::FloorDivide, {"numerator", "denominator"}},
    {"map_remainder", ExprKind::Remainder, {"numerator", "denominator"}},
    {"map_power", ExprKind::Power, {"base", "exponent"}},
    {"map_left_shift", ExprKind::ShiftLeft, {"shiftee", "shift"}},
    {"map_right_shift", ExprKind::ShiftRight, {"shiftee", "shift"}},
    {"map_bitwise_not", ExprKind::BitNot, {"child"}},
    {"map_logical_not", ExprKind::Not, {"child"}},
    {"map_if", ExprKind::Conditional, {"condition", "then", "else_"}},
    {"map_logical_and", ExprKind::And},
    {"map_logical_or", ExprKind::Or},
    {"map_min", ExprKind::Minimum},
    {"map_max", ExprKind::Maximum},
    {"map_bitwise_and", ExprKind::BitAnd},
    {"map_bitwise_or", ExprKind::BitOr},
    {"map_bitwise_xor", ExprKind::BitXor},
});

const NodeClass* class_of(nb::handle node) {
  if (PyLong_CheckExact(node.ptr()) || PyFloat_CheckExact(node.ptr())) return nullptr;
  const nb::object method = nb::getattr(node, "mapper_method", nb::none());
  if (!nb::isinstance<nb::str>(method)) return nullptr;
  const std::string_view name = nb::borrow<nb::str>(method).c_str();
  const auto* found = std::ranges::find(node_classes, name, &NodeClass::method);
  return found == node_classes.end() ? nullptr : found;
}

/// How deep the conversion is on this thread, across the parts that Python converts.
thread_local int pymbolic_depth = 0;

struct DepthGuard {
  DepthGuard() {
    if (pymbolic_depth == max_nesting) {
      throw Error(ErrorKind::Limit, "the expression is nested too deeply",
                  {.fix = "give some of its parts to temporaries"});
    }
    ++pymbolic_depth;
  }
  DepthGuard(const DepthGuard&) = delete;
  DepthGuard& operator=(const DepthGuard&) = delete;
  ~DepthGuard() { --pymbolic_depth; }
};

/// pymbolic writes `-x` as the product of -1 and x.
bool is_negation(const nb::tuple& factors) {
  return factors.size() == 2 && PyLong_CheckExact(factors[0].ptr()) &&
         factors[0].equal(nb::int_(-1));
}

/// pymbolic writes `x - 1` as the sum of x and -1, which an unsigned x could not take.
Expr as_later_term(const Expr& term) {
  if (term->type.is_known()) return term;
  if (term.is(ExprKind::Integer) && term->integer < 0 && term->integer != INT64_MIN) {
    return Expr::make(ExprKind::Negate, {Expr::integer(-term->integer)});
  }
  const bool is_negative = term.is(ExprKind::Real) && term->real < 0;
  return is_negative ? Expr::make(ExprKind::Negate, {Expr::real(-term->real)}) : term;
}

Expr of_no_operands(nb::handle node, ExprKind kind) {
  if (kind == ExprKind::Sum || kind == ExprKind::Product) {
    return Expr::integer(kind == ExprKind::Sum ? 0 : 1);
  }
  if (kind == ExprKind::And || kind == ExprKind::Or) return Expr::truth(kind == ExprKind::And);
  reject(node, "an expression with operands");
}

/// `(a + b) + c` is one sum: Python's operators nest a long one too deeply to recurse into.
Expr chain_from(nb::handle node, const NodeClass& type) {
  const ExprKind kind = type.kind;
  std::vector<Expr> operands;
  for (nb::object first = nb::borrow(node); first;) {
    if (class_of(first) != &type) {
      operands.push_back(expr_from_pymbolic(first));
      break;
    }
    const nb::tuple children(first.attr("children"));
    if (children.empty()) {
      operands.push_back(of_no_operands(first, kind));
      break;
    }
    if (kind == ExprKind::Product && is_negation(children)) {
      operands.push_back(Expr::make(ExprKind::Negate, {expr_from_pymbolic(children[1])}));
      break;
    }
    for (size_t i = children.size() - 1; i > 0; --i) {
      const Expr operand = expr_from_pymbolic(children[i]);
      operands.push_back(kind == ExprKind::Sum ? as_later_term(operand) : operand);
    }
    first = nb::borrow(children[0]);
  }
  std::ranges::reverse(operands);
  if (kind != ExprKind::BitAnd && kind != ExprKind::BitOr && kind != ExprKind::BitXor) {
    return operands.size() == 1 ? operands[0] : Expr::make(kind, std::move(operands));
  }
  if (operands.size() > max_nesting) reject(node, "a bitwise operation with fewer operands");
  Expr pairs = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) pairs = Expr::make(kind, {pairs, operands[i]});
  return pairs;
}

/// A subscript or call: its first part names something, and its second is one operand or a tuple.
Expr applied_name_from(nb::handle node, const NodeClass& type) {
  Expr named = expr_from_pymbolic(nb::getattr(node, type.parts[0]));
  if (!named.is(ExprKind::Variable)) {
    throw Error(ErrorKind::Unsupported,
                "only a name can be subscripted or called, not '" + to_string(named) + "'");
  }
  ExprNode applied = *named;
  applied.kind = type.kind;
  const nb::object given = nb::getattr(node, type.parts[1]);
  if (nb::isinstance<nb::tuple>(given) || nb::isinstance<nb::list>(given)) {
    for (const nb::handle each : given) applied.operands.push_back(expr_from_pymbolic(each));
  } else {
    applied.operands.push_back(expr_from_pymbolic(given));
  }
  if (type.kind == ExprKind::Linear && applied.operands.size() != 1) reject(given, "one offset");
  const bool is_scalar = applied.operands.empty() && type.kind == ExprKind::Subscript;
  return is_scalar ? named : Expr(std::move(applied));
}

}  // namespace

Expr expr_from_pymbolic(nb::handle node) {
  if (PyFloat_CheckExact(node.ptr())) return Expr::real(PyFloat_AS_DOUBLE(node.ptr()));
  if (PyLong_CheckExact(node.ptr())) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(node.ptr(), &overflow);
    if (overflow == 0) return Expr::integer(value);
  }
  if (nb::isinstance<Expr>(node)) return nb::cast<const Expr&>(node);

  const DepthGuard guard;
  const NodeClass* type = class_of(node);
  if (type == nullptr) {
    const char* module =
        nb::hasattr(node, "mapper_method") ? "polyloom._expressions" : "polyloom._literals";
    return nb::cast<Expr>(nb::module_::import_(module).attr("to_core")(node));
  }
  const ExprKind kind = type->kind;
  if (kind == ExprKind::Variable) return Expr::variable(convert<std::string>(node.attr("name")));
  if (kind == ExprKind::Subscript || kind == ExprKind::Call || kind == ExprKind::Linear) {
    return applied_name_from(node, *type);
  }
  if (type->parts[0] == nullptr) return chain_from(node, *type);
  std::vector<Expr> operands;
  for (const char* part : type->parts) {
    if (part != nullptr) operands.push_back(expr_from_pymbolic(nb::getattr(node, part)));
  }
  return Expr::make(kind, std::move(operands));
}

}  // namespace polyloom::python
