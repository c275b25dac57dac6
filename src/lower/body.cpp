#include "lower/body.hpp"

#include <algorithm>

#include "analysis/functions.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "lower/branches.hpp"
#include "lower/idle_lanes.hpp"
#include "lower/known_sizes.hpp"
#include "lower/operations.hpp"
#include "lower/vectorize.hpp"
#include "schedule/barriers.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

using Nodes = std::vector<Node>;

struct UnrolledSize {
  int64_t statements = 0;
  int64_t nodes = 0;  ///< Counted only inside loops that are written out.
};

UnrolledSize count_unrolled(const Kernel& kernel, const std::vector<Nest>& nests,
                            bool is_copied = false) {
  UnrolledSize size;
  for (const Nest& nest : nests) {
    const int64_t copies = nest.trip ? std::max<int64_t>(nest.trip->count, 1) : 1;
    UnrolledSize one = count_unrolled(kernel, nest.body, is_copied || copies > 1);
    const UnrolledSize otherwise = count_unrolled(kernel, nest.otherwise, is_copied || copies > 1);
    one.statements += otherwise.statements + (nest.kind == Nest::Kind::Run ? 1 : 0);
    one.nodes += otherwise.nodes;
    if (nest.kind == Nest::Kind::Run && is_copied)
      for_each_node(nest.statement->value, [&](const Expr&) { ++one.nodes; });
    const auto multiplied = [&](int64_t count, int64_t most, const char* what) {
      if (copies == 1 || count <= most / copies) return count * copies;
      throw Error(
          ErrorKind::Limit,
          fmt::format("unrolling '{}' gives more than {} {}", nest.iname, most, what),
          {kernel.domain_of(nest.iname).span, "", "split it, and unroll only the inner part"});
    };
    size.statements += multiplied(one.statements, 200'000, "statements");
    size.nodes += multiplied(one.nodes, 5'000'000, "operands and operators");
  }
  return size;
}

/// Whether these nodes keep `array` in memory, by indexing it with a value that is no constant.
bool needs_address(const Storage& array, const Nodes& nodes) {
  const auto is_dynamic_access = [&](const Expr& node) {
    return node.is(ExprKind::Linear) && node->name == array.name && !evaluate(node[0]);
  };
  const auto holds_one = [&](const Expr& expr) {
    return expr && any_node(expr, is_dynamic_access);
  };
  return std::ranges::any_of(nodes, [&](const Node& node) {
    return holds_one(node.value) || std::ranges::any_of(node.targets, holds_one) ||
           needs_address(array, node.body) || needs_address(array, node.otherwise);
  });
}

/// Whether a compiler may run these nodes for several iterations in the lanes of a register.
bool suits_simd(const Nodes& nodes) {
  return std::all_of(nodes.begin(), nodes.end(), [](const Node& node) {
    if (node.kind == Node::Kind::Assign) {
      return node.statement->atomicity == Atomicity::None && node.targets.size() == 1 &&
             node.targets[0].is_access() && !node.targets[0]->type.is_vector();
    }
    // Clang gives all iterations one copy of an array that stays in memory.
    const auto is_in_memory = [&](const Storage& storage) {
      return !storage.alias_of.empty() || (storage.size && needs_address(storage, node.body));
    };
    return std::ranges::none_of(node.storage, is_in_memory) && node.kind != Node::Kind::Loop &&
           node.kind != Node::Kind::Code && node.kind != Node::Kind::Operation &&
           suits_simd(node.body) && suits_simd(node.otherwise);
  });
}

/// Whether two loops over independent iterations can be one, which passes over memory once.
bool run_alike(const Node& a, const Node& b) {
  return a.style == Node::LoopStyle::Independent && b.style == a.style && a.name == b.name &&
         a.value == b.value && a.last == b.last && a.step == b.step;
}

class BodyWriter {
 public:
  BodyWriter(const Kernel& kernel, const IterationSpaces& spaces, const CallPromises& promises,
             const LaunchPlan& plan)
      : kernel_(kernel),
        spaces_(spaces),
        promises_(promises),
        plan_(plan),
        on_host_(kernel.target.language == Target::Language::C),
        has_gangs_(kernel.target.language == Target::Language::Ispc),
        indices_(kernel, spaces, plan.grid, promises, plan.size_limits, plan.loop_type),
        addresses_(kernel, indices_, plan.storage, promises),
        operations_(plan.copies, indices_, addresses_),
        idle_lanes_(kernel, spaces, plan.lifetimes) {}

  Node write_function(const std::vector<Nest>& nests) {
    known_sizes_ = sizes_known_at_each_read(kernel_, spaces_, nests);
    Node function{.storage = storage_in(&plan_.launch)};
    function.storage.insert(function.storage.end(), plan_.copies.state.begin(),
                            plan_.copies.state.end());
    lanes_share_storage_ =
        std::any_of(function.storage.begin(), function.storage.end(), [](const Storage& storage) {
          return storage.on_heap && storage.space == AddressSpace::Private;
        });
    for (const Name iname : plan_.host_inames) indices_.declare(iname, false, kernel_.index_type);
    Expr groups = Expr::integer(1);
    for (const GridAxis& axis : plan_.grid.axes) {
      if (!axis.tag.is_local()) groups = groups * axis.size;
      for (const Name symbol : axis.last[0].variables()) {
        if (!plan_.grid.symbols.contains(symbol)) continue;
        function.body.push_back(let(symbol, plan_.loop_type, addresses_.exact(axis.size, true)));
      }
      if (on_host_ || (plan_.grid.has_lane_loops && axis.tag.is_local())) continue;
      function.body.push_back({.kind = Node::Kind::Index,
                               .name = axis.variable,
                               .type = plan_.loop_type,
                               .index = axis.tag});
    }
    if (!on_host_ || groups.is_integer(1) || plan_.is_worth_threads.is_integer(0)) {
      write_on_grid(nests, function.body, 0);
      return function;
    }
    Expr is_worthwhile = Expr::make(ExprKind::Greater, {groups, Expr::integer(1)});
    if (plan_.is_worth_threads.is(ExprKind::Greater))
      is_worthwhile = Expr::make(ExprKind::And, {is_worthwhile, plan_.is_worth_threads});
    Node threads{.kind = Node::Kind::Threads, .storage = std::exchange(function.storage, {})};
    if (!evaluate(is_worthwhile))
      threads.value = types().annotate(addresses_.exact(is_worthwhile, true));
    has_threads_ = true;
    write_on_grid(nests, threads.body, 0);
    function.body.push_back(std::move(threads));
    return function;
  }

 private:
  [[nodiscard]] const TypeScope& types() const { return indices_.types(); }

  /// Outside the loop of a lane axis only what all lanes agree on is read, so any lane will do.
  void write_on_grid(const std::vector<Nest>& nests, Nodes& out, size_t axis) {
    if (!plan_.grid.has_lane_loops || axis == plan_.grid.axes.size()) return write(nests, out);
    const Indices::Binding binding(indices_, plan_.grid.axes[axis].variable, Affine(0));
    write_on_grid(nests, out, axis + 1);
  }

  [[nodiscard]] std::vector<Storage> storage_in(const ScheduleNode* source) const {
    const auto found = plan_.storage.declared.find(source);
    if (found == plan_.storage.declared.end()) return {};
    std::vector<Storage> declared = found->second;
    for (Storage& storage : declared) {
      if (!storage.size) continue;
      const auto constant = evaluate(storage.size);
      storage.size = constant ? Expr::integer(*constant, int64)
                              : types().annotate(addresses_.exact(storage.size, true), int64);
    }
    return declared;
  }

  [[nodiscard]] Node let(Name name, const DType& type, const Expr& value) const {
    return {.kind = Node::Kind::Let,
            .name = name,
            .type = type,
            .value = types().annotate(value, type)};
  }

  void write(const std::vector<Nest>& nests, Nodes& out) {
    if (out.empty()) out.reserve(nests.size());
    for (const Nest& nest : nests) {
      switch (nest.kind) {
        case Nest::Kind::Run:
          write_run(*nest.statement, out);
          break;
        case Nest::Kind::Guard:
          write_branch(
              nest.condition, [&](Nodes& body) { write(nest.body, body); },
              [&](Nodes& otherwise) { write(nest.otherwise, otherwise); }, out);
          break;
        case Nest::Kind::Barrier:
          out.push_back(barrier(*nest.source));
          break;
        case Nest::Kind::Loop:
          if (auto copy = operations_.bulk_copy(nest)) {
            out.push_back(*std::move(copy));
          } else if (!nest.trip) {
            write_loop(nest, nest.bounds, out);
          } else if (tag_of(nest.iname).kind == LoopTag::Kind::Vector) {
            write_vector_loop(nest, out);
          } else {
            write_unrolled(nest, out);
          }
      }
    }
  }

  [[nodiscard]] Node barrier(const ScheduleNode& source) const {
    if (auto step = operations_.step(source)) return *std::move(step);
    return {.kind = Node::Kind::Barrier,
            .scope = plan_.grid.has_warps ? source.scope : Scope::Local,
            .memory = plan_.storage.moves_local_to_global ? Scope::Any : source.memory};
  }

  [[nodiscard]] LoopTag tag_of(Name name) const {
    const GridAxis* axis = plan_.grid.axis_of(name);
    return axis != nullptr ? axis->tag : kernel_.inames.at(name).tag;
  }

  using Writer = std::function<void(Nodes&)>;

  void write_branch(const Set& condition, const Writer& body, const Writer& otherwise, Nodes& out) {
    const Set open = indices_.resolve(condition);
    if (open.empty()) return otherwise(out);
    if (open[0].empty()) return body(out);
    Node branch{.kind = Node::Kind::If};
    body(branch.body);
    otherwise(branch.otherwise);
    if (branch.body.empty() && branch.otherwise.empty()) return;
    bool wide = false;
    for (const Conjunction& part : open) {
      for (const Constraint& constraint : part) {
        wide = wide || indices_.needs_wide(constraint.value);
        poly::for_each_variable(constraint.value, [&](Name name) {
          if (kernel_.temporaries.contains(name)) branch.is_pinned = true;
        });
      }
    }
    branch.value = types().annotate_bound(addresses_.exact(to_expr(open), wide));
    append_node(out, std::move(branch));
  }

  [[nodiscard]] Node run(const Statement& statement) const {
    if (statement.kind == Statement::Kind::Code) return code(statement);
    if (is_prefetch(statement)) return operations_.prefetch(statement.value[0]);
    Node node{.kind = Node::Kind::Assign, .statement = &statement};
    for (const Expr& target : statement.targets) {
      node.targets.push_back(types().annotate(addresses_.flatten(target)));
    }
    node.value = types().annotate(addresses_.flatten(statement.value),
                                  node.targets.size() == 1 ? node.targets[0]->type : DType{});
    return node;
  }

  [[nodiscard]] Node code(const Statement& statement) const {
    for (const Name name : statement.code_reads | written_names(statement)) {
      if (!plan_.storage.copies.contains(name) ||
          !kernel_.temporaries.at(name).base_storage.empty())
        continue;
      throw Error(ErrorKind::Unsupported,
                  fmt::format("the C statement '{}' cannot use '{}', which lives across a barrier",
                              statement.name, name),
                  {statement.span, "", "copy it to a temporary of its own first"});
    }
    Node block;
    for (const auto& [name, value] : statement.code_bindings) {
      const Expr flat = addresses_.flatten(value);
      if (!mentions(flat, name)) block.body.push_back(let(name, kernel_.index_type, flat));
    }
    block.body.push_back({.kind = Node::Kind::Code, .statement = &statement});
    return block;
  }

  /// A predicate as it is tested here.
  struct Test {
    Expr written;
    Expr typed;
    std::optional<int64_t> constant;
    NameSet reads;
    bool reads_array = false;
  };

  /// Neighbours often start with the same predicates, as the branches of an `elif` do.
  const std::vector<Test>& tests_of(const Statement& statement) {
    const std::vector<Expr>& predicates = statement.predicates;
    if (std::exchange(tested_at_, indices_.changes()) != indices_.changes()) tests_.clear();
    tests_.erase(std::ranges::mismatch(tests_, predicates, {}, &Test::written).in1, tests_.end());
    for (size_t i = tests_.size(); i < predicates.size(); ++i) {
      const Expr flat = addresses_.flatten(predicates[i]);
      Test& test = tests_.emplace_back(Test{predicates[i], types().annotate(flat, boolean),
                                            evaluate(flat), free_names(predicates[i])});
      test.reads_array = std::ranges::any_of(test.reads, [&](Name name) {
        const Variable* argument = kernel_.arguments.find(name);
        return argument != nullptr && argument->role != Variable::Role::Value;
      });
    }
    return tests_;
  }

  /// Where the nodes of a statement go at the end of `out`; null if it never runs here.
  Nodes* under_predicates(const Statement& statement, Nodes& out) {
    if (statement.predicates.empty()) return &out;
    const std::vector<Test>& tests = tests_of(statement);
    if (std::ranges::any_of(tests, [](const Test& test) { return test.constant == 0; }))
      return nullptr;
    const NameSet written = written_names(statement);
    const bool writes_shared = std::ranges::any_of(
        written, [&](Name name) { return !kernel_.find_variable(name)->base_storage.empty(); });
    const bool may_overlap =
        !promises_.disjoint_arrays &&
        std::ranges::any_of(written, [&](Name name) { return kernel_.arguments.contains(name); });
    Nodes* place = &out;
    for (const Test& test : tests) {
      const bool may_change =
          writes_shared || (may_overlap && test.reads_array) || test.reads.intersects(written);
      if (!test.constant) place = &branch_for(*place, test.typed, may_change);
    }
    return place;
  }

  void write_run(const Statement& statement, Nodes& out) {
    Node node = run(statement);
    if (statement.targets.size() == 1 && known_sizes_.contains(statement.targets[0]->name)) {
      indices_.note_assigned(kernel_.temporaries.at(statement.targets[0]->name),
                             addresses_.flatten(statement.value));
    }
    if (Nodes* place = under_predicates(statement, out))
      append_node(*place, operations_.asynchronous(statement, std::move(node)));
  }

  void write_predicated(const Statement& statement, Nodes nodes, Nodes& out) {
    Nodes* place = under_predicates(statement, out);
    if (place == nullptr) return;
    for (Node& node : nodes)
      append_node(*place, operations_.asynchronous(statement, std::move(node)));
  }

  /// One iteration, with the storage that lives no longer.
  void write_iteration(const Nest& loop, Nodes& out) {
    const std::vector<Storage> storage = storage_in(loop.source);
    if (storage.empty()) return write(loop.body, out);
    const auto in_block = [&](const std::vector<Nest>& nests, Nodes& nodes) {
      Node block{.storage = storage};
      write(nests, block.body);
      if (!block.body.empty()) nodes.push_back(with_condition_outside(std::move(block)));
    };
    if (loop.body.size() != 1 || loop.body[0].otherwise.empty()) return in_block(loop.body, out);
    // Picking lanes in the ragged version would keep the arrays of the other out of registers.
    const Nest& versions = loop.body[0];
    write_branch(
        versions.condition, [&](Nodes& body) { in_block(versions.body, body); },
        [&](Nodes& otherwise) { in_block(versions.otherwise, otherwise); }, out);
  }

  void write_unrolled(const Nest& loop, Nodes& out) {
    const Affine first = indices_.resolve(loop.trip->first);
    for (int64_t step = 0; step < loop.trip->count; ++step) {
      const Indices::Binding binding(indices_, loop.iname, first + step);
      write_iteration(loop, out);
    }
  }

  void write_lane_by_lane(const Nest& loop, Nodes& out) {
    // Only C can choose a lane of a vector at run time, and its compilers need the loop kept.
    constexpr int64_t most_lanes_written_out = 4;
    if (!on_host_ || loop.trip->count <= most_lanes_written_out) return write_unrolled(loop, out);
    write_loop(loop, {{loop.trip->first}, {loop.trip->first + (loop.trip->count - 1)}}, out);
  }

  void write_vector_loop(const Nest& loop, Nodes& out) {
    const VectorLoop lanes{loop.iname, indices_.resolve(loop.trip->first), loop.trip->count};
    Set condition = {{}};
    const Nest* inner = &loop.body.front();
    for (; inner->kind == Nest::Kind::Guard; inner = &inner->body.front()) {
      Set both;
      for (const Conjunction& outer : condition) {
        for (const Conjunction& part : inner->condition)
          both.push_back(poly::operator&(outer, part));
      }
      condition = std::move(both);
    }
    const auto is_uniform = [&](const Expr& predicate) { return !mentions(predicate, loop.iname); };
    const Statement* statement = inner->statement;
    const auto everywhere = in_all_lanes(condition, lanes);
    std::optional<VectorForm> form;
    if (everywhere && statement != nullptr &&
        std::all_of(statement->predicates.begin(), statement->predicates.end(), is_uniform)) {
      form = vectorize(kernel_, spaces_, promises_, indices_, addresses_, *statement, lanes);
    }
    if (!form) return write_lane_by_lane(loop, out);
    const auto anywhere = form->all_lanes_exist && idle_lanes_.stay_idle(*statement, loop.iname)
                              ? in_leading_lanes(condition, lanes)
                              : std::nullopt;
    const bool is_all_or_none = anywhere || (*everywhere == condition && form->conditions.empty());
    Set whole = anywhere.value_or(*everywhere);
    for (Conjunction& part : whole) part = poly::operator&(part, form->conditions);
    write_branch(
        whole, [&](Nodes& body) { write_predicated(*statement, std::move(form->nodes), body); },
        [&](Nodes& otherwise) {
          if (!is_all_or_none) write_lane_by_lane(loop, otherwise);
        },
        out);
  }

  /// The largest or smallest of `bounds`.
  [[nodiscard]] Expr tightest(std::vector<Affine> bounds, ExprKind kind, bool& wide) const {
    for (Affine& bound : bounds) {
      bound = indices_.resolve(bound);
      wide = wide || indices_.needs_wide(bound);
    }
    return extreme_of(kind, bounds);
  }

  void write_loop(const Nest& nest, const poly::Bounds& bounds, Nodes& out) {
    bool wide = plan_.loop_type == int64;
    Expr first = tightest(bounds.lower, ExprKind::Maximum, wide);
    const Expr last = tightest(bounds.upper, ExprKind::Minimum, wide);
    if (bounds.stride > 1) {
      const Expr gap = to_expr(indices_.resolve(bounds.offset)) - first;
      first = simplify_index(first +
                             Expr::make(ExprKind::Remainder, {gap, Expr::integer(bounds.stride)}));
    }
    const auto length = evaluate(last - first);
    if (length && *length < 0) return;
    Node loop{.kind = Node::Kind::Loop,
              .name = nest.iname,
              .type = plan_.loop_type,
              .value = types().annotate_bound(addresses_.exact(first, wide), plan_.loop_type),
              .last = types().annotate_bound(addresses_.exact(last, wide), plan_.loop_type),
              .step = bounds.stride};
    indices_.declare(nest.iname,
                     std::any_of(bounds.lower.begin(), bounds.lower.end(),
                                 [&](const Affine& bound) {
                                   return indices_.is_nonnegative(indices_.resolve(bound));
                                 }),
                     plan_.loop_type, indices_.range_between(first, last));
    const Indices::Binding binding(indices_, nest.iname, std::nullopt);
    write_iteration(nest, loop.body);
    const LoopTag tag = tag_of(nest.iname);
    if (loop.body.empty()) return;
    if (tag.kind == LoopTag::Kind::Group && !on_host_)
      return out.push_back({.body = std::move(loop.body)});
    if (tag.kind == LoopTag::Kind::Group) return out.push_back(as_group_loop(std::move(loop)));
    // PoCL's time to compile explodes with the number of barriers in a loop.
    const auto must_stay_rolled = [&] {
      return kernel_.target.language == Target::Language::OpenCL && nest.source != nullptr &&
             has_barrier(*nest.source);
    };
    if (tag.kind == LoopTag::Kind::UnrollHint && !must_stay_rolled()) {
      loop.style = Node::LoopStyle::Unrolled;
      loop.unroll = tag.axis;
    } else if (has_gangs_ && tag.is_local() && nest.iname == plan_.grid.axes.back().variable) {
      loop.style = Node::LoopStyle::Independent;
    } else if (plan_.grid.has_lane_loops && !has_gangs_ && tag.is_concurrent() &&
               !lanes_share_storage_ && suits_simd(loop.body)) {
      loop.style = Node::LoopStyle::Independent;
    }
    if (tag.kind == LoopTag::Kind::IlpLooped && !out.empty() && run_alike(out.back(), loop)) {
      for (Node& node : loop.body) append_node(out.back().body, std::move(node));
      return;
    }
    append_node(out, with_condition_outside(std::move(loop)));
  }

  /// The outermost one divides all groups among the threads.
  [[nodiscard]] Node as_group_loop(Node loop) const {
    if (!has_threads_ || loop.name != plan_.grid.axes[0].variable) return loop;
    loop.style = Node::LoopStyle::Shared;
    loop.is_uneven = plan_.has_uneven_groups;
    loop.collapse =
        static_cast<int>(std::count_if(plan_.grid.axes.begin(), plan_.grid.axes.end(),
                                       [](const GridAxis& axis) { return !axis.tag.is_local(); }));
    return loop;
  }

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  const CallPromises& promises_;
  const LaunchPlan& plan_;
  bool on_host_;
  bool has_gangs_;  ///< Groups are ISPC's tasks, and a gang runs the innermost loop of lanes.
  bool has_threads_ = false;
  bool lanes_share_storage_ = false;
  Indices indices_;
  Addresses addresses_;
  Operations operations_;
  IdleLanes idle_lanes_;
  NameSet known_sizes_;
  std::vector<Test> tests_;  ///< Of the last statement with predicates.
  size_t tested_at_ = 0;
};

}  // namespace

Node build_body(const Kernel& kernel, const IterationSpaces& spaces, const CallPromises& promises,
                const LaunchPlan& plan, const std::vector<Nest>& nests) {
  count_unrolled(kernel, nests);
  return BodyWriter(kernel, spaces, promises, plan).write_function(nests);
}

}  // namespace polyloom
