#include <algorithm>

#include "analysis/accesses.hpp"
#include "analysis/instances.hpp"
#include "ir/evaluation_order.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/enclosing_loops.hpp"
#include "transform/reduction_builder.hpp"

namespace polyloom {
namespace {

/// The reduction runs from `lower` to `upper`, and only `upper` moves, upward, with `sweep`.
struct Triangle {
  Name sweep;
  Affine first_sweep;
  Affine lower;
  Affine upper;
};

[[noreturn]] void refuse_scan(const Expr& reduction, const std::string& reason) {
  throw Error(ErrorKind::NotTriangular, "this reduction cannot run as a scan",
              {reduction->span, reason, "realize it without force_scan"});
}

Triangle find_triangle(const ReductionBuilder& builder, const Expr& reduction, const Place& place,
                       Name sweep) {
  if (reduction->inames.size() != 1) refuse_scan(reduction, "it has more than one iname");
  const Name iname = reduction->inames[0];
  const Conjunction& outside = builder.spaces.context(place.within);
  const poly::Bounds bounds = poly::bounds_of(
      poly::gist(builder.spaces.context(place.within | NameSet{iname}), outside), iname);
  if (bounds.lower.size() != 1 || bounds.upper.size() != 1 || bounds.stride != 1 ||
      poly::variables_of(bounds.rest).contains(iname)) {
    refuse_scan(reduction,
                fmt::format("'{}' needs one lower bound, one upper bound and no stride", iname));
  }
  const Affine& upper = bounds.upper[0];
  const bool is_named = !sweep.empty();
  if (!is_named) {
    const NameSet candidates = (upper.variables() & place.within) - bounds.lower[0].variables();
    if (candidates.size() != 1) {
      refuse_scan(reduction,
                  fmt::format("the upper bound of '{}' must follow exactly one loop", iname));
    }
    sweep = *candidates.begin();
  }
  const int64_t slope = upper.coefficient(sweep);
  if (slope < 1 || (upper - Affine(sweep, slope)).mentions(sweep) ||
      bounds.lower[0].mentions(sweep)) {
    refuse_scan(reduction,
                fmt::format("only the upper bound of '{}' may rise with '{}'", iname, sweep));
  }
  const poly::Bounds sweeps = poly::bounds_of(poly::gist(outside), sweep);
  if (sweeps.lower.size() != 1 || sweeps.stride != 1 ||
      poly::variables_of(sweeps.rest).contains(sweep)) {
    refuse_scan(reduction, fmt::format("'{}' needs one lower bound and no stride", sweep));
  }
  for (const Constraint& constraint : builder.kernel.domain_of(sweep).constraints) {
    if (!constraint.value.mentions(sweep)) continue;
    for (const Name other : constraint.value.variables() - NameSet{sweep, iname}) {
      const bool is_rival = place.within.contains(other) ? !is_named : constraint.is_equality;
      if (is_rival && builder.kernel.inames.contains(other)) {
        refuse_scan(reduction, fmt::format("it could follow '{}' or '{}'", sweep, other));
      }
    }
  }
  const Affine first_count = upper.substitute(sweep, sweeps.lower[0]) - bounds.lower[0] + 1;
  // An exclusive prefix sum starts with no term.
  if (first_count.is_constant() && first_count.constant() < (slope == 1 ? 0 : 1)) {
    refuse_scan(reduction, fmt::format("it has no term at the first value of '{}'", sweep));
  }
  return {sweep, sweeps.lower[0], bounds.lower[0], upper};
}

/// Whether `writer` is done with each element of `array` by the time the scan first reads it.
/// The loops `outside` are around the sweep.
bool writes_before_all_reads(const ReductionBuilder& builder, const Statement& writer, Name array,
                             Name iname, Name sweep, const std::vector<Name>& outside) {
  const auto sites_in = [&](const Statement& statement, bool are_writes) {
    std::vector<Site> sites;
    for (Access& access : accesses_of(builder.kernel, builder.spaces, statement)) {
      if (access.expr->name == array &&
          (are_writes ? access.is_write : access.inames.contains(iname)))
        sites.push_back(builder.elements.site_of(std::move(access)));
    }
    return sites;
  };
  const NameSet shared = writer.within & builder.host->within;
  const NameSet around = shared & NameSet(outside);
  const bool runs_first =
      builder.host->depends_on.contains(writer.name) && shared == (around | NameSet{sweep});
  for (const Site& write : sites_in(writer, true)) {
    for (const Site& read : sites_in(*builder.host, false)) {
      const Instance a(builder.kernel, builder.spaces, read, 0);
      const Instance b(builder.kernel, builder.spaces, write, 1);
      if (find_case(same_element(a, b), {{all_equal(value_pairs(a, b, around.list()))},
                                         precedes(value_pairs(a, b, {sweep}), !runs_first)})) {
        return false;
      }
    }
  }
  return true;
}

/// A scan reads each term once, so the terms may not change along the sweep. Nor may the conditions
/// and bounds that decide where it runs.
void require_fixed_terms(const ReductionBuilder& builder, const Expr& reduction, const Place& place,
                         Name sweep, const std::vector<Name>& outside) {
  const Name iname = reduction->inames[0];
  NameSet deciding = builder.spaces.bounding_temporaries(place.within | NameSet{iname});
  for (const Expr& predicate : place.predicates) deciding |= free_names(predicate);
  const NameSet names = free_names(reduction) | deciding;
  NameSet changing{sweep};
  for (const Name array : names) {
    for (const Statement* writer : builder.elements.writers(array)) {
      if (writer->within.contains(sweep) &&
          (deciding.contains(array) ||
           !writes_before_all_reads(builder, *writer, array, iname, sweep, outside))) {
        changing.insert(array);
      }
    }
  }
  if (names.intersects(changing)) {
    refuse_scan(reduction, fmt::format("it uses {}, which changes with '{}'",
                                       quoted_list((names & changing).list()), sweep));
  }
  if (std::any_of(reduction->operands.begin(), reduction->operands.end(),
                  [](const Expr& operand) { return holds_reduction(operand); })) {
    refuse_scan(reduction, "it holds another reduction");
  }
}

/// One for each iteration of the loops `inside`.
Computed start_accumulators(ReductionBuilder& builder, const Expr& reduction, const Place& place,
                            const std::vector<Name>& inside) {
  std::vector<Expr> extents;
  std::vector<Affine> index;
  for (const Name inner : inside) {
    const auto range = builder.spaces.range(inner);
    if (!range) refuse_scan(reduction, fmt::format("the arguments do not bound '{}'", inner));
    extents.push_back(to_expr(range->count));
    index.push_back(Affine(inner) - range->first);
  }
  const Name iname = reduction->inames[0];
  const std::vector<DType> types = builder.accumulator_types(reduction, place.within);
  const auto accumulators = builder.add_accumulators(reduction, "acc_" + iname.str(), types,
                                                     AddressSpace::Private, dense_axes(extents));
  return builder.assign(builder.id_for({iname}, "init"), place, elements_of(accumulators, index),
                        {builder.neutral(reduction, types)}, ReductionBuilder::Reads::Accumulators);
}

}  // namespace

Computed realize_scan(ReductionBuilder& builder, const Expr& reduction, const Place& place,
                      Name sweep) {
  using Reads = ReductionBuilder::Reads;
  const Triangle triangle = find_triangle(builder, reduction, place, sweep);
  sweep = triangle.sweep;
  std::vector<Name> around =
      builder.nesting().sorted(sequential_inames(builder.kernel, place.within) | NameSet{sweep});
  const auto at_sweep = std::find(around.begin(), around.end(), sweep);
  std::vector<Name> inside(at_sweep + 1, around.end());
  around.erase(at_sweep, around.end());
  require_fixed_terms(builder, reduction, place, sweep, around);
  const Name iname = reduction->inames[0];
  const LoopTag tag = builder.kernel.inames.at(sweep).tag;
  if ((tag.is_concurrent() && !tag.is_local()) ||
      builder.kernel.inames.at(iname).tag.is_concurrent()) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("a scan needs '{}' sequential or on a local axis, and '{}' sequential",
                            sweep, iname),
                {reduction->span});
  }

  // Along a loop, one accumulator runs on. Across lanes, each first sums only its own new terms.
  const Place outside{place.within - NameSet{sweep}, place.predicates, place.needs};
  if (tag.is_local()) inside.clear();
  Place start = tag.is_local() || !inside.empty() ? place : outside;
  if (!inside.empty())
    start.predicates.push_back(to_expr(equal_to(Affine(sweep), triangle.first_sweep)));
  Computed total = start_accumulators(builder, reduction, start, inside);
  const auto add_terms = [&](const char* suffix, const Conjunction& which) {
    if (poly::is_empty(poly::operator&(builder.spaces.context(place.within), which))) return;
    const Name term = builder.fresh_name(sweep.str() + suffix);
    builder.kernel.add_domain({{}, {term}, poly::substitute(which, {{iname, Affine(term)}})});
    Computed terms;
    for (const Expr& operand : reduction->operands) {
      terms.values.push_back(substitute(operand, {{iname, Expr::variable(term)}}));
    }
    total = builder.accumulate(builder.id_for({iname}, "update"), place.inside({term}), reduction,
                               total, terms, Reads::Operands);
  };
  const Affine term(iname);
  const Affine previous_upper = triangle.upper.substitute(sweep, Affine(sweep) - 1);
  add_terms("__pre_scan", {at_least(term, triangle.lower), at_most(term, previous_upper),
                           equal_to(Affine(sweep), triangle.first_sweep)});
  add_terms("__seq_scan", {at_least(term, triangle.lower), less_than(previous_upper, term),
                           at_most(term, triangle.upper)});
  if (!tag.is_local()) return total;
  return scan_across_lanes(builder, reduction, builder.accumulator_types(reduction, place.within),
                           sweep, outside, total);
}

}  // namespace polyloom
