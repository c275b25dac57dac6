#include "emit/symbols.hpp"

#include "ir/walk.hpp"

#include "support/text.hpp"

namespace polyloom {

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

bool Symbols::reads_data(const Expr& expr) {
  return any_node(expr, [&](const Expr& node) {
    const Symbol* symbol = node.is_access() ? find(node->name) : nullptr;
    return symbol != nullptr && !symbol->is_index;
  });
}

}  // namespace polyloom
