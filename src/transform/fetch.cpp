#include "transform/fetch.hpp"

#include <algorithm>
#include <unordered_map>

#include "analysis/rules.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/automatic_axes.hpp"
#include "transform/dependencies.hpp"
#include "transform/enclosing_loops.hpp"
#include "transform/fetch_order.hpp"
#include "transform/fetch_producers.hpp"
#include "transform/fetch_reductions.hpp"
#include "transform/fetch_stream.hpp"
#include "transform/occurrences.hpp"
#include "transform/selection.hpp"
#include "transform/staging.hpp"

namespace polyloom {
namespace {

using poly::operator&;

/// A new statement, and what it takes to redirect its users.
struct Fetch {
  UseGroup group;
  NameSet outer = {};
  NameSet fixed = {};    ///< The outer loops that are not swept.
  NameSet varying = {};  ///< Those of them that the stored values depend on.
  std::optional<Footprint> footprint = {};
  std::optional<LaneAxes> lanes = {};
  Name temporary = {};
  Name id = {};
  NameMap<Affine> swept_values = {};  ///< Of the swept inames that the rule names itself.

  [[nodiscard]] const std::vector<Reach>& stored() const {
    return group.stated.empty() ? group.reaches : group.stated;
  }
  [[nodiscard]] NameSet users() const {
    std::vector<Name> ids;
    for (const Use& use : group.uses) ids.push_back(use.statement->name);
    return NameSet(std::move(ids));
  }
};

/// `wanted` with room for what `existing` holds.
Variable merge_storage(const Variable& existing, const Variable& wanted) {
  const auto differ = [&](const char* what) {
    refuse(fmt::format("the temporary '{}' exists already, with another {}", existing.name, what),
           {.fix = "choose another temporary_name"});
  };
  Variable merged = existing;
  std::erase(merged.tags, Tag{staged_tag});
  if (existing.axes.size() != wanted.axes.size()) differ("number of axes");
  if (!existing.type.is_known()) merged.type = wanted.type;
  if (wanted.type.is_known() && wanted.type != merged.type) differ("type");
  if (existing.space == AddressSpace::Auto) merged.space = wanted.space;
  if (wanted.space != AddressSpace::Auto && wanted.space != merged.space) differ("address space");
  for (size_t i = 0; i < merged.axes.size(); ++i) {
    Expr& extent = merged.axes[i].extent;
    if (!extent || (merged.axes[i].base && !merged.axes[i].base.is_integer(0))) differ("shape");
    if (extent == wanted.axes[i].extent) continue;
    extent = simplify_index(Expr::make(ExprKind::Maximum, {extent, wanted.axes[i].extent}));
  }
  return merged;
}

class FetchBuilder {
 public:
  FetchBuilder(const Kernel& kernel, const FetchRequest& request)
      : kernel_(kernel),
        request_(request),
        options_(request.options),
        sweep_(request.sweep),
        spaces_(kernel),
        order_(kernel, spaces_),
        result_(kernel) {}

  Kernel run() && {
    std::vector<UseGroup> groups = group_uses(kernel_, spaces_, request_);
    if (const NameSet loops = producing_loops(groups); !loops.empty()) {
      FetchRequest inside = request_;
      inside.producing = loops;
      std::erase_if(inside.sweep, [&](Name iname) { return loops.contains(iname); });
      if (auto& outer = inside.options.precompute_outer_inames) *outer |= loops;
      return FetchBuilder(kernel_, inside).run();
    }
    for (UseGroup& group : groups) add(std::move(group));
    if (fetches_.empty()) return std::move(result_);
    redirect_uses();
    for (const auto& fetch : fetches_) {
      substitute_in_rules(*fetch);
      result_ = give_own_reductions(std::move(result_), spaces_, fetch->id,
                                    fetch->group.uses[0].inames, fetch->swept_values);
    }
    if (request_.producing.empty()) return std::move(result_);
    NameSet users;
    NameSet stored;
    for (const auto& fetch : fetches_) {
      users |= fetch->users();
      stored.insert(fetch->temporary);
    }
    return run_producers_first(result_, request_.producing, users, stored);
  }

 private:
  /// The swept loops of a sum in which other statements compute what the uses read.
  [[nodiscard]] NameSet producing_loops(const std::vector<UseGroup>& groups) const {
    NameSet loops = options_.precompute_inames.empty() && !groups.empty() ? sweep_ : NameSet();
    for (const UseGroup& group : groups) {
      for (const Use& use : group.uses) {
        if (loops.intersects(use.statement->within)) loops = loops - use.statement->within;
      }
      if (!loops.empty()) loops = loops & order_.loops_of_writers(group.uses);
    }
    return loops;
  }

