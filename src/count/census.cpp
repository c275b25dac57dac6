#include "count/census.hpp"

#include <algorithm>

#include "analysis/conflicts.hpp"
#include "count/formula.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/integers.hpp"
#include "poly/sets.hpp"
#include "poly/unions.hpp"
#include "schedule/preprocess.hpp"
#include "support/hash.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom::counting {
namespace {

/// No user can write this tag.
const Tag& selected_tag() {
  static const Tag tag{"@counted"};
  return tag;
}

/// The statements that a reduction turns into inherit the tag, and so count with their host.
Program with_selection_tagged(const Program& program, const Match& within) {
  Program tagged = program;
  for (const Kernel& kernel : program.kernels) {
    tagged.kernels.put(edit_selected(kernel, Selection(kernel, within), [](Statement& statement) {
      statement.tags.push_back(selected_tag());
    }));
  }
  return tagged;
}

bool is_tagged_selected(const Statement& statement) {
  return std::count(statement.tags.begin(), statement.tags.end(), selected_tag()) > 0;
}

/// Where `index` is below the size of a hardware axis.
Set where_below(const Affine& index, const Expr& size) {
  if (const std::optional<Affine> limit = to_affine(size)) return {{less_than(index, *limit)}};
  Set set = where_below(index, size[0]);
  for (size_t operand = 1; operand < size->operands.size(); ++operand) {
    const Set more = where_below(index, size[operand]);
    if (size.is(ExprKind::Minimum)) {
      set = poly::intersect(set, more);
    } else {
      set.insert(set.end(), more.begin(), more.end());
    }
  }
  return set;
}

/// `ceil(factor*size/divisor)`, and 0 for a negative size.
Count scaled_size(const Census& census, const Expr& size, int64_t factor = 1, int64_t divisor = 1) {
  const Name step = "$step";
  const Set steps = where_below(floor_div(Affine(step, divisor), factor), size);
  return census.count(poly::intersect(steps, {{at_least(Affine(step), 0)}}), {step});
}

void collect_launches(const Kernel& kernel, const std::vector<ScheduleNode>& nodes,
                      std::vector<std::vector<const Statement*>>& launches) {
  for (const ScheduleNode& node : nodes) {
    if (node.kind == ScheduleNode::Kind::Launch) {
      collect_statements(kernel, node.body, launches.emplace_back());
    } else {
      collect_launches(kernel, node.body, launches);
    }
  }
}

}  // namespace

void collect_statements(const Kernel& kernel, const std::vector<ScheduleNode>& nodes,
                        std::vector<const Statement*>& statements) {
  for (const ScheduleNode& node : nodes) {
    if (node.kind == ScheduleNode::Kind::Run)
      statements.push_back(&kernel.statements.at(node.name));
    collect_statements(kernel, node.body, statements);
  }
}

Census::Census(const Program& program, CountOptions options)
    : options_(std::move(options)),
      kernel_(preprocess_finally(options_.within.kind == Match::Kind::All
                                     ? program
                                     : with_selection_tagged(program, options_.within),
                                 options_.entrypoint)),
      spaces_(kernel_),
      elements_(kernel_, spaces_) {
  for (const Iname& iname : kernel_.inames) {
    if (iname.tag.is_hardware()) append_missing(axes_, {iname.tag});
  }
  if (options_.subgroup_size.value_or(1) < 1) {
    throw Error(ErrorKind::ArgumentValue, "a subgroup needs at least one lane");
  }
  // A match that no written statement meets may name those that preprocessing adds.
  const bool goes_by_tag =
      std::any_of(kernel_.statements.begin(), kernel_.statements.end(), is_tagged_selected);
  bool has_match = kernel_.statements.empty();
  for (const Statement& statement : kernel_.statements) {
    if (goes_by_tag ? is_tagged_selected(statement) : options_.within.matches(kernel_, statement)) {
      add_work(statement);
      has_match = true;
    }
  }
  if (!has_match) doubts_.push_back({"no_match(count)", "'within' matches no statement"});
}

void Census::add_work(const Statement& statement) {
  if (statement.kind == Statement::Kind::Code) {
    doubts_.push_back(
        {fmt::format("count_omits_code({})", statement.name),
         fmt::format("statement '{}' is target code, which is not counted", statement.name)});
  }
  if (statement.kind != Statement::Kind::Assign) return;
  const Work& work = work_.emplace_back(work_of(kernel_, spaces_, statement));
  const auto is_doubtful = [&](const auto& event) { return !work.guards[event.guard].is_certain; };
  if (std::any_of(work.arithmetic.begin(), work.arithmetic.end(), is_doubtful) ||
      std::any_of(work.transfers.begin(), work.transfers.end(), is_doubtful)) {
    doubts_.push_back(
        {fmt::format("count_upper_bound({})", statement.name),
         fmt::format("a condition of statement '{}' is not affine, so its counts are upper bounds",
                     statement.name)});
  }
}

const Schedule& Census::schedule() {
  if (!schedule_) schedule_ = linearize(kernel_);
  return *schedule_;
}

std::vector<std::vector<const Statement*>> Census::statements_by_launch() {
  std::vector<std::vector<const Statement*>> launches;
  collect_launches(kernel_, schedule().nodes, launches);
  return launches;
}

