#include "transform/staging.hpp"

#include <algorithm>

#include "analysis/substitution.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

using poly::operator&;

/// What it takes for an expression to be evaluated safely.
struct Demands {
  Conjunction bounds;
  std::vector<Expr> tests;  ///< Bounds on indices that are not affine, innermost first.
  bool is_straight = true;  ///< Each access happens just once, so `bounds` are all needed.
  bool is_known = true;     ///< There are no other demands.
};

Demands demands_of(const Kernel& kernel, const IterationSpaces& spaces, const Expr& value) {
  using enum ExprKind;
  const NameFilter plain = loops_and_parameters(kernel, spaces);
  const NameFilter admits = [&](Name name) { return name.str().starts_with('@') || plain(name); };
  Demands demands;
  for_each_node(value, [&](const Expr& node) {
    if (node.is(Conditional) || node.is(And) || node.is(Or) || node.is(Reduction)) {
      demands.is_straight = false;
    }
    if (node.is(Linear) || ((node.is(FloorDivide) || node.is(Remainder)) && !evaluate(node[1]))) {
      demands.is_known = false;
    }
    const polyloom::Variable* array =
        node.is(Subscript) ? kernel.find_variable(node->name) : nullptr;
    for (size_t i = 0; array != nullptr && i < node->operands.size(); ++i) {
      const Axis axis = i < array->axes.size() ? array->axes[i] : Axis{};
      const auto index = to_affine(axis.base ? node[i] - axis.base : node[i], admits);
      const auto extent = to_affine(axis.extent, admits);
      demands.is_known = demands.is_known && extent;
      if (extent && !index) {
        const Expr offset = axis.base ? widened_index(kernel, node[i]) - axis.base : node[i];
        demands.tests.insert(demands.tests.begin(),
                             {Expr::make(GreaterEqual, {offset, Expr::integer(0)}),
                              Expr::make(Less, {offset, axis.extent})});
      }
      if (!index || !extent) continue;
      demands.bounds.push_back(at_least(*index, 0));
      demands.bounds.push_back(less_than(*index, *extent));
    }
  });
  return demands;
}

}  // namespace

Conjunction known_around(const Kernel& kernel, const IterationSpaces& spaces,
                         const Footprint& footprint, const NameSet& outer) {
  if (footprint.axes().empty()) return spaces.context(outer);
  // The new loops' constraints may take the place of those that come from projecting other loops.
  Conjunction known = kernel.assumptions;
  NameSet seen;
  for (const Name iname : outer) {
    const Domain& domain = kernel.domain_of(iname);
    if (!seen.insert(domain.name)) continue;
    for (const Constraint& constraint : domain.constraints) {
      bool is_own = true;
      poly::for_each_variable(constraint.value, [&](Name name) {
        is_own = is_own && (outer.contains(name) || !kernel.inames.contains(name));
      });
      if (is_own) known.push_back(constraint);
    }
  }
  return known;
}

Conjunction hull_over_axes(const Footprint& footprint, bool box) {
  NameSet variables;
  for (const Footprint::StorageAxis& axis : footprint.axes()) variables.insert(axis.variable);
  Conjunction hull = variables.empty() ? Conjunction() : footprint.hull(box);
  std::erase_if(hull, [&](const Constraint& each) { return !each.value.mentions_any(variables); });
  return hull;
}

Region readable_region(const Kernel& kernel, const IterationSpaces& spaces,
                       const Footprint& footprint, const std::vector<Reach>& reaches,
                       const Expr& value, const Conjunction& known, bool box) {
  Conjunction hull = hull_over_axes(footprint, box);
  const Demands demands = demands_of(kernel, spaces, value);
  Conjunction clipped = hull;
  const bool is_affine = demands.is_known && demands.tests.empty();
  bool is_safe =
      demands.is_straight && (is_affine || (demands.is_known && footprint.depends_on_data()));
  for (size_t i = 0; is_safe && i < demands.bounds.size(); ++i) {
    const Constraint& bound = demands.bounds[i];
    const auto states_it = [&](const Constraint& c) { return poly::obviously_implies(c, bound); };
    if (std::any_of(clipped.begin(), clipped.end(), states_it)) continue;
    if (poly::implies(clipped & known, bound)) continue;
    // Clipping a use that is out of bounds itself would hide that from verification.
    is_safe = footprint.always_meets(bound);
    clipped.push_back(bound);
  }
  if (is_safe)
    return {std::move(clipped), is_affine ? Expr() : Expr::make(ExprKind::And, demands.tests)};
  Expr condition = footprint.exact_condition(reaches, hull & known, !is_affine);
  return {std::move(hull), std::move(condition)};
}

