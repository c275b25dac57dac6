#include "emit/symbols.hpp"

#include <algorithm>
#include <numeric>

#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

constexpr int64_t largest_factor = 16;

}  // namespace

void Symbols::declare(Name name, Symbol symbol) {
  const auto [entry, is_new] = visible_.try_emplace(name);
  hidden_.emplace_back(name, is_new ? std::nullopt : std::optional(std::move(entry->second)));
  entry->second = std::move(symbol);
}

void Symbols::keep(size_t count) {
  for (; hidden_.size() > count; hidden_.pop_back()) {
    auto& [name, outer] = hidden_.back();
    if (outer) {
      visible_[name] = *std::move(outer);
    } else {
      visible_.erase(name);
    }
  }
}

Symbol* Symbols::find(Name name) {
  const auto found = visible_.find(name);
  return found == visible_.end() ? nullptr : &found->second;
}

const Symbol& Symbols::use(Name name) {
  Symbol* symbol = find(name);
  if (symbol == nullptr) {
    throw Error(ErrorKind::Internal, fmt::format("'{}' is used where it is not declared", name));
  }
  symbol->is_used = true;
  return *symbol;
}

int64_t Symbols::assumed_factor(Name parameter) {
  const auto [entry, is_new] = assumed_factors_.try_emplace(parameter, 1);
  int64_t& factor = entry->second;
  const auto divides = [&](int64_t divisor) {
    return poly::implies(kernel_.assumptions, equal_to(modulo(Affine(parameter), divisor), 0));
  };
  if (is_new && poly::variables_of(kernel_.assumptions).contains(parameter)) {
    while (factor < largest_factor && divides(2 * factor)) factor *= 2;
  }
  return factor;
}

int64_t Symbols::factor_of(const Expr& expr) {
  int64_t factor = expr.is(ExprKind::Product) ? 1 : largest_factor;
  switch (expr->kind) {
    case ExprKind::Integer:
      return std::gcd(expr->integer % factor, factor);
    case ExprKind::Variable: {
      const Symbol* symbol = find(expr->name);
      if (symbol == nullptr || !symbol->is_index) return 1;
      return kernel_.arguments.contains(expr->name) ? assumed_factor(expr->name)
                                                    : symbol->alignment;
    }
    case ExprKind::Product:
      for (const Expr& operand : expr->operands) {
        factor = std::min(largest_factor, factor * factor_of(operand));
      }
      return factor;
    case ExprKind::Cast:
      return expr[0]->type.is_integer() && expr->type.is_integer() ? factor_of(expr[0]) : 1;
    case ExprKind::Sum:
    case ExprKind::Negate:
    case ExprKind::Minimum:
    case ExprKind::Maximum:
    case ExprKind::Remainder:
    case ExprKind::Residue:
      for (const Expr& operand : expr->operands) factor = std::min(factor, factor_of(operand));
      return factor;
    default:
      return 1;
  }
}

bool Symbols::reads_data(const Expr& expr) {
  return any_node(expr, [&](const Expr& node) {
    const Symbol* symbol = node.is_access() ? find(node->name) : nullptr;
    return symbol != nullptr && !symbol->is_index;
  });
}

}  // namespace polyloom
