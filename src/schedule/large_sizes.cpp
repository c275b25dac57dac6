#include "schedule/large_sizes.hpp"

#include <algorithm>

#include "analysis/elements.hpp"
#include "analysis/types.hpp"
#include "analysis/types_ranges.hpp"
#include "analysis/weak_arguments.hpp"
#include "ir/walk.hpp"
#include "transform/occurrences.hpp"

namespace polyloom {
namespace {

class SizeSpeller {
 public:
  explicit SizeSpeller(const Kernel& kernel)
      : kernel_(kernel), spaces_(kernel), elements_(kernel, spaces_) {}

  [[nodiscard]] std::optional<Statement> spelled(const Statement& user) {
    budget_ = 64;  // Each scalar of a chain could double the expression.
    return map_exprs(user, [&](const Expr& expr) { return spelled(expr, user); });
  }

 private:
  Expr spelled(const Expr& expr, const Statement& user) {
    const Variable* temporary = expr.is_access() ? kernel_.temporaries.find(expr->name) : nullptr;
    const bool is_large = temporary != nullptr && has_tag(*temporary, large_size_tag);
    const Statement* writer =
        is_large && budget_ > 0 ? elements_.definition_of(expr, user) : nullptr;
    if (writer == nullptr || writer == &user)
      return map_operands(expr, [&](const Expr& operand) { return spelled(operand, user); });
    --budget_;
    const Expr value = spelled(writer->value, *writer);
    return can_stand_in(value, *writer) ? value : expr;
  }

  /// A mask or a divisor from data may have changed since, and a literal would lose its type.
  [[nodiscard]] bool can_stand_in(const Expr& value, const Statement& writer) const {
    const auto stays = [&](Name name) {
      return elements_.writers(name).empty() ||
             elements_.definition_of(Expr::variable(name), writer) != nullptr;
    };
    const NameSet names = free_names(value);
    return !names.empty() && std::ranges::all_of(names, stays);
  }

  const Kernel& kernel_;
  IterationSpaces spaces_;
  Elements elements_;
  int budget_ = 0;
};

/// Their elements still count as int32.
Kernel with_wide_tables(Kernel kernel) {
  NameSet tables;
  for (const Variable& temporary : kernel.temporaries) {
    if (has_tag(temporary, large_size_tag) && temporary.type == int32 && !temporary.axes.empty() &&
        temporary.base_storage.empty())
      tables.insert(temporary.name);
  }
  for (const Statement& statement : kernel.statements) tables = tables - statement.code_reads;
  if (tables.empty()) return kernel;
  for (const Name name : tables)
    kernel.temporaries.edit(name, [](Variable& table) { table.type = int64; });
  return rewrite_occurrences(kernel, tables, [](const Expr& element, const Occurrence& place) {
    return place.is_target || place.is_reference ? element : cast_of_index(int32, element);
  });
}

}  // namespace

Kernel keep_large_sizes(Kernel kernel) {
  const auto is_large = [](const Variable& temporary) {
    return has_tag(temporary, large_size_tag);
  };
  if (std::none_of(kernel.temporaries.begin(), kernel.temporaries.end(), is_large)) return kernel;
  Kernel result = kernel;
  SizeSpeller speller(kernel);
  for (const Statement& statement : kernel.statements) {
    if (auto changed = speller.spelled(statement)) result.statements.put(*std::move(changed));
  }
  return with_wide_tables(std::move(result));
}

}  // namespace polyloom