std::vector<Expr> guards_of_bounds(const Elements& elements, const NameSet& bounds,
                                   const std::vector<Reach>& reaches) {
  std::vector<Expr> guards;
  for (const Name bound : bounds) {
    for (const Statement* writer : elements.writers(bound)) {
      for (const Expr& predicate : writer->predicates) {
        const auto has_it = [&](const Reach& reach) {
          return std::count(reach.conditions.begin(), reach.conditions.end(), predicate) > 0;
        };
        if (std::all_of(reaches.begin(), reaches.end(), has_it) &&
            std::count(guards.begin(), guards.end(), predicate) == 0) {
          guards.push_back(predicate);
        }
      }
    }
  }
  return guards;
}

void loop_over(Kernel& kernel, Statement& statement, const Footprint& footprint,
               const Region& region, const std::vector<Iname>& inames, const Conjunction& known) {
  NameMap<Affine> values;
  NameMap<Expr> spellings;
  Domain domain;
  for (size_t i = 0; i < inames.size(); ++i) {
    const Footprint::StorageAxis& axis = footprint.axes()[i];
    const Name iname = inames[i].name;
    values.emplace(axis.variable, Affine(iname));
    spellings.emplace(axis.variable, Expr::variable(iname));
    statement.within.insert(iname);
    if (kernel.inames.contains(iname)) continue;
    domain.inames.push_back(iname);
    domain.constraints.push_back(at_least(Affine(iname), 0));
    domain.constraints.push_back(less_than(Affine(iname), axis.extent));
  }
  const NameSet added(domain.inames);
  Conjunction guards;
  const Conjunction constraints = poly::substitute(region.constraints, values);
  for (Constraint& constraint :
       poly::gist(constraints, poly::substitute(known, values) & domain.constraints)) {
    (constraint.value.mentions_any(added) ? domain.constraints : guards).push_back(constraint);
  }
  if (!guards.empty()) statement.predicates.push_back(to_expr(guards));
  if (region.condition) statement.predicates.push_back(region.condition);
  if (auto named = map_exprs(statement, [&](const Expr& e) { return substitute(e, spellings); })) {
    statement = std::move(*named);
  }
  if (added.empty()) return;
  domain.constraints = domain.constraints & footprint.missing_bounds(domain.constraints);
  kernel.add_domain(std::move(domain));
  for (const Iname& iname : inames) {
    if (!added.contains(iname.name)) continue;
    kernel.inames.edit(iname.name, [&](Iname& entry) { entry.tag = iname.tag; });
  }
}

void require_to_run_with(const Kernel& result, const Statement& copy, const NameSet& outer,
                         const IterationSpaces& spaces, const std::vector<Reach>& reaches) {
  NameSet bounding;
  for (const Name iname : outer) {
    for (const Constraint* constraint : spaces.constraints_on(iname)) {
      poly::for_each_variable(constraint->value, [&](Name name) {
        if (result.inames.contains(name)) bounding.insert(name);
      });
    }
  }
  const NameSet own = copy.within - outer;
  std::optional<IterationSpaces> new_spaces;
  for (const Reach& reach : reaches) {
    if (reach.inames.includes(bounding) || !reach.inames.includes(outer)) continue;
    if (!new_spaces) new_spaces.emplace(result);
    const auto covers = [&](const Conjunction& part) {
      return std::ranges::all_of(part, [&](const Constraint& constraint) {
        return constraint.value.mentions_any(own) || !constraint.value.mentions_any(outer) ||
               poly::implies(spaces.context(reach.inames), constraint);
      });
    };
    if (std::ranges::any_of(new_spaces->points(copy.within), covers)) continue;
    refuse(fmt::format("'{}' would miss iterations of {}: the loops inside end at different ones",
                       copy.name, quoted_list(outer.list())),
           {.fix = "give the outer loops bounds of their own in the domain"});
  }
}

