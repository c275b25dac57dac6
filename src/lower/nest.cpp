#include "lower/nest.hpp"

#include <algorithm>
#include <span>
#include <unordered_set>

#include "analysis/sub_groups.hpp"
#include "ir/walk.hpp"
#include "lower/barrier_guards.hpp"
#include "lower/full_tiles.hpp"
#include "lower/grid_loops.hpp"
#include "lower/statement_points.hpp"
#include "schedule/barriers.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

using poly::operator&;

/// What holds at some place in the nest.
struct NestContext {
  Conjunction known;
  NameSet defined;
  Conjunction bulk = {};  ///< What each stretch between barriers has yet to get a version for.
  mutable std::unordered_map<const Set*, Set> guards = {};

  [[nodiscard]] NestContext with(const Conjunction& more, Name iname = {}) const {
    NestContext inner{{}, defined, bulk};
    inner.known.reserve(known.size() + more.size());
    inner.known.insert(inner.known.end(), known.begin(), known.end());
    inner.known.insert(inner.known.end(), more.begin(), more.end());
    if (!iname.empty()) inner.defined.insert(iname);
    return inner;
  }
};

Affine simplified(const Affine& bound, const NestContext& context) {
  return bound.has_floor() && bound.mentions_any(context.defined)
             ? poly::simplify(bound, context.known)
             : bound;
}

using BodyBuilder = std::function<std::vector<Nest>(const NestContext&)>;

bool holds_barrier(const ScheduleNode& node) { return has_barrier(node); }

bool is_contradiction(const Conjunction& gist) {
  return gist.size() == 1 && gist[0].value.is_constant();
}

