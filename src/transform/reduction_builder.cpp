#include "transform/reduction_builder.hpp"

#include <algorithm>

#include "analysis/deferred_types.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// Like `Kernel::fresh_name`, but resumes where it stopped: a thousand sums may share one base.
template <class Taken>
Name next_free(const std::string& base, int& uses, Taken&& is_taken) {
  while (true) {
    const Name name = uses == 0 ? base : fmt::format("{}_{}", base, uses - 1);
    ++uses;
    if (!is_taken(name)) return name;
  }
}

}  // namespace

Name ReductionBuilder::fresh_name(const std::string& base) {
  return next_free(base, next_suffix_[base], [&](Name name) { return kernel.uses_name(name); });
}

std::string ReductionBuilder::id_for(const std::vector<Name>& inames, std::string_view step) const {
  return fmt::format("{}_{}_{}", host->name, join(inames, "_"), step);
}

std::vector<Name> ReductionBuilder::add_temporaries(const std::string& base,
                                                    const std::vector<DType>& of_types,
                                                    AddressSpace space,
                                                    const std::vector<Axis>& axes) {
  std::vector<Name> names;
  for (const DType& type : of_types) {
    names.push_back(fresh_name(base));
    kernel.temporaries.put({.name = names.back(),
                            .role = Variable::Role::Temporary,
                            .type = type,
                            .space = space,
                            .axes = axes,
                            .span = host->span});
  }
  return names;
}

std::vector<Name> ReductionBuilder::add_accumulators(const Expr& reduction, const std::string& base,
                                                     const std::vector<DType>& of_types,
                                                     AddressSpace space,
                                                     const std::vector<Axis>& axes) {
  std::vector<Name> names = add_temporaries(base, of_types, space, axes);
  kernel.temporaries.edit(names[0],
                          [&](Variable& each) { mark_accumulator(each, reduction->name); });
  return names;
}

Name ReductionBuilder::add_counter(const std::string& base, const Affine& count, LoopTag tag) {
  const Name name = fresh_name(base);
  kernel.add_domain({{}, {name}, {at_least(Affine(name), 0), less_than(Affine(name), count)}});
  kernel.inames.edit(name, [&](Iname& iname) { iname.tag = tag; });
  return name;
}

NameSet ReductionBuilder::dependencies_outside(const NameSet& loops) const {
  NameSet outside;
  for (const Name id : host->depends_on) {
    const Statement* needed = kernel.statements.find(id);
    if (needed != nullptr && !needed->within.intersects(loops)) outside.insert(id);
  }
  return outside;
}

/// By the bounds of the loops. This keeps the index of a split `argmin` in 32 bits.
bool ReductionBuilder::obviously_fits(const Expr& term, size_t part, const NameSet& within) const {
  if (picks_a_term(term)) {
    const NameSet inside = within | NameSet(term->inames);
    return term->operands.size() == 1 ? obviously_fits(term[0], part, inside)
                                      : obviously_fits(term[part], 0, inside);
  }
  if (const auto range = types.size_ranges(term)[part]; !range || range->fits(int32)) return true;
  const auto value = spaces.affine(term);
  if (!value || !spaces.bounding_temporaries(within).empty()) return false;
  Conjunction known = spaces.context(within);
  for (const Name name : poly::variables_of(known)) {
    if (kernel.arguments.contains(name) && kernel.arguments.at(name).type != int32) return false;
    known.push_back(at_least(Affine(name), -narrow_size_limit));
    known.push_back(at_most(Affine(name), narrow_size_limit));
  }
  return poly::implies(known, Conjunction{at_least(*value, INT32_MIN), at_most(*value, INT32_MAX)});
}

std::vector<DType> ReductionBuilder::accumulator_types(const Expr& reduction,
                                                       const NameSet& within) const {
  std::vector<DType> result = types.result_types(reduction);
  for (size_t part = 0; part < result.size() && picks_a_term(reduction); ++part) {
    if (result[part] == int32 && !obviously_fits(reduction, part, within)) result[part] = int64;
  }
  return result;
}

Computed ReductionBuilder::results(const Expr& reduction, Computed accumulators) const {
  if (!picks_a_term(reduction)) return accumulators;
  const auto ranges = types.size_ranges(reduction);
  for (size_t part = 0; part < ranges.size(); ++part) {
    if (!ranges[part]) continue;
    Expr& value = accumulators.values[part];
    // A sole result may stand in a formula, which has to see a size there.
    if (ranges.size() == 1 && types.type_of(value) == int32) value = Expr::cast(int64, value);
    if (types.type_of(value) == int64) value = cast_of_index(int32, value);
  }
  return accumulators;
}