LaneAxes::LaneAxes(const Kernel& kernel, const IterationSpaces& spaces, const NameSet& varying,
                   AddressSpace space, const std::vector<Iname>& filling,
                   const NameSet& kept_apart) {
  const bool is_filled_together = std::any_of(
      filling.begin(), filling.end(), [](const Iname& iname) { return iname.tag.is_local(); });
  const bool is_shared =
      space == AddressSpace::Auto ? is_filled_together : space != AddressSpace::Private;
  for (const Name iname : varying) {
    const LoopTag& tag = kernel.inames.at(iname).tag;
    const bool has_own_memory = tag.kind == LoopTag::Kind::Group && space != AddressSpace::Global;
    if (!kept_apart.contains(iname) && (!is_shared || !tag.is_concurrent() || has_own_memory))
      continue;
    const auto& range = spaces.range(iname);
    if (!range)
      refuse(fmt::format("each '{}' needs storage of its own, but it has no bound", iname));
    extents.push_back(to_expr(range->count));
    indices.push_back(to_expr(Affine(iname) - range->first));
  }
}

Expr LaneAxes::access(Name temporary, const std::vector<Expr>& position) const {
  std::vector<Expr> all = indices;
  all.insert(all.end(), position.begin(), position.end());
  return all.empty() ? Expr::variable(temporary) : Expr::subscript(temporary, std::move(all));
}

Variable LaneAxes::temporary(Name name, const Footprint& footprint, const DType& type,
                             AddressSpace space) const {
  std::vector<Expr> all = extents;
  for (const Footprint::StorageAxis& axis : footprint.axes()) all.push_back(to_expr(axis.extent));
  return {.name = name,
          .role = Variable::Role::Temporary,
          .type = type,
          .space = space,
          .axes = dense_axes(all)};
}

std::vector<Origin> share_order(Kernel& kernel, const NameSet& users,
                                const std::vector<Affine>& values, Name label) {
  std::vector<Origin> loops;
  for (const Affine& value : values) {
    loops.push_back({fmt::format("{} of {}", to_string(value), label), value});
  }
  for (const Name id : loops.empty() ? NameSet() : users) {
    kernel.statements.edit(id, [&](Statement& user) {
      const NameSet own = loops_of(kernel, user);
      for (const Origin& loop : loops) {
        const auto is_foreign = [&](Name name) {
          return kernel.inames.contains(name) && !own.contains(name);
        };
        const NameSet names = loop.value.variables();
        if (std::none_of(names.begin(), names.end(), is_foreign)) user.origin.push_back(loop);
      }
    });
  }
  return loops;
}

std::vector<Expr> position_variables(const Footprint& footprint) {
  std::vector<Expr> variables;
  for (const auto& axis : footprint.axes()) variables.push_back(Expr::variable(axis.variable));
  return variables;
}

std::vector<Iname> name_axes(const Kernel& kernel, const Footprint& footprint,
                             const std::vector<Iname>& stems) {
  const std::vector<Footprint::StorageAxis>& axes = footprint.axes();
  std::vector<Iname> inames;
  NameSet taken;
  for (size_t i = 0; i < axes.size(); ++i) {
    Iname iname = stems[axes[i].index];
    const bool is_fastest = i + 1 == axes.size() || axes[i + 1].index != axes[i].index;
    const std::string stem = iname.name.str() + (is_fastest ? "" : "_block");
    iname.name = kernel.fresh_name(stem);
    for (int suffix = 0; !taken.insert(iname.name); ++suffix) {
      iname.name = kernel.fresh_name(fmt::format("{}_{}", stem, suffix));
    }
    inames.push_back(std::move(iname));
  }
  return inames;
}

}  // namespace polyloom
