#include <algorithm>

#include "gemm/chain/plans.hpp"
#include "gemm/chain/row_step.hpp"

namespace polyloom::gemm {
namespace {

constexpr int64_t wanted_threads = 128;
/// Enough for any device, and few enough that a group's products of shared matrices serve long.
constexpr int64_t most_groups = 4096;

/// As many rows to a lane as leave the group enough threads.
GroupShape shape_for(const Machine& machine, const std::vector<Step>& steps,
                     int64_t most_elements) {
  int64_t height = 1;
  for (const Step& step : steps) height = std::max(height, step.rows.size());
  const int64_t threads = std::min(wanted_threads, machine.threads_per_group);
  GroupShape shape{.groups = most_groups};
  for (int64_t rows = std::clamp<int64_t>(height / 8, 1, most_rows_per_lane); rows > 0; --rows) {
    shape.lanes = std::min(divide_up(height, rows), threads);
    shape.teams = shape.elements = std::min(threads / shape.lanes, most_elements);
    if (4 * shape.lanes * shape.teams >= 3 * threads) break;
  }
  return shape;
}

/// For intermediates that are too large: a few columns of the result at a time.
Plan plan_in_panels(const Problem& problem) {
  const Operation& operation = problem.operation;
  const Chain chain = associate(operation, Grouping::FromTheRight);
  std::vector<Step> steps = steps_of(chain, operation.result);
  int64_t column_bytes = 0;
  for (const Step& step : steps) {
    if (step.target) column_bytes += round_up(step.rows.size() * operation.type.size(), 16);
  }
  const int64_t room = problem.machine.static_shared_bytes;
  if (column_bytes > room) {
    throw GenerationError(
        fmt::format(
            "one column of each intermediate product takes {} bytes, but a group of {} has {}",
            column_bytes, problem.machine.architecture, room),
        "split the sum into several operations");
  }
  int64_t width = std::min(operation.result.width(), room / std::max<int64_t>(column_bytes, 1));
  while (operation.result.width() % width != 0) --width;
  GroupKernel group(problem, chain, "panels", shape_for(problem.machine, steps, 1));
  group.open_rounds();
  group.kernel.loop("panel", operation.result.width() / width);
  group.kernel.add("for panel");
  const std::string first_column = fmt::format("{}*panel", width);
  group.places.hold_only_columns(first_column, width);
  for (Step& step : steps) {
    if (step.target) group.places.hold(*step.target, AddressSpace::Local, 1);
    step.columns = {0, width};
    add_row_step(group, step, first_column);
  }
  group.kernel.add("end");
  return group.finish();
}

}  // namespace

Plan portable_chain_plan(const Problem& problem) {
  const Chain chain = associate(problem.operation);
  const std::vector<Step> steps = steps_of(chain, problem.operation.result);
  const LocalBytes bytes = local_bytes_of(chain, steps, problem.operation.type);
  const int64_t most_elements = (problem.machine.static_shared_bytes - bytes.shared) /
                                std::max<int64_t>(bytes.per_element, 1);
  if (most_elements < 1) return plan_in_panels(problem);

  GroupKernel group(problem, chain, "chain", shape_for(problem.machine, steps, most_elements));
  for (const Step& step : steps) {
    if (step.target) group.places.hold(*step.target, AddressSpace::Local, group.shape.elements);
    if (group.is_shared(step)) add_row_step(group, step);
  }
  group.open_rounds();
  for (const Step& step : steps) {
    if (!group.is_shared(step)) add_row_step(group, step);
  }
  return group.finish();
}

std::vector<Plan> chain_plans(const Problem& problem, Settings& settings) {
  std::vector<Plan> plans = matrix_chain_plans(problem, settings);
  if (plans.empty()) plans.push_back(portable_chain_plan(problem));
  return plans;
}

}  // namespace polyloom::gemm