std::vector<Expr> ReductionBuilder::neutral(const Expr& reduction,
                                            const std::vector<DType>& of_types) const {
  std::vector<Expr> values = ReductionOperation(reduction).neutral(of_types);
  if (!picks_a_term(reduction)) return values;
  const std::vector<DType> stated = types.result_types(reduction);
  for (size_t part = 0; part < values.size(); ++part) {
    // An end of int32 in the low bits, which is what an empty reduction stores in that type.
    if (stated[part] != of_types[part])
      values[part] = Expr::integer(values[part]->integer ^ (int64_t{1} << 31), int64);
  }
  return values;
}

Computed ReductionBuilder::late_neutral(const Expr& reduction,
                                        const std::vector<DType>& of_types) const {
  return {neutral(reduction, of_types), dependencies_outside(reduction_inames(*host))};
}

Computed ReductionBuilder::assign(const std::string& id, const Place& place,
                                  const std::vector<Expr>& targets, const Computed& source,
                                  Reads reads) {
  Computed result{targets};
  for (size_t i = 0; i < targets.size(); ++i) {
    Statement statement{
        .name = next_free(id, id_uses_[id],
                          [&](Name name) { return kernel.statements.contains(name); }),
        .targets = {targets[i]},
        .value = source.values[i],
        .within = place.within,
        .predicates = place.predicates,
        .depends_on = place.needs | source.needs,
        .dependencies_are_final = true,
        .no_sync_with = host->no_sync_with,
        .groups = host->groups,
        .conflicts_with_groups = host->conflicts_with_groups,
        .priority = host->priority,
        .tags = host->tags,
        .span = host->span};
    if (reads != Reads::Accumulators) statement.origin = host->origin;
    if (reads == Reads::Operands) {
      statement.depends_on |= host->depends_on;
    } else if (!place.predicates.empty() || !spaces.bounding_temporaries(place.within).empty()) {
      statement.depends_on |= dependencies_outside(reduction_inames(*host) - place.within);
    }
    result.needs.insert(statement.name);
    added.push_back(std::move(statement));
  }
  return result;
}

Computed ReductionBuilder::accumulate(const std::string& id, const Place& place,
                                      const Expr& reduction, const Computed& left, Computed right,
                                      Reads reads, bool into_right) {
  const ReductionOperation operation(reduction);
  const std::vector<Expr> targets = into_right ? right.values : left.values;
  right.needs |= left.needs;
  std::vector<DType> part_types;
  for (const Expr& target : targets) part_types.push_back(types.type_of(target));
  // Reading the terms may be held to the order of a parallel loop. Combining them is not.
  const auto is_held = [&](Name iname) {
    return kernel.inames.at(iname).tag.is_concurrent() &&
           std::any_of(host->origin.begin(), host->origin.end(),
                       [&](const Origin& loop) { return loop.value.mentions(iname); });
  };
  const std::vector<Name>& loops = reduction->inames;
  if (targets.size() == 1 &&
      (reads != Reads::Operands || std::none_of(loops.begin(), loops.end(), is_held))) {
    return assign(id, place, targets,
                  {operation.combine(part_types, left.values, right.values), right.needs}, reads);
  }
  // Each part of the result needs all the old parts, and each operand is needed several times.
  const auto scratch = [&](const char* base) {
    return elements_of(add_accumulators(reduction, base, part_types, AddressSpace::Private), {});
  };
  right = assign(id + "_term", place, scratch("term"), right, reads);
  const Computed combined = assign(
      id + "_combine", place, scratch("combined"),
      {operation.combine(part_types, left.values, right.values), right.needs}, Reads::Accumulators);
  return assign(id, place, targets, combined, Reads::Accumulators);
}

std::vector<Expr> elements_of(const std::vector<Name>& arrays, const std::vector<Affine>& index) {
  std::vector<Expr> indices;
  for (const Affine& value : index) indices.push_back(to_expr(value));
  std::vector<Expr> elements;
  for (const Name array : arrays) {
    elements.push_back(index.empty() ? Expr::variable(array) : Expr::subscript(array, indices));
  }
  return elements;
}

}  // namespace polyloom