Census::Launch& Census::launch_of(const Statement& statement) {
  if (launches_.empty()) {
    for (const std::vector<const Statement*>& members : statements_by_launch()) {
      for (const Statement* member : members) launch_numbers_[member->name] = launches_.size();
      launches_.push_back({make_grid(kernel_, spaces_, members)});
    }
  }
  return launches_[launch_numbers_.at(statement.name)];
}

Set Census::points(const Statement& statement, const Guard& guard) const {
  const Set& all = spaces_.points(statement.within);
  return guard.condition == Set{{}} ? all : poly::intersect(all, guard.condition);
}

NameSet Census::temporaries_in(const Set& set) const {
  NameSet temporaries;
  for (const Conjunction& part : set) {
    for (const Name name : poly::variables_of(part)) {
      if (kernel_.temporaries.contains(name)) temporaries.insert(name);
    }
  }
  return temporaries;
}

Count Census::count(const Set& set, const NameSet& inames) const {
  return with_data_symbols(count_points(set, inames, kernel_.assumptions), temporaries_in(set));
}

Count Census::runs(const Work& work, size_t guard, Granularity granularity, Redundancy redundancy) {
  const Statement& statement = *work.statement;
  const Count own = own_runs(statement, work.guards[guard], granularity);
  const auto has_own_iname = [&](const LoopTag& axis) {
    return std::any_of(statement.within.begin(), statement.within.end(),
                       [&](Name iname) { return kernel_.inames.at(iname).tag == axis; });
  };
  const bool may_repeat =
      granularity == Granularity::Subgroup ||
      (redundancy != Redundancy::Once && !std::all_of(axes_.begin(), axes_.end(), has_own_iname));
  return !axes_.empty() && may_repeat ? own * repetitions(statement, granularity, redundancy) : own;
}

uint64_t Census::Occasion::hash() const {
  uint64_t result = within.hash();
  for (const Conjunction& part : guard.condition) {
    for (const Constraint& constraint : part)
      result = hash_combine(result, constraint.value.hash());
  }
  return result;
}

Count Census::own_runs(const Statement& statement, const Guard& guard, Granularity granularity) {
  Occasion occasion{statement.within, guard, granularity};
  if (const auto known = known_runs_.find(occasion); known != known_runs_.end())
    return known->second;
  NameSet lanes;
  for (const Name iname : statement.within) {
    if (granularity == Granularity::Subgroup && kernel_.inames.at(iname).tag.is_local())
      lanes.insert(iname);
  }
  const Set all = points(statement, guard);
  const Count runs =
      count(lanes.empty() ? all : poly::project_union(all, lanes), statement.within - lanes);
  return known_runs_[std::move(occasion)] = guard.is_certain ? runs : at_most(runs);
}

Count Census::repetitions(const Statement& statement, Granularity granularity,
                          Redundancy redundancy) {
  Launch& launch = launch_of(statement);
  Count product = 1;
  if (granularity == Granularity::Subgroup) {
    if (!launch.subgroups) launch.subgroups = subgroups_of(launch.grid);
    product = *launch.subgroups;
  }
  for (const GridAxis& axis : launch.grid.axes) {
    const auto is_on_axis = [&](Name iname) { return kernel_.inames.at(iname).tag == axis.tag; };
    const auto has_own_copy = [&](const Expr& target) {
      return is_replicated(*kernel_.find_variable(accessed(target)->name), axis.tag);
    };
    if (std::any_of(statement.within.begin(), statement.within.end(), is_on_axis)) continue;
    if (granularity == Granularity::Subgroup && axis.tag.is_local()) continue;
    if (redundancy == Redundancy::EveryAxis ||
        (redundancy == Redundancy::AsGenerated &&
         std::any_of(statement.targets.begin(), statement.targets.end(), has_own_copy))) {
      product = product * scaled_size(*this, axis.size);
    }
  }
  return product;
}

Count Census::subgroups_of(const Grid& grid) const {
  const int64_t subgroup_size = options_.subgroup_size.value_or(1);
  int64_t fixed_lanes = 1;
  std::vector<Expr> open_sizes;
  for (const Expr& size : grid.sizes(LoopTag::Kind::Local)) {
    if (const std::optional<int64_t> lanes = evaluate(size)) {
      fixed_lanes = poly::checked_multiply(fixed_lanes, std::max<int64_t>(*lanes, 0));
    } else {
      open_sizes.push_back(size);
    }
  }
  if (open_sizes.empty() || fixed_lanes % subgroup_size == 0) {
    Count subgroups = poly::divide_up(fixed_lanes, subgroup_size);
    for (const Expr& size : open_sizes) subgroups = subgroups * scaled_size(*this, size);
    return subgroups;
  }
  if (open_sizes.size() == 1) return scaled_size(*this, open_sizes[0], fixed_lanes, subgroup_size);
  throw Error(ErrorKind::Unsupported,
              fmt::format("cannot count the subgroups of a group of {} by {} lanes",
                          to_string(open_sizes[0]), to_string(open_sizes[1])),
              {.fix = "give one of them a value with fix_parameters, or leave out subgroup_size"});
}

}  // namespace polyloom::counting
