#include <algorithm>

#include "analysis/rules.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/nesting.hpp"
#include "support/text.hpp"
#include "transform/dependencies.hpp"
#include "transform/enclosing_loops.hpp"
#include "transform/shared_loops.hpp"

namespace polyloom {
namespace {

/// The loops that statements use on each hardware axis.
std::vector<std::pair<LoopTag, NameSet>> loops_by_axis(const Kernel& kernel) {
  std::vector<std::pair<LoopTag, NameSet>> axes;
  for (const Name iname : hardware_loops_of(kernel, Selection(kernel))) {
    const LoopTag& tag = kernel.inames.at(iname).tag;
    const auto found =
        std::find_if(axes.begin(), axes.end(), [&](const auto& axis) { return axis.first == tag; });
    (found == axes.end() ? axes.emplace_back(tag, NameSet()) : *found).second.insert(iname);
  }
  return axes;
}

/// Whether it would apply its update once more for each lane or group.
bool updates_shared_memory(const Kernel& kernel, const Statement& statement) {
  return std::ranges::any_of(written_names(statement), [&](Name name) {
    const Variable* temporary = kernel.temporaries.find(name);
    return (temporary == nullptr || temporary->space == AddressSpace::Global) &&
           mentions(expand_rules(statement.value, kernel.rules), name);
  });
}

}  // namespace

Kernel add_inames_to_insn(const Kernel& kernel, const NameSet& inames, const Match& match) {
  const Selection selection(kernel, match);
  if (warn_if_empty(kernel, selection, "add_inames_to_insn")) return kernel;
  for (const Name iname : inames) require_iname(kernel, iname);
  return edit_selected(kernel, selection, [&](Statement& statement) {
    const NameSet reduced = (loops_of(kernel, statement) - statement.within) & inames;
    if (!reduced.empty()) {
      refuse(fmt::format("cannot put statement '{}' inside {}, over which it reduces",
                         statement.name, quoted_list(reduced.list())),
             {.span = statement.span});
    }
    statement.within |= inames;
  });
}

Kernel remove_inames_from_insn(const Kernel& kernel, const NameSet& inames, const Match& match) {
  const Selection selection(kernel, match);
  if (warn_if_empty(kernel, selection, "remove_inames_from_insn")) return kernel;
  for (const Name iname : inames) require_iname(kernel, iname);
  return edit_selected(kernel, selection, [&](Statement& statement) {
    const NameSet left = statement.within & inames;
    if (left.empty()) return;
    for_each_expr(statement, [&](const Expr& expr) {
      const NameSet used = free_names(expand_rules(expr, kernel.rules)) & left;
      if (used.empty()) return;
      refuse(fmt::format("cannot take statement '{}' out of {}, which it uses", statement.name,
                         quoted_list(used.list())),
             {.span = statement.span});
    });
    leave_loops(statement, left);
  });
}

Kernel add_inames_for_unused_hw_axes(const Kernel& kernel, const Match& within) {
  const Selection selection(kernel, within);
  if (warn_if_empty(kernel, selection, "add_inames_for_unused_hw_axes")) return kernel;
  const auto axes = loops_by_axis(kernel);
  const IterationSpaces spaces(kernel);
  Kernel result = kernel;
  for (size_t i = 0; i < kernel.statements.size(); ++i) {
    const Statement& statement = kernel.statements[i];
    if (!selection.contains(i) || statement.kind == Statement::Kind::Barrier) continue;
    const auto is_inside = [&](const auto& axis) {
      return axis.second.intersects(statement.within);
    };
    if (std::all_of(axes.begin(), axes.end(), is_inside) ||
        updates_shared_memory(kernel, statement))
      continue;
    const NameSet own = loops_of(kernel, statement);
    const bool has_automatic = std::any_of(own.begin(), own.end(), [&](Name iname) {
      return kernel.inames.at(iname).tag.kind == LoopTag::Kind::AutoLocal;
    });
    NameSet added;
    for (const auto& [tag, loops] : axes) {
      if (loops.intersects(own)) continue;
      if (loops.size() > 1 || (has_automatic && tag.is_local())) {
        refuse(fmt::format("cannot tell which loop statement '{}' should have on axis '{}'",
                           statement.name, to_string(tag)),
               {.span = statement.span, .fix = "choose one with add_inames_to_insn"});
      }
      added |= loops;
    }
    if (added.empty() || !never_empty(spaces, statement.within, added)) continue;
    result.statements.edit(statement.name, [&](Statement& each) { each.within |= added; });
  }
  return result;
}

}  // namespace polyloom
