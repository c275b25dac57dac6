#include <algorithm>
#include <deque>
#include <utility>

#include "analysis/deferred_types.hpp"
#include "analysis/elements.hpp"
#include "analysis/rules.hpp"
#include "analysis/size_tags.hpp"
#include "analysis/sizes.hpp"
#include "analysis/types.hpp"
#include "analysis/types_annotator.hpp"
#include "analysis/weak_arguments.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

bool is_untyped_value(const Variable& variable) {
  return variable.role == Variable::Role::Value && !variable.type.is_known();
}

bool has_far_bound(const Kernel& kernel, const Domain& domain) {
  return std::ranges::any_of(domain.constraints, [&](const Constraint& bound) {
    return std::abs(bound.value.constant()) >= narrow_size_limit &&
           std::ranges::any_of(bound.value.variables(),
                               [&](Name name) { return kernel.inames.contains(name); });
  });
}

void widen_indices(Kernel& kernel) {
  for (const Domain& domain : kernel.domains) {
    if (has_far_bound(kernel, domain)) kernel.index_type = int64;
  }
}

void type_size_parameters(Kernel& kernel) {
  if (std::none_of(kernel.arguments.begin(), kernel.arguments.end(), is_untyped_value)) return;
  for (const Name name : bound_and_layout_names(kernel)) {
    const Variable* argument = kernel.arguments.find(name);
    if (argument == nullptr || !is_untyped_value(*argument)) continue;
    kernel.arguments.edit(name, [&](Variable& size) { size.type = kernel.index_type; });
  }
}

/// Solves for the untyped variables, one strongly connected component at a time. Inside a
/// component, a variable that has only been given literals stays as weak as they are, so that
/// `total = 0.0` and `total = total + x[i]` give `total` the type of `x`.
class TypeSolver {
 public:
  TypeSolver(Kernel& kernel, bool is_last_chance)
      : kernel_(kernel), is_last_chance_(is_last_chance), owners_(type_owners(kernel)) {
    for (const Statement& statement : kernel.statements) add_writer(statement);
    for (size_t id = 0; id < writers_.size(); ++id) note_reads(writers_[id].value, id);
  }

  void solve() {
    const Table<Variable> before = kernel_.temporaries;
    for (size_t id = 0; id < unknowns_.size(); ++id) {
      if (unknowns_[id].order == 0) search_from(id);
    }
    settle_deferred_types(kernel_, before);
  }

 private:
  using Numbers = std::vector<size_t, PoolAllocator<size_t>>;
  static constexpr size_t nobody = SIZE_MAX;

  struct Unknown {
    Name name;
    Numbers writers = {};
    Numbers readers = {};
    Numbers needs = {};
    size_t order = 0;  ///< When the search reached it; 0 if it has not.
    size_t lowest = 0;
    size_t component = nobody;
    Typed strong_part = {};
    Typed weak_part = {};
  };
  struct Writer {
    const Statement* statement;
    Expr value;
    Numbers targets;  ///< `nobody` for those that are not to be inferred.
    size_t component = nobody;
    bool queued = false;
    bool resolved = false;
  };

  /// Variables that share a type are one unknown.
  [[nodiscard]] Expr with_owners(const Expr& expr) const {
    if (owners_.empty()) return expr;
    return rewrite(expr, [&](const Expr& node) {
      const auto found = node.is_access() ? owners_.find(node->name) : owners_.end();
      return found == owners_.end() ? node : node.with_name(found->second);
    });
  }

  /// A copy between two such variables says nothing about their type.
  [[nodiscard]] bool copies_shared_type(const Statement& statement) const {
    if (owners_.empty() || statement.targets.size() != 1) return false;
    const Expr& target = statement.targets[0];
    const Expr& value = statement.value;
    return target.is_access() && value.is_access() && target->name != value->name &&
           with_owners(target)->name == with_owners(value)->name;
  }

  void add_writer(const Statement& statement) {
    if (statement.kind != Statement::Kind::Assign || copies_shared_type(statement)) return;
    Writer writer{&statement, statement.value, {}};
    bool needed = false;
    for (const Expr& written : statement.targets) {
      const Expr target = with_owners(written);
      const Variable* variable = target.is_access() ? kernel_.find_variable(target->name) : nullptr;
      if (variable == nullptr || variable->type.is_known()) {
        writer.targets.push_back(nobody);
        continue;
      }
      const auto [entry, added] = ids_.try_emplace(target->name, unknowns_.size());
      if (added) unknowns_.push_back({target->name});
      unknowns_[entry->second].writers.push_back(writers_.size());
      writer.targets.push_back(entry->second);
      needed = true;
    }
    if (!needed) return;
    if (!kernel_.rules.empty()) writer.value = expand_rules(writer.value, kernel_.rules);
    writer.value = with_owners(writer.value);
    writers_.push_back(std::move(writer));
  }

