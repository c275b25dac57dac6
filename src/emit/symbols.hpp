#pragma once

#include <optional>
#include <string>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// What a name means at some place in the source.
struct Symbol {
  std::string text;
  DType type;
  AddressSpace space = AddressSpace::Private;
  bool is_array = false;
  bool is_index = false;   ///< A loop variable, a constant or a value argument.
  int64_t alignment = 1;   ///< A power of two that divides its address, or an index's value.
  bool is_used = false;
};

/// The names in scope.
class Symbols {
 public:
  explicit Symbols(const Kernel& kernel) : kernel_(kernel) {}

  void declare(Name name, Symbol symbol);
  [[nodiscard]] size_t size() const { return hidden_.size(); }
  /// Ends the scope of all but the first `count` declarations.
  void keep(size_t count);

  [[nodiscard]] Symbol* find(Name name);
  /// Also marks it as used.
  [[nodiscard]] const Symbol& use(Name name);

  /// A power of two that divides the value of an integer expression.
  [[nodiscard]] int64_t factor_of(const Expr& expr);
  [[nodiscard]] bool reads_data(const Expr& expr);

 private:
  [[nodiscard]] int64_t assumed_factor(Name parameter);

  const Kernel& kernel_;
  NameMap<Symbol> visible_;
  std::vector<std::pair<Name, std::optional<Symbol>>> hidden_;
  NameMap<int64_t> assumed_factors_;
};

}  // namespace polyloom
