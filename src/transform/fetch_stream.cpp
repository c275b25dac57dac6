#include "transform/fetch_stream.hpp"

#include "analysis/nesting.hpp"
#include "analysis/rules.hpp"
#include "ir/affine_expr.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/enclosing_loops.hpp"
#include "transform/selection.hpp"
#include "transform/staging.hpp"

namespace polyloom {
namespace {

[[noreturn]] void refuse_stream(Name stream, const std::string& reason) {
  refuse(fmt::format("cannot stream along '{}': {}", stream, reason),
         {.fix = "leave out stream_iname"});
}

struct Shift {
  size_t axis = 0;
  int64_t distance = 0;
};

/// How far the stored window moves in one iteration of `stream`.
Shift shift_of(const Footprint& footprint, Name stream) {
  Shift shift;
  for (size_t index = 0; index < footprint.indices().size(); ++index) {
    const Affine& now = footprint.indices()[index];
    const Affine step = now - now.substitute(stream, Affine(stream) - 1);
    if (step == 0) continue;
    size_t axis = 0;
    while (axis < footprint.axes().size() && footprint.axes()[axis].index != index) ++axis;
    if (axis == footprint.axes().size()) return {};
    const int64_t stride = footprint.axes()[axis].stride;
    if (shift.distance != 0 || !step.is_constant() || step.constant() < 0 ||
        step.constant() % stride != 0) {
      refuse_stream(stream, "it must move one index forward, by a constant");
    }
    shift = {axis, step.constant() / stride};
  }
  return shift;
}

/// The sequential loops around the fetch, outermost first, of which `stream` must be the last.
std::vector<Name> loops_around(const Kernel& kernel, const NameSet& outer, Name stream) {
  const Kernel expanded = expand_rules(kernel);
  std::vector<Name> loops = NestingOrder(expanded).sorted(sequential_inames(kernel, outer));
  if (loops.empty() || loops.back() != stream) {
    refuse_stream(stream, "it is not the innermost sequential loop around the fetch");
  }
  return loops;
}

/// Whether `value` is known to read the same elements with `replacements` made in it.
bool reads_same_elements(const Expr& value, const NameMap<Expr>& replacements) {
  const auto moves = [&](const Expr& index) {
    const Expr replaced = substitute(index, replacements);
    return replaced != index && !simplify_index(replaced - index).is_integer(0);
  };
  return !any_node(value, [&](const Expr& node) {
    return node.is_access() && std::ranges::any_of(node->operands, moves);
  });
}

}  // namespace

void reuse_along(Kernel& kernel, Statement& fetch, Name stream, const Footprint& footprint,
                 const std::vector<Iname>& inames, const NameSet& users) {
  NameSet outer = fetch.within;
  for (const Iname& iname : inames) outer.erase(iname.name);
  const std::vector<Name> order = loops_around(kernel, outer, stream);
  const NameSet reads = free_names(fetch.value);
  for (const Statement& other : kernel.statements) {
    if (!other.within.contains(stream)) continue;
    for (const Name name : written_names(other) & (reads | NameSet{fetch.targets[0]->name})) {
      refuse_stream(stream, fmt::format("'{}' is written in that loop", name));
    }
  }
  const Shift shift = shift_of(footprint, stream);
  if (shift.distance == 0) return;

  const Name shifting = inames[shift.axis].name;
  const NameMap<Affine> earlier{{stream, Affine(stream) - 1},
                                {shifting, Affine(shifting) + shift.distance}};
  NameMap<Expr> spelled;
  for (const auto& [iname, value] : earlier) spelled[iname] = to_expr(value);
  // The footprint does not show how an index moves that is not affine.
  if (!reads_same_elements(expand_rules(fetch.value, kernel.rules), spelled)) return;
  Set stored;
  {
    const IterationSpaces spaces(kernel);
    if (!spaces.bounding_temporaries(fetch.within).empty()) {
      refuse_stream(stream, "the loops of the fetch have bounds that depend on data");
    }
    for (const Conjunction& part : spaces.points(fetch.within)) {
      Conjunction kept = poly::gist(poly::substitute(part, earlier), spaces.context(fetch.within));
      if (kept != poly::nowhere()) stored.push_back(std::move(kept));
    }
  }
  if (stored.empty()) return;
  std::vector<Expr> tests{to_expr(stored)};
  for (const Expr& predicate : fetch.predicates) tests.push_back(substitute(predicate, spelled));
  const Expr is_stored = tests.size() == 1 ? tests[0] : Expr::make(ExprKind::And, tests);
  fetch.value = Expr::make(ExprKind::Conditional,
                           {is_stored, substitute(fetch.targets[0], spelled), fetch.value});

  // The shift is in place, so verification has to hold later schedules to this order.
  kernel.temporaries.edit(fetch.targets[0]->name,
                          [](Variable& window) { std::erase(window.tags, Tag{staged_tag}); });
  kernel.inames.edit(shifting, [](Iname& iname) { iname.tag = {}; });
  fetch.origin =
      share_order(kernel, users, std::vector<Affine>(order.begin(), order.end()), fetch.name);
  fetch.origin.push_back({shifting, Affine(shifting)});
}

}  // namespace polyloom
