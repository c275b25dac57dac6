#include "analysis/reduction_origins.hpp"

#include <algorithm>

#include "ir/walk.hpp"

namespace polyloom {

Kernel record_reduction_loops(Kernel kernel, const NameSet& shared, std::string_view suffix) {
  const Table<Statement> before = kernel.statements;
  for (const Statement& statement : before) {
    // A statement inside loops but with no origin vouches for itself.
    if (statement.origin.empty() && !statement.within.empty()) continue;
    const auto record = [&](const Expr& node) {
      if (!node.is(ExprKind::Reduction)) return;
      std::vector<Name> inames = node->inames;
      const bool is_ordered = node->name.str().starts_with("segmented");
      std::erase_if(inames, [&](Name iname) {
        return !kernel.inames.contains(iname) || (!is_ordered && !shared.contains(iname));
      });
      std::sort(inames.begin(), inames.end(), [&](Name a, Name b) {
        return kernel.inames.position(a) < kernel.inames.position(b);
      });
      for (const Name iname : inames) {
        kernel.statements.edit(statement.name, [&](Statement& copy) {
          const auto has_it = [&](const Origin& loop) { return loop.value.mentions(iname); };
          if (std::none_of(copy.origin.begin(), copy.origin.end(), has_it))
            copy.origin.push_back({iname.str() + std::string(suffix), Affine(iname)});
        });
      }
    };
    for_each_expr(statement, [&](const Expr& expr) { for_each_node(expr, record); });
  }
  return kernel;
}

}  // namespace polyloom