  void add(UseGroup group) {
    auto fetch = std::make_unique<Fetch>(Fetch{std::move(group)});
    choose_outer_loops(*fetch);
    try {
      fetch->footprint.emplace(kernel_, spaces_, fetch->stored(),
                               fetch->group.stated.empty() ? fetch->fixed : fetch->group.needed,
                               sweep_, request_.source.name);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Transform || !add_apart(fetch->group)) throw;
      return;
    }
    if (fetch->footprint->is_empty()) return;
    add_statement(*fetch);
    fetches_.push_back(std::move(fetch));
  }

  /// Uses in different loops may each have a bound, but no common one.
  bool add_apart(const UseGroup& group) {
    UseGroup first{{}, group.indices, group.needed};
    UseGroup others = first;
    for (size_t i = 0; i < group.uses.size(); ++i) {
      UseGroup& part = group.reaches[i] == group.reaches[0] ? first : others;
      part.uses.push_back(group.uses[i]);
      part.reaches.push_back(group.reaches[i]);
    }
    if (others.uses.empty() || !group.stated.empty()) return false;
    add(std::move(first));
    add(std::move(others));
    return true;
  }

  void choose_outer_loops(Fetch& fetch) const {
    const std::vector<Use>& uses = fetch.group.uses;
    const NameSet common = common_inames(uses);
    fetch.varying = (fetch.group.needed | order_.loops_of_writers(uses)) - sweep_;
    if (options_.precompute_outer_inames) {
      fetch.outer = *options_.precompute_outer_inames;
      for (const Name iname : sequential_inames(kernel_, fetch.outer - common)) {
        refuse(fmt::format("'{}' cannot be fetched within '{}': not every use is in that loop",
                           request_.source.name, iname),
               {.fix = "leave it out of the outer inames, or pick uses with within="});
      }
    } else {
      const bool is_global = options_.temporary_address_space == AddressSpace::Global;
      const NameSet groups = is_global ? NameSet() : group_inames(kernel_, common) - sweep_;
      fetch.outer = with_enclosing_loops(result_, fetch.varying | groups, common, sweep_);
      for (const Name bound : spaces_.bounding_temporaries(fetch.outer)) {
        for (const Statement* writer : order_.elements().writers(bound))
          fetch.outer |= (writer->within & common) - sweep_;
      }
    }
    fetch.fixed = (fetch.outer & common) - sweep_;
    fetch.varying = fetch.varying & fetch.fixed;
  }

  [[nodiscard]] LoopTag default_tag(const Fetch& fetch) const {
    if (!request_.chooses_tag) return options_.default_tag;
    for (const Iname& lane : kernel_.inames) {
      const auto is_on_axis = [&](Name iname) { return kernel_.inames.at(iname).tag == lane.tag; };
      if (lane.tag.kind == LoopTag::Kind::Local &&
          std::none_of(fetch.outer.begin(), fetch.outer.end(), is_on_axis)) {
        return {LoopTag::Kind::AutoLocal};
      }
    }
    return {};
  }

  [[nodiscard]] std::vector<Iname> choose_inames(const Fetch& fetch) const {
    const std::vector<Name>& given = options_.precompute_inames;
    std::vector<Iname> stems;
    for (const FetchIndex& index : fetch.group.indices) {
      const bool is_given = stems.size() < given.size() && !given[stems.size()].empty();
      stems.push_back({is_given ? given[stems.size()] : index.iname_stem, {}, default_tag(fetch)});
      for (const auto& [axis, tag] : options_.storage_axis_to_tag) {
        if (axis == index.name) stems.back().tag = tag;
      }
    }
    std::vector<Iname> inames = name_axes(result_, *fetch.footprint, stems);
    const std::vector<Footprint::StorageAxis>& axes = fetch.footprint->axes();
    for (size_t i = 0; i < axes.size(); ++i) {
      const size_t index = axes[i].index;
      if (index >= given.size() || (i + 1 < axes.size() && axes[i + 1].index == index)) continue;
      if (const Iname* existing = kernel_.inames.find(given[index])) inames[i] = *existing;
    }
    return inames;
  }

