#include "lower/lower.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_set>

#include "ir/transfer.hpp"
#include "ir/walk.hpp"
#include "lower/arguments.hpp"
#include "lower/body.hpp"
#include "lower/conditional_bounds.hpp"
#include "lower/exchanges.hpp"
#include "lower/grid_loops.hpp"
#include "lower/indices.hpp"
#include "lower/work.hpp"
#include "support/text.hpp"
#include "transform/large_sizes.hpp"

namespace polyloom {
namespace {

bool has_own_storage(const Variable& temporary) { return temporary.base_storage.empty(); }

class Lowering {
 public:
  Lowering(Schedule schedule, const IterationSpaces& spaces, const CallPromises& promises)
      : nodes_(std::move(schedule.nodes)),
        kernel_(
            with_explicit_layouts(with_wide_sizes(std::move(schedule.kernel), has_own_storage))),
        spaces_(kernel_, spaces),
        size_limits_(size_limits(kernel_)),
        loop_type_(choose_loop_type(kernel_, promises)),
        lifetimes_(find_lifetimes(kernel_, spaces_, nodes_)),
        spills_(find_spills(kernel_, spaces_, lifetimes_)),
        shared_storage_(find_shared_storage(kernel_)),
        tree_{kernel_, promises, constant_tables(kernel_), {}, {}} {
    pass_arguments();
    // A spilled value is found again by the lane with the same place in the same grid.
    if (!spills_.empty())
      common_grid_ = make_grid(kernel_, spaces_, statements_under(kernel_, nodes_));
    is_one_launch_ = nodes_.size() == 1 && nodes_[0].kind == ScheduleNode::Kind::Launch;
    tree_.host = lower_steps(nodes_, {});
  }

  LoopTree result() && { return std::move(tree_); }

 private:
  void pass_arguments() {
    const bool has_parts = std::ranges::any_of(kernel_.arguments, is_passed_in_parts);
    if (has_parts) tree_.kernel.arguments = {};
    for (const Variable& argument : kernel_.arguments) {
      first_parts_.push_back(has_parts ? tree_.kernel.arguments.size() : first_parts_.size());
      if (argument.role == Variable::Role::Value) values_.push_back(first_parts_.size() - 1);
      if (!has_parts) continue;
      for (Variable& part : passed_parts(argument)) tree_.kernel.arguments.put(std::move(part));
    }
    first_parts_.push_back(tree_.kernel.arguments.size());
  }

  std::vector<HostStep> lower_steps(std::vector<ScheduleNode>& nodes,
                                    const std::vector<Name>& inames) {
    std::vector<HostStep> steps;
    for (ScheduleNode& node : nodes) {
      if (node.kind == ScheduleNode::Kind::Launch) steps.push_back(lower_launch(node, inames));
      if (node.kind == ScheduleNode::Kind::Loop) steps.push_back(lower_host_loop(node, inames));
    }
    return steps;
  }

  /// Statements keep their own guards, so the loop only has to cover them.
  HostStep lower_host_loop(ScheduleNode& loop, std::vector<Name> inames) {
    std::vector<const Set*> points;
    for (const Statement* statement : statements_under(kernel_, loop.body)) {
      points.push_back(&spaces_.points(statement->within));
    }
    const auto is_hidden = [&](Name name) {
      return !kernel_.arguments.contains(name) &&
             std::count(inames.begin(), inames.end(), name) == 0;
    };
    const Conjunction constraints = loop_constraints(loop.name, points, is_hidden, {}).on_iname;
    const poly::Bounds bounds = poly::is_empty(constraints)
                                    ? poly::Bounds{{0}, {-1}}
                                    : poly::bounds_of(constraints, loop.name);
    if (bounds.lower.empty() || bounds.upper.empty()) {
      throw Error(
          ErrorKind::StaticValue,
          fmt::format(
              "loop '{}' holds a global barrier, so its bounds must follow from the arguments",
              loop.name),
          {kernel_.domain_of(loop.name).span});
    }
    inames.push_back(loop.name);
    return {.iname = loop.name,
            .first = extreme_of(ExprKind::Maximum, bounds.lower),
            .last = extreme_of(ExprKind::Minimum, bounds.upper),
            .body = lower_steps(loop.body, inames)};
  }

  /// Which accesses have to wait is found by the names of arrays, so no two may overlap.
  [[nodiscard]] bool may_copy_asynchronously(
      const std::vector<const Statement*>& statements) const {
    const Options& options = kernel_.options;
    return kernel_.target.language == Target::Language::Cuda && tree_.promises.disjoint_arrays &&
           !options.trace_assignments && !options.trace_assignment_values &&
           std::any_of(statements.begin(), statements.end(), [](const Statement* statement) {
             return is_asynchronous(statement->transfer);
           });
  }

