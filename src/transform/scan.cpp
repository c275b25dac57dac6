#include <algorithm>

#include "analysis/accesses.hpp"
#include "ir/evaluation_order.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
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
  if (first_count.is_constant() && first_count.constant() < 1) {
    refuse_scan(reduction, fmt::format("it has no term at the first value of '{}'", sweep));
  }
  return {sweep, sweeps.lower[0], bounds.lower[0], upper};
}

/// Whether `writer` is done with each element of `array` by the time the host first reads it.
bool writes_before_all_reads(const ReductionBuilder& builder, const Statement& writer, Name array,
                             Name sweep) {
  if (!builder.host->depends_on.contains(writer.name)) return false;
  using poly::operator&;
  for (const Access& write : accesses_of(builder.kernel, builder.spaces, writer)) {
    if (!write.is_write || write.expr->name != array) continue;
    NameMap<Affine> later;
    for (const Name iname : write.inames) later[iname] = Affine(Name(iname.str() + "'"));
    for (const Access& read : accesses_of(builder.kernel, builder.spaces, *builder.host)) {
      if (read.expr->name != array) continue;
      Conjunction overwrites = builder.spaces.context(read.inames) &
                               poly::substitute(builder.spaces.context(write.inames), later) &
                               less_than(Affine(sweep), later[sweep]);
      for (size_t i = 0; read.expr->kind == write.expr->kind && i < read.indices.size() &&
                         i < write.indices.size();
           ++i) {
        if (!read.indices[i] || !write.indices[i]) continue;
        overwrites.push_back(equal_to(*read.indices[i], write.indices[i]->substitute(later)));
      }
      if (!poly::is_empty(overwrites)) return false;
    }
  }
  return true;
}

/// A scan reads each term once, so the terms may not change along the sweep.
void require_fixed_terms(const ReductionBuilder& builder, const Expr& reduction, const Place& place,
                         Name sweep) {
  NameSet names = free_names(reduction);
  for (const Expr& predicate : place.predicates) names |= free_names(predicate);
  NameSet changing{sweep};
  for (const Statement& statement : builder.kernel.statements) {
    if (!statement.within.contains(sweep)) continue;
    for (const Name array : written_names(statement) & names) {
      if (!writes_before_all_reads(builder, statement, array, sweep)) changing.insert(array);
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

}  // namespace

Computed realize_scan(ReductionBuilder& builder, const Expr& reduction, const Place& place,
                      Name sweep) {
  using Reads = ReductionBuilder::Reads;
  const Triangle triangle = find_triangle(builder, reduction, place, sweep);
  sweep = triangle.sweep;
  require_fixed_terms(builder, reduction, place, sweep);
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
  const std::vector<DType> types = builder.types.result_types(reduction);
  const auto accumulators =
      builder.add_temporaries("acc_" + iname.str(), types, AddressSpace::Private);
  Computed total =
      builder.assign(builder.id_for({iname}, "init"), tag.is_local() ? place : outside,
                     elements_of(accumulators, {}), {ReductionOperation(reduction).neutral(types)},
                     Reads::Accumulators);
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
  return tag.is_local() ? scan_across_lanes(builder, reduction, types, sweep, outside, total)
                        : total;
}

}  // namespace polyloom