void move_to_end(std::vector<Nest>& nests, std::vector<Nest> more) {
  nests.insert(nests.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
}

std::vector<Nest> only(Nest nest) {
  std::vector<Nest> nests;
  nests.push_back(std::move(nest));
  return nests;
}

std::vector<Nest> guarded(const Set& condition, std::vector<Nest> body) {
  if (condition.empty() || body.empty()) return {};
  if (condition[0].empty()) return body;
  return only({.kind = Nest::Kind::Guard, .condition = condition, .body = std::move(body)});
}

bool is_stated(const Constraint& constraint, const Conjunction& known) {
  return std::ranges::any_of(
      known, [&](const Constraint& each) { return poly::obviously_implies(each, constraint); });
}

/// `build` under `constraints`, of which only those that are news get tested.
std::vector<Nest> under(const Conjunction& constraints, const NestContext& context,
                        const BodyBuilder& build) {
  const auto is_known = [&](const Constraint& each) { return is_stated(each, context.known); };
  if (std::ranges::all_of(constraints, is_known)) return build(context);
  const Conjunction test = poly::gist(constraints, context.known);
  return is_contradiction(test) ? std::vector<Nest>{} : guarded({test}, build(context.with(test)));
}

/// Two copies of `build`, of which the first may assume `bulk`.
std::vector<Nest> in_two_versions(const Conjunction& bulk, const NestContext& context,
                                  const BodyBuilder& build) {
  const Conjunction test = bulk.empty() ? bulk : poly::gist(bulk, context.known);
  if (test.empty() || is_contradiction(test)) return build(context);
  return only({.kind = Nest::Kind::Guard,
               .condition = {test},
               .body = build(context.with(test)),
               .otherwise = build(context)});
}

/// The bounds on `variable` from below if `sign` is 1, and from above if it is -1.
Conjunction side_of(Conjunction constraints, Name variable, int64_t sign) {
  std::erase_if(constraints, [&](const Constraint& each) {
    return each.value.coefficient(variable) * sign <= 0;
  });
  return constraints;
}

/// Where `value`, which `bounds` describe, is in neither slab of its loop. A slab of one iteration
/// is needed only where the tile that `variable` counts is not `full`.
Conjunction outside_slabs(const Iname& iname, Name variable, const Affine& value,
                          const poly::Bounds& bounds, const Conjunction& full) {
  Conjunction first = iname.first_slab == 1 ? side_of(full, variable, 1) : Conjunction();
  Conjunction last = iname.last_slab == 1 ? side_of(full, variable, -1) : Conjunction();
  if (iname.first_slab > 0 && first.empty()) {
    for (const Affine& bound : bounds.lower)
      first.push_back(at_least(value, bound + iname.first_slab));
  }
  if (iname.last_slab > 0 && last.empty()) {
    for (const Affine& bound : bounds.upper)
      last.push_back(at_most(value, bound - iname.last_slab));
  }
  return first & last;
}

class NestBuilder {
 public:
  NestBuilder(const Kernel& kernel, const IterationSpaces& spaces, const Grid& grid)
      : kernel_(kernel), spaces_(spaces), grid_(grid), points_(kernel, spaces, grid) {}

  std::vector<Nest> build_launch(const ScheduleNode& launch, const NameSet& host_inames) {
    NestContext context{kernel_.assumptions, host_inames};
    // No call can check an assumption about a temporary.
    std::erase_if(context.known,
                  [&](const Constraint& constraint) { return reads_data({constraint}); });
    for (const GridAxis& axis : grid_.axes) {
      if (!grid_.has_lane_loops) context = context.with(axis.bounds(), axis.variable);
    }
    NameSet slabbed;
    const std::vector<const Statement*> statements = statements_under(kernel_, launch.body);
    for (const Statement* statement : statements) {
      if (has_collective(kernel_, *statement)) collectives_.insert(statement);
      int64_t copies = 1;
      for (const Name name : statement->within) {
        const Iname& iname = kernel_.inames.at(name);
        copies *= 1 + (iname.first_slab > 0 ? 1 : 0) + (iname.last_slab > 0 ? 1 : 0);
        if (constexpr int64_t most = 4096; copies > most) {
          throw Error(ErrorKind::Limit,
                      fmt::format("slabs make more than {} copies of statement '{}'", most,
                                  statement->name),
                      {statement->span, "", "give slabs only to the innermost loops"});
        }
        if (iname.tag.kind == LoopTag::Kind::Group && iname.first_slab + iname.last_slab > 0)
          slabbed.insert(name);
      }
    }
    note_lane_bounds(statements);
    const auto is_fixed = [&](Name name) {
      const GridAxis* axis = grid_.axis_of(name);
      return axis != nullptr ? !axis->tag.is_local()
                             : kernel_.arguments.contains(name) || host_inames.contains(name);
    };
    if (slabbed.empty() && gains_from_slabs(launch, statements))
      group_bulk_ = full_tiles({}, points_.of(statements), is_fixed);
    for (const Name name : slabbed) {
      const IterationSpaces::Range range = spaces_.range(name).value_or(IterationSpaces::Range{});
      const Affine value = Affine(name).substitute(grid_.values);
      const Name tile = *(value.variables() - range.first.variables()).begin();
      const Conjunction full = full_tiles(tile, points_.of(statements), is_fixed);
      group_bulk_ = group_bulk_ & outside_slabs(kernel_.inames.at(name), tile, value,
                                                {{range.first}, range.last}, full);
    }
    return build_groups(launch.body, context, 0);
  }

 private:
  /// Whether the last group cuts a written-out loop short. OpenCL may run on a CPU, where a guard
  /// on each copy keeps the lanes from being vectorized.
  bool gains_from_slabs(const ScheduleNode& launch,
                        const std::vector<const Statement*>& statements) {
    if (kernel_.target.language != Target::Language::OpenCL) return false;
    NameSet groups;
    for (const GridAxis& axis : grid_.axes) {
      if (!axis.tag.is_local()) groups.insert(axis.variable);
    }
    if (groups.empty() || (!grid_.has_lane_loops && has_barrier(launch))) return false;
    const auto is_written_out = [&](Name name) {
      const Iname* iname = kernel_.inames.find(name);
      return iname != nullptr &&
             (iname->tag.kind == LoopTag::Kind::Ilp || iname->tag.kind == LoopTag::Kind::Unroll);
    };
    const auto cuts = [&](const Constraint& edge) {
      return edge.value.mentions_any(groups) &&
             std::ranges::any_of(edge.value.variables(), is_written_out);
    };
    return std::ranges::any_of(points_.of(statements), [&](const Set* points) {
      return points->size() == 1 && std::ranges::any_of(points->front(), cuts);
    });
  }

  std::vector<Nest> build_groups(const std::vector<ScheduleNode>& nodes, const NestContext& context,
                                 size_t depth) {
    if (!grid_.has_lane_loops || depth == grid_.axes.size() || grid_.axes[depth].tag.is_local()) {
      const bool synchronizes = std::any_of(nodes.begin(), nodes.end(), holds_barrier);
      return versioned_for(group_bulk_, synchronizes, context,
                           [&](const NestContext& inner) { return build(nodes, inner); });
    }
    const GridAxis& axis = grid_.axes[depth];
    // Built first: gcc 12 destroys a braced member twice if a later initializer throws.
    std::vector<Nest> body =
        build_groups(nodes[0].body, context.with(axis.bounds(), axis.variable), depth + 1);
    return only({.kind = Nest::Kind::Loop,
                 .source = nodes.data(),
                 .iname = axis.variable,
                 .bounds = {{0}, axis.last},
                 .body = std::move(body)});
  }

  /// PoCL 3 hangs or crashes on barriers in both arms of a branch, so OpenCL branches between them.
  std::vector<Nest> versioned_for(const Conjunction& bulk, bool synchronizes,
                                  const NestContext& context, const BodyBuilder& build_body) const {
    if (!synchronizes || grid_.has_lane_loops ||
        kernel_.target.language != Target::Language::OpenCL) {
      return in_two_versions(bulk, context, build_body);
    }
    return build_body({context.known, context.defined, context.bulk & bulk});
  }

  std::vector<Nest> build_between_barriers(std::span<const ScheduleNode> nodes,
                                           const NestContext& context) {
    std::vector<Nest> nests;
    for (auto first = nodes.begin(); first != nodes.end();) {
      const auto end = std::find_if(first, nodes.end(), holds_barrier);
      if (end == first) {
        move_to_end(nests, build(*first++, context));
        continue;
      }
      move_to_end(nests, in_two_versions(context.bulk, {context.known, context.defined},
                                         [&](const NestContext& inner) {
                                           return build({first, end}, inner);
                                         }));
      first = end;
    }
    return nests;
  }

  std::vector<Nest> build(std::span<const ScheduleNode> nodes, const NestContext& context) {
    if (!context.bulk.empty()) return build_between_barriers(nodes, context);
    std::vector<Nest> nests;
    for (const ScheduleNode& node : nodes) {
      for (Nest& next : build(node, context)) {
        if (!nests.empty() && share_guard(nests.back(), next)) {
          move_to_end(nests.back().body, std::move(next.body));
        } else {
          nests.push_back(std::move(next));
        }
      }
    }
    return nests;
  }

  [[nodiscard]] bool share_guard(const Nest& a, const Nest& b) const {
    return a.kind == Nest::Kind::Guard && b.kind == Nest::Kind::Guard && a.otherwise.empty() &&
           b.otherwise.empty() && a.condition == b.condition &&
           (!spaces_.has_bounding_temporaries() ||
            std::none_of(a.condition.begin(), a.condition.end(),
                         [&](const Conjunction& part) { return reads_data(part); }));
  }

  std::vector<Nest> build(const ScheduleNode& node, const NestContext& context) {
    if (node.kind == ScheduleNode::Kind::Barrier) {
      if (grid_.has_lane_loops) return {};
      return only({.kind = Nest::Kind::Barrier, .source = &node});
    }
    if (node.kind == ScheduleNode::Kind::Loop) {
      return build_loop(node.name, &node, statements_under(kernel_, node.body), context,
                        [&](const NestContext& inner) { return build(node.body, inner); });
    }
    const Statement& statement = kernel_.statements.at(node.name);
    if (statement.kind == Statement::Kind::NoOp) return {};
    return build_statement(statement, context);
  }

  /// Opens the statement's `ilp` loops and then its `vec` loop, and guards it with what is left.
  std::vector<Nest> build_statement(const Statement& statement, const NestContext& context) {
    const auto rank = [&](Name name) {
      return std::pair(kernel_.inames.at(name).tag.kind == LoopTag::Kind::Vector,
                       kernel_.inames.position(name));
    };
    Name next;
    for (const Name name : statement.within) {
      if (context.defined.contains(name) || !kernel_.inames.at(name).tag.is_interleaved()) continue;
      if (next.empty() || rank(name) < rank(next)) next = name;
    }
    if (!next.empty()) {
      return build_loop(next, nullptr, {&statement}, context, [&](const NestContext& inner) {
        return build_statement(statement, inner);
      });
    }
    const Set& points = points_.of(statement);
    const auto [guard, is_new] = context.guards.try_emplace(&points);
    if (is_new) guard->second = guard_for(points, context.known);
    return guarded(guard->second, only({.statement = &statement}));
  }

  static Set guard_for(const Set& points, const Conjunction& known) {
    Set guard;
    for (const Conjunction& whole : points) {
      Conjunction part;
      std::ranges::copy_if(whole, std::back_inserter(part),
                           [&](const Constraint& each) { return !is_stated(each, known); });
      if (!part.empty()) part = poly::gist(part, known);
      if (part.empty()) return {{}};
      if (!is_contradiction(part)) guard.push_back(std::move(part));
    }
    return guard;
  }

  std::vector<Nest> build_loop(Name iname, const ScheduleNode* source,
                               const std::vector<const Statement*>& statements,
                               const NestContext& context, const BodyBuilder& build_body) {
    const std::vector<const Set*> sets = points_.of(statements);
    const NameSet changing = bounds_written_by(statements);
    const bool exchanges =
        std::any_of(statements.begin(), statements.end(),
                    [&](const Statement* each) { return collectives_.contains(each); });
    const bool must_be_uniform = exchanges || (source != nullptr && has_barrier(*source));
    const bool rows_may_differ =
        must_be_uniform &&
        (source == nullptr || !has_barrier(*source, grid_.has_warps ? Scope::Local : Scope::Any));
    const auto is_hidden = [&](Name name) {
      const GridAxis* axis = grid_.axis_of(name);
      const bool is_lane =
          axis != nullptr && axis->tag.is_local() && (axis->tag.axis == 0 || !rows_may_differ);
      if (must_be_uniform && (is_lane || lane_bounds_.contains(name))) return true;
      return changing.contains(name) || ((axis != nullptr || kernel_.inames.contains(name)) &&
                                         !context.defined.contains(name));
    };
    const LoopConstraints common = loop_constraints(iname, sets, is_hidden, context.known);
    LoopHeader header{iname, source, must_be_uniform, build_body};
    const Iname* loop = kernel_.inames.find(iname);
    const auto is_fixed = [&](Name name) {
      const GridAxis* axis = grid_.axis_of(name);
      return !is_hidden(name) && (axis == nullptr || !axis->tag.is_local());
    };
    const bool has_slab = loop != nullptr && (loop->first_slab == 1 || loop->last_slab == 1);
    if (has_slab && loop->tag.kind == LoopTag::Kind::Unroll && !grid_.has_lane_loops) {
      // One test for all iterations lets a device have all their loads under way at once.
      return under(common.outside, context, [&](const NestContext& outer) {
        return in_two_versions(
            full_tiles({}, sets, is_fixed), outer,
            [&](const NestContext& inner) { return open(header, common.on_iname, inner); });
      });
    }
    if (has_slab) header.full_tiles = full_tiles(iname, sets, is_fixed);
    return under(common.outside, context, [&](const NestContext& inner) {
      return open_in_slabs(header, common.on_iname, inner);
    });
  }

  [[nodiscard]] NameSet bounds_written_by(const std::vector<const Statement*>& statements) const {
    if (!spaces_.has_bounding_temporaries()) return {};
    std::vector<Name> bounds;
    for (const Statement* statement : statements) {
      std::ranges::copy_if(written_names(*statement), std::back_inserter(bounds),
                           spaces_.affine_names());
    }
    return NameSet(std::move(bounds));
  }

  struct LoopHeader {
    Name iname;
    const ScheduleNode* source;
    bool has_barrier;
    BodyBuilder build_body;
    Conjunction full_tiles = {};
  };

  /// `is_fixed` tells the variables that have one value throughout a tile.
  [[nodiscard]] Conjunction full_tiles(Name tile, const std::vector<const Set*>& statements,
                                       const NameFilter& is_fixed) const {
    return where_tiles_are_full(
        tile, statements, [&](Name name) -> std::optional<std::pair<Affine, Affine>> {
          if (is_fixed(name)) return std::pair(Affine(name), Affine(name));
          if (const GridAxis* axis = grid_.axis_of(name)) {
            if (!axis->last[0].is_constant()) return std::nullopt;
            return std::pair(Affine(0), axis->last[0]);
          }
          const auto range = kernel_.inames.contains(name) ? spaces_.range(name) : std::nullopt;
          if (!range || !range->count.is_constant()) return std::nullopt;
          return std::pair(range->first, range->first + range->count - 1);
        });
  }

  std::vector<Nest> open_in_slabs(const LoopHeader& header, const Conjunction& constraints,
                                  const NestContext& context) {
    const Iname* iname = kernel_.inames.find(header.iname);
    if (iname == nullptr || iname->tag.is_concurrent() ||
        iname->first_slab + iname->last_slab == 0) {
      return open(header, constraints, context);
    }
    const Affine value(header.iname);
    const poly::Bounds bounds =
        poly::bounds_of(poly::gist(constraints, context.known), header.iname);
    const Conjunction bulk =
        poly::gist(outside_slabs(*iname, header.iname, value, bounds, header.full_tiles),
                   context.known & constraints);
    const Conjunction first = side_of(bulk, header.iname, 1);
    const Conjunction last = side_of(bulk, header.iname, -1);
    // Beside an inner loop one test costs nothing, and it saves a third copy.
    const bool holds_loop =
        std::any_of(header.source->body.begin(), header.source->body.end(),
                    [](const ScheduleNode& node) { return !node.body.empty(); });
    if (first.size() > 1 || last.size() > 1 || first.size() + last.size() != bulk.size() ||
        (bulk.size() == 2 && holds_loop && grid_.has_lane_loops) || bounds.lower.empty() ||
        bounds.upper.empty()) {
      LoopHeader versioned = header;
      versioned.build_body = [&](const NestContext& inner) {
        return versioned_for(bulk, header.has_barrier, inner, header.build_body);
      };
      return open(versioned, constraints, context);
    }
    const auto beyond = [](const Constraint& limit) { return Constraint{-limit.value - 1}; };
    std::vector<Nest> slabs;
    if (!first.empty()) slabs = open(header, constraints & beyond(first[0]), context);
    move_to_end(slabs, open(header, constraints & bulk, context));
    if (!last.empty())
      move_to_end(slabs, open(header, constraints & first & beyond(last[0]), context));
    return slabs;
  }

  std::vector<Nest> open(const LoopHeader& header, const Conjunction& all,
                         const NestContext& context) {
    const Name iname = header.iname;
    poly::Bounds bounds = poly::bounds_of(all, iname);
    const bool is_simplest = all.size() == 2 && (fixed_trip(bounds) || runs_to_a_size(bounds));
    const Conjunction constraints = is_simplest ? all : poly::gist(all, context.known);
    if (is_contradiction(constraints)) return {};
    if (!is_simplest) bounds = poly::bounds_of(constraints, iname);
    Nest loop{.kind = Nest::Kind::Loop, .source = header.source, .iname = iname};
    loop.trip = trip_of(iname, constraints, bounds, context);
    if (loop.trip) {
      if (loop.trip->count == 0) return {};
      loop.trip->first = simplified(loop.trip->first, context);
      const Affine step = Affine(iname) - loop.trip->first;
      const NestContext inner =
          context.with({at_least(step, 0), less_than(step, loop.trip->count)}, iname);
      loop.body = under(constraints, inner, header.build_body);
    } else {
      loop.bounds = std::move(bounds);
      for (std::vector<Affine>* side : {&loop.bounds.lower, &loop.bounds.upper}) {
        for (Affine& bound : *side) bound = simplified(bound, context);
      }
      if (loop.bounds.lower.empty() || loop.bounds.upper.empty())
        refuse_unbounded(header, loop.bounds.lower.empty());
      Conjunction captured = constraints;
      for (const Constraint& constraint : loop.bounds.rest) {
        // A condition of a stride's making is no news to the equality that the stride came from.
        if (std::erase(captured, constraint) > 0) continue;
        std::erase_if(captured, [](const Constraint& each) {
          return each.is_equality && each.value.has_floor();
        });
      }
      loop.body = under(loop.bounds.rest, context.with(captured, iname), header.build_body);
    }
    return loop.body.empty() ? std::vector<Nest>{} : only(std::move(loop));
  }

  [[nodiscard]] bool runs_to_a_size(const poly::Bounds& bounds) const {
    return bounds.lower.size() == 1 && bounds.upper.size() == 1 && bounds.lower[0].is_constant() &&
           bounds.upper[0].terms().size() == 1 &&
           kernel_.arguments.contains(bounds.upper[0].terms()[0].variable) && bounds.rest.empty() &&
           bounds.stride == 1;
  }

  /// For a loop that is written out: one that is tagged so, or that has a single iteration.
  [[nodiscard]] std::optional<FixedTrip> trip_of(Name name, const Conjunction& constraints,
                                                 const poly::Bounds& bounds,
                                                 const NestContext& context) const {
    using enum LoopTag::Kind;
    const Iname* iname = kernel_.inames.find(name);
    const LoopTag tag = iname != nullptr ? iname->tag : LoopTag{};
    const bool is_unrolled = tag.kind == Unroll || tag.kind == Ilp || tag.kind == Vector;
    std::optional<FixedTrip> whole;
    if (const auto range = is_unrolled ? spaces_.range(name) : std::nullopt;
        range && range->count.is_constant()) {
      whole = FixedTrip{range->first, std::max<int64_t>(range->count.constant(), 0)};
    }
    // The lanes must line up with those of privatized temporaries.
    if (whole && tag.kind == Vector) return whole;
    auto trip = fixed_trip(bounds);
    if (!trip && is_unrolled && !whole)
      trip = bounded_trip(name, bounds, context.known & constraints);
    // A fixed start gives privatized temporaries constant indices, which keeps them in registers.
    if (whole && (!trip || whole->count <= trip->count)) return whole;
    if (is_unrolled && !trip) {
      throw Error(ErrorKind::StaticValue,
                  fmt::format("loop '{}' cannot run as '{}': its length has no constant bound",
                              name, to_string(tag)),
                  {kernel_.domain_of(name).span, "",
                   "split it and tag the inner part, or use fix_parameters"});
    }
    return is_unrolled || (trip && trip->count <= 1) ? trip : std::nullopt;
  }

  [[noreturn]] void refuse_unbounded(const LoopHeader& header, bool below) const {
    const Span& span = kernel_.domain_of(header.iname).span;
    if (header.has_barrier && !lane_bounds_.empty()) {
      throw Error(ErrorKind::Unschedulable,
                  fmt::format("loop '{}' needs a barrier, but its length differs between lanes",
                              header.iname),
                  {span, "", "give each group one such loop, or keep the lanes' data apart"});
    }
    throw Error(ErrorKind::StaticValue,
                fmt::format("loop '{}' has no {} bound", header.iname, below ? "lower" : "upper"),
                {span, "",
                 spaces_.has_bounding_temporaries() ? "compute its bounds before the loop"
                                                    : "add one to its domain"});
  }

  [[nodiscard]] bool reads_data(const Conjunction& constraints) const {
    if (kernel_.temporaries.empty()) return false;
    const NameSet names = poly::variables_of(constraints);
    return std::any_of(names.begin(), names.end(),
                       [&](Name name) { return kernel_.temporaries.contains(name); });
  }

  /// An earlier launch may have assigned them.
  void note_lane_bounds(const std::vector<const Statement*>& statements) {
    std::unordered_set<Name, NameHash> bounds;
    for (const Statement* statement : statements) {
      for (const Name name : spaces_.bounding_temporaries(statement->within)) bounds.insert(name);
    }
    if (bounds.empty()) return;
    const auto is_lane = [&](Name name) { return kernel_.inames.at(name).tag.is_local(); };
    for (const Statement& writer : kernel_.statements) {
      if (std::none_of(writer.within.begin(), writer.within.end(), is_lane)) continue;
      for (const Name name : written_names(writer)) {
        if (bounds.contains(name) && kernel_.temporaries.at(name).space == AddressSpace::Private)
          lane_bounds_.insert(name);
      }
    }
  }

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  const Grid& grid_;
  StatementPoints points_;
  /// Temporaries that bound a loop and differ between lanes.
  std::unordered_set<Name, NameHash> lane_bounds_;
  std::unordered_set<const Statement*> collectives_;
  Conjunction group_bulk_;
};

}  // namespace

std::vector<Nest> build_nest(const Kernel& kernel, const IterationSpaces& spaces, const Grid& grid,
                             const ScheduleNode& launch, const NameSet& host_inames) {
  std::vector<Nest> nests = NestBuilder(kernel, spaces, grid).build_launch(launch, host_inames);
  if (kernel.target.language != Target::Language::OpenCL || grid.has_lane_loops ||
      !has_barrier(launch))
    return nests;
  return with_barriers_unguarded(std::move(nests));
}

}  // namespace polyloom