  void note_reads(const Expr& expr, size_t writer) {
    if (!expr) return;
    if (!expr.is_access()) {
      for (const Expr& operand : expr->operands) note_reads(operand, writer);
      return;
    }
    const auto found = ids_.find(expr->name);
    if (found == ids_.end()) return;
    Numbers& readers = unknowns_[found->second].readers;
    if (!readers.empty() && readers.back() == writer) return;
    readers.push_back(writer);
    for (const size_t target : writers_[writer].targets) {
      if (target != nobody) unknowns_[target].needs.push_back(found->second);
    }
  }

  /// Tarjan's algorithm, which finishes a component after all that it needs.
  void search_from(size_t root) {
    std::vector<std::pair<size_t, size_t>> path;
    const auto enter = [&](size_t id) {
      unknowns_[id].order = unknowns_[id].lowest = ++clock_;
      open_.push_back(id);
      path.emplace_back(id, 0);
    };
    enter(root);
    while (!path.empty()) {
      const size_t id = path.back().first;
      Unknown& unknown = unknowns_[id];
      if (size_t& next = path.back().second; next < unknown.needs.size()) {
        const Unknown& needed = unknowns_[unknown.needs[next]];
        if (needed.order == 0) {
          enter(unknown.needs[next]);
          continue;
        }
        if (needed.component == nobody) unknown.lowest = std::min(unknown.lowest, needed.lowest);
        ++next;
        continue;
      }
      path.pop_back();
      if (unknown.lowest != unknown.order) continue;
      const auto first = std::find(open_.rbegin(), open_.rend(), id).base() - 1;
      solve_component({first, open_.end()}, id);
      open_.erase(first, open_.end());
    }
  }

  void solve_component(const std::vector<size_t>& members, size_t component) {
    for (const size_t id : members) {
      unknowns_[id].component = component;
      for (const size_t writer : unknowns_[id].writers) {
        writers_[writer].component = component;
        enqueue(writer);
      }
    }
    run_queue(component);
    // What only feeds on itself, as in `y[i] = y[i] + x[i]`, starts as a neutral literal.
    bool seeded = false;
    for (const size_t id : members) {
      if (provisional_.contains(unknowns_[id].name)) continue;
      publish(unknowns_[id], weak_integer(1));
      seeded = true;
      run_queue(component);
    }

    const bool resolved = std::all_of(members.begin(), members.end(), [&](size_t id) {
      const Numbers& writers = unknowns_[id].writers;
      return std::all_of(writers.begin(), writers.end(),
                         [&](size_t writer) { return writers_[writer].resolved; });
    });
    std::vector<Assignments> integers;
    for (const size_t id : members) {
      const auto entry = provisional_.extract(unknowns_[id].name);
      const Typed& value = entry.mapped();
      if (!resolved || (seeded && value.weak && !is_last_chance_)) continue;
      Variable variable = *kernel_.find_variable(entry.key());
      variable.type = type_to_hold(variable, value.expr->type);
      // A fetched Python float still takes the precision of what it is combined with.
      if (value.weak && !value.is_weak_integer() && is_staged(variable))
        variable.tags.push_back(weak_tag);
      // A counter of iterations needs as many bits as an iname.
      if (value.is_weak_integer() && variable.is_temporary() && unknowns_[id].writers.size() > 1 &&
          variable.type == int32 && kernel_.index_type == int64) {
        variable.type = int64;
      }
      if (variable.is_temporary() && variable.type == int32) integers.push_back(assignments_to(id));
      kernel_.put_variable(std::move(variable));
    }
    tag_sizes(kernel_, integers);
  }

  [[nodiscard]] Assignments assignments_to(size_t id) const {
    Assignments all{unknowns_[id].name};
    for (const size_t number : unknowns_[id].writers) {
      const Writer& writer = writers_[number];
      const auto result = std::ranges::find(writer.targets, id) - writer.targets.begin();
      all.sources.push_back({writer.statement, writer.value, static_cast<size_t>(result)});
    }
    for (const size_t need : unknowns_[id].needs) {
      if (unknowns_[need].component == unknowns_[id].component)
        all.reads.push_back(unknowns_[need].name);
    }
    return all;
  }

  void enqueue(size_t writer) {
    if (!std::exchange(writers_[writer].queued, true)) queue_.push_back(writer);
  }

