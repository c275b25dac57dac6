#include "tune/fusion.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "tune/prepare.hpp"

namespace polyloom::tune {
namespace {

/// Each round analyses the kernel anew.
constexpr int most_fusion_rounds = 12;

struct ArrayUse {
  const Computation* computation;
  const Reference* reference;
};

struct ArrayUses {
  std::vector<ArrayUse> writes;
  std::vector<ArrayUse> reads;
};

NameMap<ArrayUses> uses_by_array(const std::vector<const Computation*>& computations) {
  NameMap<ArrayUses> uses;
  for (const Computation* each : computations) {
    for (const Reference& reference : each->references) {
      ArrayUses& known = uses[reference.array()];
      (reference.is_write ? known.writes : known.reads).push_back({each, &reference});
    }
  }
  return uses;
}

double bytes_of(const Nests& nests, const ArrayUse& use) {
  return nests.footprint(*use.reference, NameSet(use.computation->loops));
}

bool is_worth_inlining(const Nests& nests, const ArrayUses& uses, double cache_bytes) {
  if (uses.writes.size() != 1 || uses.reads.empty()) return false;
  const Computation& producer = *uses.writes[0].computation;
  const bool reduces = !reduction_inames(nests.kernel().statements.at(producer.statement)).empty();
  double reads = 0;
  for (const ArrayUse& read : uses.reads) {
    if (!read.reference->is_affine() || (reduces && read.computation->reduction)) return false;
    reads += read.computation->points;
  }
  const double repeats = reads / producer.points;
  if (repeats <= 1.25) return true;
  constexpr double cost_of_a_round_trip = 96;
  const double cost = producer.operations + static_cast<double>(producer.references.size());
  return !reduces && repeats * cost <= cost_of_a_round_trip &&
         bytes_of(nests, uses.writes[0]) > cache_bytes;
}

/// Takes the arrays whose costs do not depend on each other. Returns whether there was any.
bool inline_some(Plan& plan, double cache_bytes, NameSet& tried) {
  const auto analysis = plan.nests();
  const Nests& nests = *analysis;
  std::vector<const Computation*> all;
  for (const Computation& each : nests.computations()) all.push_back(&each);
  NameMap<ArrayUses> uses = uses_by_array(all);
  NameSet changed;
  // From the last back, so that each knows how often it would be repeated in the end.
  for (auto each = all.rbegin(); each != all.rend(); ++each) {
    for (const Reference& written : (*each)->references) {
      const Name array = written.array();
      if (!written.is_write || written.expr->operands.empty() || tried.contains(array) ||
          !nests.kernel().temporaries.contains(array)) {
        continue;
      }
      NameSet readers;
      for (const ArrayUse& read : uses[array].reads) readers.insert(read.computation->statement);
      if (readers.intersects(changed)) continue;
      tried.insert(array);
      if (is_worth_inlining(nests, uses[array], cache_bytes) &&
          plan.unless_refused([&] { plan.apply("assignment_to_subst", {array}); })) {
        changed.insert((*each)->statement);
      }
    }
  }
  if (!plan.kernel().rules.empty()) plan.apply("expand_subst", {});
  return !changed.empty();
}

bool walk_in_step(const Nests& nests, Name first, Name second, double cache_bytes) {
  for (const Name name : {first, second}) {
    const Loop& loop = nests.loop(name);
    if (loop.kind != Loop::Kind::Parallel || frees_a_nest(nests, loop, {loop.statements}))
      return false;
  }
  if (nests.loop(first).span != nests.loop(second).span) return false;
  const auto is_slowest = [&](const Reference& reference, Name loop) {
    const std::vector<Name> band = nests.band(loop);
    return std::all_of(band.begin(), band.end(), [&](Name other) {
      return std::abs(reference.stride(other).value_or(0)) <=
             std::abs(reference.stride(loop).value_or(0));
    });
  };
  for (const Computation* a : nests.computations_in(first)) {
    for (const Computation* b : nests.computations_in(second)) {
      for (const Reference& x : a->references) {
        for (const Reference& y : b->references) {
          if (x.array() == y.array() && x.stride(first).value_or(0) != 0 &&
              x.stride(first) == y.stride(second) && is_slowest(x, first) &&
              is_slowest(y, second) &&
              std::max(bytes_of(nests, {a, &x}), bytes_of(nests, {b, &y})) > cache_bytes) {
            return true;
          }
        }
      }
    }
  }
  return false;
}

/// Returns whether it fused a pair that is not in `tried`.
bool fuse_next(Plan& plan, double cache_bytes, NameSet& tried, NameSet& fused) {
  const auto analysis = plan.nests();
  const Nests& nests = *analysis;
  std::vector<Name> parents = nests.loops();
  // Inside a parallel loop, what one iteration touches is in the cache already.
  std::erase_if(parents, [&](Name name) { return nests.loop(name).kind != Loop::Kind::Carried; });
  parents.emplace_back();
  for (const Name parent : parents) {
    const std::vector<Loop::Item>& body = nests.body(parent);
    for (size_t i = 1; i < body.size(); ++i) {
      const Name first = body[i - 1].name;
      const Name second = body[i].name;
      if (!body[i - 1].is_loop || !body[i].is_loop || !tried.insert(second) ||
          !walk_in_step(nests, first, second, cache_bytes)) {
        continue;
      }
      const Plan before = plan;
      bool stays_parallel = false;
      plan.unless_refused([&] {
        plan.apply("rename_iname", {second, first}, {{"existing_ok", true}});
        const auto new_analysis = plan.nests();
        const Nests& after = *new_analysis;
        // A temporary that looks private now may have carried values from one loop to the other.
        const auto was_shared = [&](const Variable& temporary) {
          return after.private_to(temporary.name).contains(first) &&
                 !nests.private_to(temporary.name).intersects({first, second});
        };
        const Table<Variable>& temporaries = after.kernel().temporaries;
        stays_parallel = after.loop(first).kind == Loop::Kind::Parallel &&
                         std::none_of(temporaries.begin(), temporaries.end(), was_shared);
      });
      if (stays_parallel) return fused.insert(first), true;
      plan = before;
    }
  }
  return false;
}

/// Drops the axis of each temporary that only one iteration of `loop` at a time uses.
void shrink_temporaries(Plan& plan, const Nests& nests, Name loop) {
  const NameSet& inside = nests.loop(loop).statements;
  NameMap<ArrayUses> uses = uses_by_array(nests.computations_in(loop));
  NameSet used_outside;
  for (const Statement& statement : nests.kernel().statements) {
    if (!inside.contains(statement.name))
      used_outside |= read_names(statement) | written_names(statement);
  }
  for (const Variable& temporary : nests.kernel().temporaries) {
    const std::vector<ArrayUse>& writes = uses[temporary.name].writes;
    if (writes.empty() || used_outside.contains(temporary.name) ||
        !writes[0].reference->varies_with(loop) || temporary.space != AddressSpace::Auto) {
      continue;
    }
    plan.unless_refused([&] {
      plan.apply("unprivatize_temporaries_with_inames", {loop, temporary.name});
    });
  }
}

}  // namespace

void inline_producers(Plan& plan, double cache_bytes) {
  const Table<Variable>& temporaries = plan.kernel().temporaries;
  if (std::all_of(temporaries.begin(), temporaries.end(), [](const Variable& temporary) {
        return temporary.shape == Variable::Shape::Known && temporary.axes.empty();
      })) {
    return;
  }
  plan.attempt("computing temporaries where they are read", [&] {
    NameSet tried;
    for (int round = 0; round < most_fusion_rounds && inline_some(plan, cache_bytes, tried);)
      ++round;
  });
}

void fuse_neighbours(Plan& plan, double cache_bytes) {
  if (plan.kernel().statements.size() < 2) return;
  plan.attempt("fusing loops", [&] {
    NameSet tried;
    NameSet fused;
    for (int round = 0; round < most_fusion_rounds && fuse_next(plan, cache_bytes, tried, fused);)
      ++round;
    if (fused.empty()) return;
    const auto analysis = plan.nests();
    const Nests& nests = *analysis;
    for (const Name loop : fused) shrink_temporaries(plan, nests, loop);
  });
}

}  // namespace polyloom::tune