  HostStep lower_launch(ScheduleNode& launch, const std::vector<Name>& inames) {
    const std::vector<const Statement*> statements = statements_under(kernel_, launch.body);
    const Grid own_grid = common_grid_ ? Grid() : make_grid(kernel_, spaces_, statements);
    const Grid& grid = common_grid_ ? *common_grid_ : own_grid;
    const bool opens_axes = grid.has_lane_loops && !grid.axes.empty();
    const bool copies_asynchronously = may_copy_asynchronously(statements);
    if (opens_axes) launch.body = with_grid_loops(kernel_, spaces_, grid, std::move(launch.body));
    const CopyProtocol copies = copies_asynchronously
                                    ? place_waits(kernel_, spaces_, grid, spills_, launch)
                                    : CopyProtocol();
    if (!is_one_launch_ || opens_axes || copies_asynchronously)
      lifetimes_ = find_lifetimes(kernel_, spaces_, {&launch, 1});

    const StoragePlan storage =
        plan_storage(kernel_, shared_storage_, grid, launch, lifetimes_, spills_);
    const bool may_use_threads = opens_axes && kernel_.target.language == Target::Language::C;
    const LaunchPlan plan{
        launch,
        grid,
        lifetimes_,
        storage,
        copies,
        NameSet(inames),
        size_limits_,
        loop_type_,
        may_use_threads ? is_worth_threads(kernel_, spaces_, statements, NameSet(inames)) : Expr(),
        may_use_threads && has_uneven_groups(kernel_, spaces_, statements)};
    const bool is_one_work_item = grid.has_lane_loops && !runs_on_host(kernel_.target);
    Function function{launch.name, parameters_of(statements, storage, inames),
                      (is_one_work_item ? Grid() : grid).sizes(LoopTag::Kind::Local),
                      build_body(kernel_, spaces_, tree_.promises, plan,
                                 build_nest(kernel_, spaces_, grid, launch, plan.host_inames))};
    HostStep step{.function = launch.name,
                  .groups = grid.sizes(LoopTag::Kind::Group),
                  .lanes = function.lanes};
    const Target::Language language = kernel_.target.language;
    if (language == Target::Language::Cuda || language == Target::Language::Sycl)
      step.dynamic_local_bytes = make_large_storage_dynamic(kernel_, function.body.storage);
    for (const Parameter& parameter : function.parameters) step.arguments.push_back(parameter.name);
    tree_.functions.push_back(std::move(function));
    return step;
  }

  /// One of several launches takes only the arrays that it uses, which C statements do not tell.
  [[nodiscard]] std::vector<size_t> arguments_taken(
      const std::vector<const Statement*>& statements) const {
    const auto is_code = [](const Statement* each) { return each->kind == Statement::Kind::Code; };
    const size_t count = kernel_.arguments.size();
    if (is_one_launch_ || std::ranges::any_of(statements, is_code)) {
      std::vector<size_t> all(count);
      std::iota(all.begin(), all.end(), 0);
      return all;
    }
    std::set<size_t> taken(values_.begin(), values_.end());
    for (const Statement* statement : statements) {
      for (const Name name : read_names(*statement) | written_names(*statement))
        taken.insert(kernel_.arguments.position(name));
    }
    return {taken.begin(), taken.lower_bound(count)};
  }

  std::vector<Parameter> parameters_of(const std::vector<const Statement*>& statements,
                                       const StoragePlan& storage,
                                       const std::vector<Name>& inames) {
    std::unordered_set<Name, NameHash> written;
    for (const Statement* statement : statements) {
      for (const Expr& target : statement->targets) written.insert(accessed(target)->name);
    }
    std::vector<Parameter> parameters;
    for (const size_t position : arguments_taken(statements)) {
      const bool is_written = written.contains(kernel_.arguments[position].name);
      for (size_t i = first_parts_[position]; i < first_parts_[position + 1]; ++i) {
        const Variable& part = tree_.kernel.arguments[i];
        parameters.push_back({&part, part.name, storage_type(part), is_written});
      }
    }
    for (const Variable& global : storage.global) {
      const Variable* known = tree_.kernel.temporaries.find(global.name);
      const bool is_own = known != nullptr && kernel_.temporaries.contains(global.name);
      if (known == nullptr) tree_.kernel.temporaries.put(global);
      parameters.push_back({&tree_.kernel.temporaries.at(global.name), global.name,
                            storage_type(global), !is_own || written.contains(global.name)});
    }
    for (const Name iname : inames) parameters.push_back({nullptr, iname, kernel_.index_type});
    return parameters;
  }

  std::vector<ScheduleNode> nodes_;
  Kernel kernel_;
  IterationSpaces spaces_;
  NameMap<SizeLimits> size_limits_;
  DType loop_type_;
  NameMap<Lifetime> lifetimes_;  ///< At first in all nodes, then in the present launch.
  NameSet spills_;
  SharedStorage shared_storage_;
  LoopTree tree_;
  std::vector<size_t> first_parts_;  ///< Where each argument starts among those that are passed.
  std::vector<size_t> values_;       ///< The positions of the value arguments.
  std::optional<Grid> common_grid_;
  bool is_one_launch_ = false;
};

}  // namespace

LoopTree lower(const Schedule& schedule, const IterationSpaces& spaces,
               const CallPromises& promises) {
  Schedule completed = with_exchanges(with_conditional_bounds_cleared(schedule, spaces));
  return Lowering(std::move(completed), spaces, promises).result();
}

}  // namespace polyloom
