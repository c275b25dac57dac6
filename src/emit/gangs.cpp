// ISPC's gangs. Outside a loop of lanes all storage is uniform, and one program instance runs each
// statement. Inside, private storage varies, and only indices may be uniform.

#include "emit/printer.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// Helper functions of integers also take uniform operands, and those of other types do not.
bool needs_varying_helper(const Expr& node) {
  using enum ExprKind;
  const DType& type = node->type;
  if (node.is(Call) || is_composite(type) || type == float16) {
    return true;
  }
  const bool is_operator = node.is(Sum) || node.is(Product) || node.is(Negate) || node.is(Divide) ||
                           node.is(Cast) || node.is(Conditional);
  return type.is_float() && !node->operands.empty() && !node.is_access() && !is_operator;
}

}  // namespace

std::string_view Printer::variability(std::initializer_list<Expr> exprs) {
  const auto varies = [&](const Expr& node) {
    if (needs_varying_helper(node)) return true;
    const Symbol* symbol = node.is_access() ? symbols_.find(node->name) : nullptr;
    return node.is_access() && (symbol == nullptr || symbol->is_varying);
  };
  for (const Expr& expr : exprs) {
    if (dialect_.uniform.empty() || any_node(expr, varies)) return "";
  }
  return dialect_.uniform;
}

void Printer::print_gang(const Node& loop) {
  const std::string& name = identifiers_.variable(loop.name);
  const std::string first = exprs_.index(loop.value, Binding::Multiplicative);
  const size_t outer = symbols_.size();
  // The bounds are within a group, so they fit the int32 that `foreach` counts in.
  if (loop.step == 1 && loop.type == int32) {
    open(fmt::format("foreach ({} = {} ... {})", name, first, loop_end(loop)));
  } else {
    open(fmt::format("foreach (pl_lane = 0 ... (uniform int32)(({} - {} + {}) / {}))",
                     loop_end(loop), first, loop.step - 1, loop.step));
    line(fmt::format("const {} {} = {} + pl_lane * {};", library_.type(loop.type), name, first,
                     loop.step));
  }
  declare_index(loop.name, loop.type, true);
  symbols_.find(loop.name)->is_lane = true;
  is_in_gang_ = true;
  print_scope(loop);
  is_in_gang_ = false;
  symbols_.keep(outer);
  close();
}

void Printer::print_outside_gang(const Node& node) {
  const bool is_plain = node.kind == Node::Kind::Assign && node.targets.size() == 1 &&
                        (node.statement == nullptr || node.statement->atomicity == Atomicity::None);
  const Expr value = is_plain ? converted(node.value, node.targets[0]->type) : Expr();
  if (is_plain && !variability({node.targets[0], value}).empty()) {
    line(exprs_.value(node.targets[0]) + " = " + exprs_.value(value) + ";");
    return print_trace(node);
  }
  open("if (programIndex == 0)");
  is_in_gang_ = true;
  print_node(node);
  is_in_gang_ = false;
  close();
}

}  // namespace polyloom
