#include "tune/prepare.hpp"

#include <algorithm>

#include "analysis/reduction_origins.hpp"
#include "ir/walk.hpp"
#include "transform/selection.hpp"
#include "transform/update_form.hpp"

namespace polyloom::tune {
namespace {

/// The body of `loop`, cut wherever no dependence leads backwards and no temporary is passed on.
std::vector<NameSet> separable_parts(const Nests& nests, const Loop& loop) {
  NameMap<size_t> position;
  std::vector<bool> is_tied(loop.body.size());  // To the item before.
  const auto tie = [&](size_t a, size_t b) {
    for (size_t i = std::min(a, b); i < std::max(a, b); ++i) is_tied[i + 1] = true;
  };
  for (size_t i = 0; i < loop.body.size(); ++i) {
    for (const Name statement : nests.statements_of(loop.body[i]))
      tie(position.try_emplace(statement, i).first->second, i);
  }
  for (const Dependence& each : nests.dependences()) {
    if (!position.contains(each.from) || !position.contains(each.to)) continue;
    const size_t from = position.at(each.from);
    const size_t to = position.at(each.to);
    if ((each.carrier == loop.name && to < from && !each.commutes) ||
        nests.private_to(each.variable).contains(loop.name)) {
      tie(from, to);
    }
  }
  std::vector<NameSet> parts;
  for (size_t i = 0; i < loop.body.size(); ++i) {
    if (!is_tied[i]) parts.emplace_back();
    parts.back() |= nests.statements_of(loop.body[i]);
  }
  return parts;
}

/// `loop`, and the loops inside it in `part` whose bounds depend on it.
std::vector<Name> loops_to_copy(const Nests& nests, Name loop, const NameSet& part) {
  std::vector<Name> copied{loop};
  for (const Name name : nests.loops()) {
    const Loop& inner = nests.loop(name);
    if (inner.statements.intersects(part) && inner.bounded_by.intersects(NameSet(copied)))
      copied.push_back(name);
  }
  return copied;
}

/// Returns whether it parted a loop that is not in `seen`.
bool distribute_next(Plan& plan, const DistributionTest& wanted, NameSet& seen) {
  const auto analysis = plan.nests();
  const Nests& nests = *analysis;
  NameSet changed;
  for (auto name = nests.loops().rbegin(); name != nests.loops().rend(); ++name) {
    const Loop& loop = nests.loop(*name);
    if (loop.is_reduced || loop.statements.intersects(changed) || !seen.insert(*name)) continue;
    const bool is_ordered = loop.kind == Loop::Kind::Carried && loop.carrier.empty();
    const std::vector<NameSet> parts = separable_parts(nests, loop);
    if (is_ordered || parts.size() < 2 || !wanted(nests, loop, parts)) continue;
    const auto part_all = [&] {
      for (size_t i = 1; i < parts.size(); ++i)
        plan.apply("duplicate_inames",
                   {listed(loops_to_copy(nests, *name, parts[i])), matching(parts[i])});
    };
    if (plan.unless_refused(part_all)) changed |= loop.statements;
  }
  return !changed.empty();
}

/// The loops around an update, from the innermost out, that leave its target where it is. A loop
/// that holds other statements, beside those in `scalars`, ends the search, unless no loop around
/// it could supply threads and lanes.
std::vector<Name> accumulating_loops(const Nests& nests, const Computation& update,
                                     const NameSet& scalars) {
  const NameSet indices = free_names(nests.kernel().statements.at(update.statement).targets[0]);
  std::vector<Name> loops;
  NameSet bounding;
  for (auto name = update.loops.rbegin(); name != update.loops.rend(); ++name) {
    const Loop& loop = nests.loop(*name);
    const bool is_alone = loop.statements - scalars == NameSet{update.statement};
    if (!is_alone && !(loop.kind == Loop::Kind::Update && loop.parent.empty())) break;
    if (indices.contains(*name)) {
      bounding |= loop.bounded_by;
    } else if (bounding.contains(*name) || loop.carrier.empty()) {
      break;
    } else {
      loops.insert(loops.begin(), *name);
    }
  }
  return loops;
}

/// The statements that set a scalar once, for use in the same iteration.
NameSet scalar_definitions(const Nests& nests) {
  NameMap<std::vector<const Statement*>> writers;
  for (const Statement& statement : nests.kernel().statements) {
    for (const Name name : written_names(statement)) writers[name].push_back(&statement);
  }
  std::vector<Name> ids;
  for (const auto& [name, all] : writers) {
    const Statement& only = *all.front();
    if (all.size() == 1 && only.targets == std::vector{Expr::variable(name)} &&
        !only.within.empty() && nests.private_to(name) == only.within &&
        reduction_inames(only).empty()) {
      ids.push_back(only.name);
    }
  }
  return NameSet(std::move(ids));
}

}  // namespace

void separate_reductions(Plan& plan) {
  if (!plan.kernel().rules.empty()) plan.apply("expand_subst", {});
  const Table<Statement> statements = plan.kernel().statements;
  NameSet occupied;
  for (const Statement& statement : statements) occupied |= statement.within;
  NameMap<NameSet> surroundings;
  for (const Statement& statement : statements) {
    const NameSet reduced = reduction_inames(statement);
    std::vector<Name> shared;
    for (const Name iname : reduced - statement.within) {
      const NameSet around = statement.within | reduced;
      if (occupied.contains(iname)
              ? !needs_statement_in(statements, statement, iname)
              : surroundings.try_emplace(iname, around).first->second != around)
        shared.push_back(iname);
    }
    if (shared.empty()) continue;
    plan.unless_refused([&] {
      plan.apply("duplicate_inames", {listed(shared), matching({statement.name})});
    });
  }
}

void distribute_loops(Plan& plan, const DistributionTest& wanted) {
  NameSet seen;
  while (distribute_next(plan, wanted, seen)) {
  }
}

bool frees_a_nest(const Nests& nests, const Loop& loop, const std::vector<NameSet>& parts) {
  const auto is_parallel = [&](const NameSet& part) {
    return std::none_of(
        nests.dependences().begin(), nests.dependences().end(), [&](const Dependence& each) {
          return each.carrier == loop.name && part.contains(each.from) && part.contains(each.to);
        });
  };
  const size_t depth = nests.path_to(loop.name).size();
  size_t deepest = 0;
  for (const Computation* each : nests.computations_in(loop.name))
    deepest = std::max(deepest, each->loops.size());
  for (const Computation* each : nests.computations_in(loop.name)) {
    const NameSet& part = *std::find_if(parts.begin(), parts.end(), [&](const NameSet& ids) {
      return ids.contains(each->statement);
    });
    if (each->loops.size() < deepest) continue;
    const Statement& statement = nests.kernel().statements.at(each->statement);
    const auto stays_put = [&](Name name) { return !mentions(statement.targets[0], name); };
    if (loop.kind != Loop::Kind::Parallel &&
        (is_parallel(part) || (as_update(statement) && stays_put(loop.name)))) {
      return true;
    }
    const NameSet inner(std::vector(each->loops.begin() + depth, each->loops.end()));
    for (const Reference& reference : each->references) {
      const size_t swept = (free_names(reference.expr) & inner).size();
      if (!reference.varies_with(loop.name) && swept >= 2) return true;
    }
  }
  return false;
}

void fold_updates(Plan& plan) {
  const auto analysis = plan.nests();
  const Nests& nests = *analysis;
  const NameSet scalars = scalar_definitions(nests);
  for (const Computation& update : nests.computations()) {
    if (update.reduction || !as_update(nests.kernel().statements.at(update.statement))) continue;
    // Where the terms read what outer loops update, the inner loops may still do.
    for (std::vector<Name> loops = accumulating_loops(nests, update, scalars); !loops.empty();
         loops.erase(loops.begin())) {
      NameSet inlined;
      for (const Name id : nests.loop(loops.front()).statements& scalars) {
        if (plan.kernel().statements.contains(id)) inlined.insert(id);
      }
      constexpr size_t most_inlined = 12;
      const auto fold = [&] {
        for (const Name id : inlined)
          plan.apply("assignment_to_subst", {nests.kernel().statements.at(id).targets[0]->name});
        if (!inlined.empty()) plan.apply("expand_subst", {});
        plan.apply("update_to_reduction", {listed(loops), matching({update.statement})});
      };
      if (inlined.size() <= most_inlined && plan.unless_refused(fold)) break;
    }
  }
}

void prepare_nests(Plan& plan) {
  plan.attempt("parting the loops", [&] {
    separate_reductions(plan);
    distribute_loops(plan, frees_a_nest);
    fold_updates(plan);
  });
}

}  // namespace polyloom::tune