  /// Adds to `known` the bounds of the loops that exist already, which must cover the region.
  void admit_existing(const Fetch& fetch, const std::vector<Iname>& inames,
                      Conjunction& known) const {
    NameMap<Affine> variables;
    NameSet existing;
    for (size_t i = 0; i < inames.size(); ++i) {
      const Name iname = inames[i].name;
      if (!kernel_.inames.contains(iname)) continue;
      const auto surrounds = [&](const Use& use) { return use.inames.contains(iname); };
      if (!existing.insert(iname) || fetch.outer.contains(iname) ||
          (!inames[i].tag.is_concurrent() &&
           std::any_of(fetch.group.uses.begin(), fetch.group.uses.end(), surrounds))) {
        refuse(fmt::format("the loop '{}' cannot fill the storage for '{}': it is in use there",
                           iname, request_.source.name),
               {.fix = "name a new iname in precompute_inames"});
      }
      variables.emplace(iname, Affine(fetch.footprint->axes()[i].variable));
    }
    if (existing.empty()) return;
    const Conjunction wanted = fetch.footprint->hull(false) & spaces_.context(fetch.outer);
    if (!poly::implies(wanted,
                       poly::substitute(spaces_.context(fetch.outer | existing), variables))) {
      refuse(fmt::format("the loops {} exist already, and do not run over all that '{}' stores",
                         quoted_list(existing.list()), request_.source.name),
             {.fix = "name new inames in precompute_inames"});
    }
    known = poly::substitute(
        known_around(kernel_, spaces_, *fetch.footprint, fetch.outer | existing), variables);
  }

  /// The rule's body at a position of the storage. `swept` gets the values of the inames in it.
  [[nodiscard]] Expr stored_value(const Fetch& fetch, NameMap<Expr>& swept) const {
    std::vector<Expr> arguments = fetch.group.uses[0].arguments;
    for (size_t i = 0; i < fetch.group.indices.size(); ++i) {
      const FetchIndex& index = fetch.group.indices[i];
      const Affine& value = fetch.footprint->indices()[i];
      if (!index.argument) {
        swept[index.name] = to_expr(value);
      } else if (fetch.group.reaches[0].indices[i] != value ||
                 free_names(arguments[*index.argument]) != value.variables()) {
        arguments[*index.argument] = to_expr(value);
      }
    }
    NameMap<Expr> values = swept;
    for (size_t i = 0; i < arguments.size(); ++i) {
      values[request_.source.parameters[i]] = substitute(arguments[i], swept);
    }
    return substitute(request_.source.body, values);
  }

  void add_temporary(Fetch& fetch, const std::vector<Iname>& inames) {
    const Name given = options_.temporary_name;
    const Variable* existing = fetches_.empty() ? kernel_.temporaries.find(given) : nullptr;
    if (existing != nullptr) {
      order_.require_free(given, fetch.fixed, fetch.group.uses);
      fetch.temporary = given;
    } else {
      fetch.temporary = claim_name(result_, fetches_.empty() ? given : Name(),
                                   given.empty() ? request_.temporary_stem : given.str());
    }
    const AddressSpace space = options_.temporary_address_space;
    fetch.lanes.emplace(kernel_, spaces_, fetch.varying, space, inames, request_.producing);
    Variable temporary =
        fetch.lanes->temporary(fetch.temporary, *fetch.footprint, options_.dtype, space);
    temporary.tags.push_back({staged_tag});
    result_.put_variable(existing != nullptr ? merge_storage(*existing, temporary) : temporary);
  }

  [[nodiscard]] Name choose_id() const {
    const Name given = options_.compute_insn_id;
    if (kernel_.statements.contains(given)) {
      refuse(fmt::format("the statement id '{}' is already in use", given));
    }
    return result_.fresh_statement_id(given.empty() ? request_.statement_stem : given.str());
  }

  void add_statement(Fetch& fetch) {
    const Footprint& footprint = *fetch.footprint;
    const std::vector<Iname> inames = choose_inames(fetch);
    Conjunction known = known_around(kernel_, spaces_, footprint, fetch.outer);
    admit_existing(fetch, inames, known);
    NameMap<Expr> swept;
    const Expr value = stored_value(fetch, swept);
    const Expr expanded = substitute(expand_rules(value, kernel_.rules), swept);
    const Region region = readable_region(kernel_, spaces_, footprint, fetch.stored(), expanded,
                                          known, options_.fetch_bounding_box);
    fetch.id = choose_id();
    // The loops come first, so that the temporary cannot take one of their names.
    Statement statement{.name = fetch.id, .value = value, .within = fetch.outer};
    const NameSet bounds =
        spaces_.bounding_temporaries(fetch.outer) |
        (poly::variables_of(region.constraints) & spaces_.bounding_temporaries(sweep_));
    statement.predicates = guards_of_bounds(order_.elements(), bounds, fetch.group.reaches);
    loop_over(result_, statement, footprint, region, inames, known);
    require_to_run_with(result_, statement, fetch.outer, spaces_, fetch.group.reaches);
    add_temporary(fetch, inames);
    std::vector<Expr> position;
    NameMap<Affine> loops;
    for (size_t i = 0; i < inames.size(); ++i) {
      position.push_back(Expr::variable(inames[i].name));
      loops.emplace(footprint.axes()[i].variable, Affine(inames[i].name));
    }
    for (size_t i = 0; i < fetch.group.indices.size(); ++i) {
      if (fetch.group.indices[i].argument) continue;
      fetch.swept_values.emplace(fetch.group.indices[i].name,
                                 footprint.indices()[i].substitute(loops));
    }
    statement.targets = {fetch.lanes->access(fetch.temporary, position)};
    statement.dependencies_are_final = true;
    statement.span = fetch.group.uses[0].statement->span;

    NameSet reads = free_names(expanded) | poly::variables_of(region.constraints);
    for (const Expr& predicate : statement.predicates) reads |= free_names(predicate);
    NameSet all_loops = fetch.outer;
    for_each_node(expanded, [&](const Expr& node) { all_loops |= NameSet(node->inames); });
    reads |= spaces_.bounding_temporaries(all_loops);
    order_.place(statement, reads, fetch.fixed, fetch.group.uses, result_);
    order_.follow_barriers(statement, fetch.fixed, fetch.group.uses);
    if (!request_.stream.empty()) {
      reuse_along(result_, statement, request_.stream, footprint, inames, fetch.users());
    }
    insert(std::move(statement), fetch);
  }