  void run_queue(size_t component) {
    const Annotator annotator(kernel_, Annotator::Purpose::Inference, nullptr, &provisional_);
    for (; !queue_.empty(); queue_.pop_front()) {
      Writer& writer = writers_[queue_.front()];
      const std::vector<Typed> values = annotator.results(writer.value);
      writer.queued = false;
      writer.resolved = values.front().is_known();
      if (!writer.resolved) continue;
      if (values.size() != writer.targets.size()) {
        throw type_error(writer.value,
                         fmt::format("the statement assigns {} value(s) to {} target(s)",
                                     values.size(), writer.targets.size()));
      }
      for (size_t i = 0; i < values.size(); ++i) {
        const size_t target = writer.targets[i];
        if (target != nobody && unknowns_[target].component == component) {
          absorb(unknowns_[target], values[i], writer.value);
        }
      }
    }
  }

  void absorb(Unknown& unknown, const Typed& value, const Expr& where) {
    const auto join_types = [&](const Typed& a, const Typed& b) {
      if (!a.is_known() || !b.is_known()) return a.is_known() ? a : b;
      Typed both = combine(a, b);
      if (!both.is_known()) {
        throw type_error(where, fmt::format("'{}' is given values of both {} and {}", unknown.name,
                                            to_string(a.type), to_string(b.type)));
      }
      if (both.weak) both.expr = convert(a, both.type);
      return both;
    };
    Typed& part = value.weak ? unknown.weak_part : unknown.strong_part;
    part = join_types(part, value);
    if (!part.weak) part.type = type_to_hold(*kernel_.find_variable(unknown.name), part.type);

    Typed all = join_types(unknown.strong_part, unknown.weak_part);
    // `count = 0` should not leave a count in the 8 bits of what is added to it.
    if (unknown.weak_part.is_known() && all.type.is_integer() && all.type.bits < 32) {
      all.type = int32.with_lanes(all.type.lanes);
    }
    if (!all.weak) all.expr = Expr::variable(unknown.name).with_type(all.type);
    all.is_size = false;
    publish(unknown, std::move(all));
  }

  void publish(const Unknown& unknown, Typed value) {
    Typed& current = provisional_[unknown.name];
    if (current.type == value.type && current.weak == value.weak) return;
    current = std::move(value);
    for (const size_t reader : unknown.readers) {
      if (writers_[reader].component == unknown.component) enqueue(reader);
    }
  }

  Kernel& kernel_;
  bool is_last_chance_;
  NameMap<Name> owners_;
  NameMap<size_t> ids_;
  std::deque<Unknown, PoolAllocator<Unknown>> unknowns_;
  std::vector<Writer> writers_;
  std::vector<size_t> open_;
  size_t clock_ = 0;
  std::deque<size_t> queue_;
  NameMap<Typed> provisional_;
};

std::vector<Name> untyped_names(const Kernel& kernel) {
  std::vector<Name> names;
  for (const Table<Variable>* variables : {&kernel.arguments, &kernel.temporaries}) {
    for (const Variable& variable : *variables) {
      if (!variable.type.is_known()) names.push_back(variable.name);
    }
  }
  return names;
}

/// Throws for the first unknown name or function in a statement whose inputs all have types.
void blame_statements(const Kernel& kernel) {
  const TypeScope scope(kernel);
  for (const Statement& statement : kernel.statements) {
    try {
      static_cast<void>(scope.annotate(statement.value));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::TypeInference) throw;
    }
  }
}

}  // namespace

Kernel infer_types(Kernel kernel) {
  widen_indices(kernel);
  if (untyped_names(kernel).empty()) return kernel;
  type_size_parameters(kernel);
  TypeSolver(kernel, false).solve();
  return kernel;
}

Kernel complete_types(Kernel kernel) {
  widen_indices(kernel);
  if (untyped_names(kernel).empty()) return kernel;
  type_size_parameters(kernel);
  TypeSolver(kernel, true).solve();
  require_types(kernel);
  return kernel;
}

void require_types(const Kernel& kernel) {
  std::vector<Name> names = untyped_names(kernel);
  if (names.empty()) return;
  blame_statements(kernel);

  // The inputs are the cause, if there are any; the others would follow from them.
  std::vector<Name> written;
  for (const Statement& statement : kernel.statements) {
    for (const Name name : written_names(statement)) written.push_back(name);
  }
  const NameSet inputs = NameSet(names) - NameSet(std::move(written));
  if (!inputs.empty()) names = inputs.list();
  constexpr size_t most_shown = 10;
  const size_t hidden = names.size() - std::min(names.size(), most_shown);
  names.resize(names.size() - hidden);
  throw Error(ErrorKind::TypeInference,
              fmt::format("could not determine the type of {}{}", quoted_list(names),
                          hidden == 0 ? "" : fmt::format(", or of {} more", hidden)),
              {.span = kernel.find_variable(names.front())->span,
               .fix = fmt::format("give types, as in add_dtypes(kernel, {{\"{}\": \"float32\"}})",
                                  join(names, ","))});
}

}  // namespace polyloom
