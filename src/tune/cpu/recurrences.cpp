#include "tune/cpu/recurrences.hpp"

#include <algorithm>

#include "ir/affine_expr.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom::tune {
namespace {

/// Calls `visit` on each write inside `loop`, with each read there of the same array.
template <class Visit>
void for_each_write_and_read(const Nests& nests, Name loop, Visit&& visit) {
  std::vector<const Reference*> all;
  for (const Computation* each : nests.computations_in(loop)) {
    for (const Reference& reference : each->references) all.push_back(&reference);
  }
  for (const Reference* write : all) {
    for (const Reference* read : write->is_write ? all : std::vector<const Reference*>()) {
      if (read->array() == write->array() && !read->is_write &&
          read->expr->operands.size() == write->expr->operands.size()) {
        visit(write->expr, read->expr);
      }
    }
  }
}

/// The one index, fixed by outer loops, that is read where `loop` is written; else null.
Expr pivot_of(const Nests& nests, const Loop& loop) {
  const NameSet around(nests.path_to(loop.parent));
  std::vector<Expr> pivots;
  for_each_write_and_read(nests, loop.name, [&](const Expr& write, const Expr& read) {
    for (size_t axis = 0; axis < write->operands.size(); ++axis) {
      if (write[axis] == Expr::variable(loop.name) && read[axis] != write[axis] &&
          std::count(pivots.begin(), pivots.end(), read[axis]) == 0) {
        pivots.push_back(read[axis]);
      }
    }
  });
  const auto is_fixed = [&](Name name) { return around.contains(name) || !nests.has_loop(name); };
  return pivots.size() == 1 && to_affine(pivots[0], is_fixed) ? pivots[0] : Expr();
}

/// How many steps each row must stay behind the one above; nothing if no number will do.
std::optional<int64_t> row_lag(const Nests& nests, Name rows, Name columns) {
  std::optional<int64_t> lag = 1;
  for_each_write_and_read(nests, rows, [&](const Expr& write, const Expr& read) {
    for (size_t axis = 0; lag && axis < write->operands.size(); ++axis) {
      if (!free_names(write[axis]).intersects({rows, columns})) continue;
      const std::optional<Affine> distance = to_affine(write[axis] - read[axis]);
      if (!distance || !distance->is_constant()) {
        lag.reset();
      } else if (mentions(write[axis], columns)) {
        lag = std::max(*lag, std::abs(distance->constant()) + 1);
      }
    }
  });
  return lag;
}

}  // namespace

void isolate_pivots(Plan& plan, const CpuModel& cpu) {
  constexpr int most_partitions = 2;
  auto nests = plan.nests();
  const std::vector<Name> loops = nests->loops();
  int partitions = 0;
  for (auto name = loops.rbegin(); name != loops.rend() && partitions < most_partitions; ++name) {
    const Loop& loop = nests->loop(*name);
    if (loop.kind != Loop::Kind::Carried || loop.carrier.empty() || loop.is_reduced ||
        nests->work_in(*name) < cpu.thread_start) {
      continue;
    }
    const Expr pivot = pivot_of(*nests, loop);
    if (!pivot) continue;
    const Plan before = plan;
    const Name after = plan.kernel().fresh_name(name->str() + "_after");
    const bool is_done = plan.attempt(fmt::format("the pivot of '{}'", *name), [&] {
      plan.apply("partition_iname", {*name, pivot});
    });
    if (is_done && plan.nests()->loop(after).kind == Loop::Kind::Parallel) {
      nests = plan.nests();
      ++partitions;
    } else {
      plan = before;
    }
  }
}

bool is_wavefront(const Nests& nests, Name loop) {
  const std::vector<Name> band = nests.band(loop);
  const auto is_recurrence = [&](Name name) {
    const Loop& each = nests.loop(name);
    constexpr int64_t least_length = 64;
    return each.kind == Loop::Kind::Carried && !each.carrier.empty() && each.span >= least_length &&
           each.bounded_by.empty() && !each.is_bounded_by_data &&
           nests.kernel().find_variable(each.carrier)->axes.size() >= 2;
  };
  const std::vector<Loop::Item>& body = nests.body(band.back());
  return band.size() == 2 && std::all_of(band.begin(), band.end(), is_recurrence) &&
         std::none_of(body.begin(), body.end(),
                      [](const Loop::Item& item) { return item.is_loop; }) &&
         row_lag(nests, band[0], band[1]);
}

void shape_wavefront(const CpuContext& context, Name loop) {
  Plan& plan = context.plan;
  const Name columns = context.nests.band(loop).back();
  const auto named = [&](Name base, const char* suffix) {
    return plan.kernel().fresh_name(base.str() + suffix);
  };
  const Name tile = named(loop, "_tile");
  const Name row = named(loop, "_row");
  const Name skewed = named(columns, "_skewed");
  const Name step = named(columns, "_step");
  const Name once = named(columns, "_part");
  const int64_t rows = std::max<int64_t>(plan.choose(loop.str() + ".rows", 6, {2, 4, 8}), 1);
  const Value ragged_ends = Value::List{1, 1};
  plan.apply("split_iname", {loop, rows},
             {{"outer_iname", tile}, {"inner_iname", row}, {"slabs", ragged_ends}});
  plan.apply("affine_map_inames",
             {columns, skewed,
              fmt::format("{} = {} + {}*{}", skewed, columns,
                          row_lag(context.nests, loop, columns).value_or(1), row)});
  plan.apply("split_iname", {skewed, 1},
             {{"outer_iname", step}, {"inner_iname", once}, {"slabs", ragged_ends}});
  plan.apply("prioritize_loops", {listed({tile, step, once, row})});
  plan.apply("tag_inames", {row.str() + ":unr"});
}

}  // namespace polyloom::tune