  /// Puts the statement before its first user, and makes the users wait for it.
  void insert(Statement statement, const Fetch& fetch) {
    std::vector<Statement> added{std::move(statement)};
    NameSet ids{fetch.id};
    if (options_.temporary_address_space == AddressSpace::Global) {
      added.push_back({.name = result_.fresh_statement_id(fetch.id.str() + "_barrier"),
                       .kind = Statement::Kind::Barrier,
                       .within = sequential_inames(kernel_, fetch.outer) - request_.producing,
                       .depends_on = ids,
                       .barrier_scope = Scope::Global,
                       .barrier_memory = Scope::Global,
                       .tags = {{staged_tag}}});
      ids.insert(added.back().name);
    }
    add_dependencies(result_, fetch.users(), ids);
    const Name first_user = fetch.group.uses[0].statement->name;
    added.push_back(result_.statements.at(first_user));
    result_.statements.replace(first_user, std::move(added));
  }

  void redirect_uses() {
    using Server = std::pair<const Fetch*, const Reach*>;
    std::unordered_map<size_t, Server> served;
    std::unordered_map<Expr, std::pair<Server, Expr>, MemberHash> replaced;
    for (const auto& fetch : fetches_) {
      for (size_t i = 0; i < fetch->group.uses.size(); ++i) {
        served[fetch->group.uses[i].ordinal] = {fetch.get(), &fetch->group.reaches[i]};
      }
    }
    size_t ordinal = 0;
    const auto redirect = [&](const Expr& node, const Occurrence& place) {
      if (!kernel_.statements.contains(place.statement->name)) return Expr();
      const auto found = served.find(ordinal++);
      if (found == served.end()) return Expr();
      const auto [fetch, reach] = found->second;
      auto& [earlier, replacement] = replaced[node];
      if (replacement && earlier.first == fetch && *earlier.second == *reach) return replacement;
      earlier = found->second;
      std::vector<Expr> spelled;
      for (const FetchIndex& index : fetch->group.indices) {
        spelled.push_back(index.argument ? node[*index.argument] : Expr::variable(index.name));
      }
      return replacement = fetch->lanes->access(fetch->temporary,
                                                fetch->footprint->position_of(spelled, *reach));
    };
    result_ = rewrite_occurrences(result_, {request_.source.name}, redirect);
  }

  /// Replaces the swept inames in the rules that the fetch invokes.
  void substitute_in_rules(const Fetch& fetch) {
    if (fetch.swept_values.empty() || result_.rules.empty()) return;
    std::vector<Name> inames;
    for (const auto& [iname, value] : fetch.swept_values) inames.push_back(iname);
    const auto replace = [&](const Expr& node, const Occurrence& place) {
      const bool applies = place.statement->name == fetch.id && !place.stack.empty() &&
                           !(place.inames - place.statement->within).contains(node->name);
      return applies ? to_expr(fetch.swept_values.at(node->name)) : Expr();
    };
    result_ = rewrite_occurrences(result_, NameSet(inames), replace);
  }

  const Kernel& kernel_;
  const FetchRequest& request_;
  const PrecomputeOptions& options_;
  NameSet sweep_;
  IterationSpaces spaces_;
  FetchOrder order_;
  Kernel result_;
  std::vector<std::unique_ptr<Fetch>> fetches_;
};

}  // namespace

Kernel fetch_ahead(const Kernel& kernel, const FetchRequest& request) {
  return assign_automatic_axes(FetchBuilder(kernel, request).run());
}

}  // namespace polyloom
