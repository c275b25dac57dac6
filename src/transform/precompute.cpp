#include "polyloom/transform/precompute.hpp"

#include <algorithm>

#include "ir/diagnostics.hpp"
#include "polyloom/parse.hpp"
#include "support/text.hpp"
#include "transform/fetch.hpp"
#include "transform/occurrences.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

/// "a" for `a[i]`, and "a_tag" for `a$tag[i]`.
std::string name_stem(const Expr& use) {
  std::string stem = use->name.str();
  for (const Name tag : use->tags) stem += "_" + tag.str();
  return stem;
}

size_t rank_of(const Kernel& kernel, const Variable& array) {
  size_t rank = array.axes.size();
  if (array.shape == Variable::Shape::Known) return rank;
  for_each_occurrence(kernel, {array.name}, [&](const Expr& node, const Occurrence& /*place*/) {
    if (node.is(ExprKind::Subscript)) rank = node->operands.size();
  });
  return rank;
}

/// A rule that reads `array`. Its parameters give the fetch's inames their names.
Rule reading_rule(const Kernel& kernel, const Variable& array, const std::string& stem,
                  const std::vector<Name>& names) {
  Rule rule{array.name, {}, Expr::variable(array.name)};
  std::vector<Expr> indices;
  for (size_t i = 0, rank = rank_of(kernel, array); i < rank; ++i) {
    const Name axis = i < array.axes.size() ? array.axes[i].name : Name();
    const Name name = i < names.size() ? names[i]
                      : axis.empty()   ? Name(fmt::format("{}_dim_{}", stem, i))
                                       : Name(fmt::format("{}_dim_{}", stem, axis));
    if (NameSet(rule.parameters).contains(name)) {
      refuse(fmt::format("dim_arg_names has '{}' twice", name));
    }
    rule.parameters.push_back(kernel.fresh_name(name.str()));
    require_free_name(kernel, rule.parameters.back());
    indices.push_back(Expr::variable(rule.parameters.back()));
  }
  if (!indices.empty()) rule.body = Expr::subscript(array.name, std::move(indices));
  return rule;
}

Kernel check_and_fetch(const Kernel& kernel, const FetchRequest& request) {
  const PrecomputeOptions& options = request.options;
  for (const Name iname : request.sweep) require_iname(kernel, iname);
  if (!request.stream.empty()) require_iname(kernel, request.stream);
  for (const Name iname : options.precompute_outer_inames.value_or(NameSet())) {
    require_iname(kernel, iname);
  }
  for (const Name iname : options.precompute_inames) {
    if (!iname.empty() && !kernel.inames.contains(iname)) require_free_name(kernel, iname);
  }
  const NameSet axes = NameSet(request.source.parameters) | NameSet(request.sweep);
  std::vector<Name> named = options.storage_axes;
  for (const auto& [axis, tag] : options.storage_axis_to_tag) named.push_back(axis);
  for (const Name axis : NameSet(named) - axes) {
    refuse(fmt::format("the storage axis '{}' is neither a parameter of '{}' nor a swept iname",
                       axis, request.source.name),
           {.fix = suggest(axis, axes.list())});
  }
  if (options.temporary_address_space == AddressSpace::Constant) {
    refuse("a kernel cannot write to constant memory", {.fix = "use private, local or global"});
  }
  return fetch_ahead(kernel, request);
}

}  // namespace

Kernel precompute(const Kernel& kernel, const std::vector<Expr>& uses,
                  const std::vector<Name>& sweep, const PrecomputeOptions& options) {
  if (uses.empty()) refuse("precompute needs the name of a rule, or invocations of one");
  FetchRequest request{.source = {}, .sweep = sweep, .options = options};
  for (const Expr& use : uses) {
    if (!use.is(ExprKind::Variable) && !use.is(ExprKind::Call)) {
      refuse(fmt::format("'{}' is neither a rule nor an invocation of one", to_string(use)),
             {.fix = "make a rule of it with extract_subst, or use add_prefetch for an array"});
    }
    if (use->name != uses[0]->name || use->tags != uses[0]->tags) {
      refuse("precompute takes invocations of one rule, all with the same tag");
    }
    if (use.is(ExprKind::Call)) request.footprints.push_back(use->operands);
  }
  request.source = require_rule(kernel, uses[0]->name);
  request.tags = uses[0]->tags;
  request.stem = request.temporary_stem = request.statement_stem = name_stem(uses[0]);
  return check_and_fetch(kernel, request);
}

Kernel precompute(const Kernel& kernel, std::string_view use, const std::vector<Name>& sweep,
                  const PrecomputeOptions& options) {
  return precompute(kernel, std::vector{parse_expr(use)}, sweep, options);
}

Kernel add_prefetch(const Kernel& kernel, const Expr& array, const std::vector<Name>& sweep,
                    const PrefetchOptions& options) {
  if (!array.is(ExprKind::Variable) && !array.is(ExprKind::Subscript)) {
    refuse(fmt::format("'{}' is neither an array nor an access to one", to_string(array)),
           {.fix = "to store the values of a rule, use precompute"});
  }
  const Variable& variable = require_variable(kernel, array->name);
  const std::string stem = name_stem(array);
  const AddressSpace space = options.temporary_address_space;
  const bool is_far = !variable.is_temporary() || variable.space == AddressSpace::Global;
  FetchRequest request{
      .source = reading_rule(kernel, variable, stem, options.dim_arg_names),
      .is_array = true,
      .tags = array->tags,
      .footprints = options.footprint_subscripts,
      .sweep = sweep,
      .options = {.within = options.within,
                  .temporary_name = options.temporary_name,
                  .precompute_outer_inames = options.fetch_outer_inames,
                  .default_tag = options.default_tag.value_or(LoopTag()),
                  .dtype = variable.type,
                  .fetch_bounding_box = options.fetch_bounding_box,
                  .temporary_address_space = space,
                  .compute_insn_id = options.prefetch_insn_id},
      .chooses_tag = !options.default_tag &&
                     (space == AddressSpace::Local || (space == AddressSpace::Auto && is_far)),
      .stream = options.stream_iname,
      .stem = stem,
      .temporary_stem = stem + "_fetch",
      .statement_stem = options.rule_name.empty() ? stem + "_fetch_rule" : options.rule_name.str()};
  if (array.is(ExprKind::Subscript)) request.footprints.push_back(array->operands);
  return check_and_fetch(kernel, request);
}

Kernel add_prefetch(const Kernel& kernel, std::string_view array, const std::vector<Name>& sweep,
                    const PrefetchOptions& options) {
  return add_prefetch(kernel, parse_expr(array), sweep, options);
}

}  // namespace polyloom
