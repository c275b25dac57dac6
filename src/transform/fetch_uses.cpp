#include <algorithm>
#include <unordered_map>

#include "analysis/rules.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/fetch.hpp"
#include "transform/occurrences.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

/// What must agree for two uses to share storage.
struct GroupKey {
  std::vector<Expr> inlined;  ///< By argument: itself if it is not to be a stored index.
  std::vector<Affine> anchors;
  NameSet needed;
  NameSet direct;  ///< Swept inames that the value depends on other than through a stored argument.
  friend bool operator==(const GroupKey&, const GroupKey&) = default;
};

class UseGrouper {
 public:
  UseGrouper(const Kernel& kernel, const IterationSpaces& spaces, const FetchRequest& request)
      : kernel_(kernel),
        spaces_(spaces),
        request_(request),
        sweep_(request.sweep),
        admits_(loops_and_parameters(kernel, spaces)) {
    NameMap<Expr> stand_ins;
    for (size_t i = 0; i < parameters().size(); ++i) {
      stand_ins[parameters()[i]] = Expr::variable(stand_ins_.emplace_back(fmt::format("%{}", i)));
    }
    body_ = expand_rules(substitute(request.source.body, stand_ins), kernel.rules);
    body_names_ = free_names(body_);
    for_each_node(body_, [&](const Expr& node) { reduced_ |= NameSet(node->inames); });
    for (const Name iname : reduced_) {
      for (const Constraint& constraint : kernel.domain_of(iname).constraints) {
        if (constraint.value.mentions(iname))
          body_names_ |= constraint.value.variables() - reduced_;
      }
    }
  }

  std::vector<UseGroup> run() {
    std::vector<Use> uses = collect();
    if (uses.empty()) return {};
    if (!request_.footprints.empty()) return {stated_group(std::move(uses))};
    std::vector<GroupKey> keys;
    std::vector<UseGroup> groups;
    std::unordered_map<Expr, std::pair<size_t, size_t>, MemberHash>
        seen;  // A group, and a use of it.
    for (Use& use : uses) {
      if (const auto found = seen.find(use.value); found != seen.end()) {
        UseGroup& group = groups[found->second.first];
        const Use& twin = group.uses[found->second.second];
        if (twin.arguments == use.arguments && twin.inames == use.inames &&
            twin.conditions == use.conditions) {
          group.reaches.push_back(group.reaches[found->second.second]);
          group.uses.push_back(std::move(use));
          continue;
        }
      }
      GroupKey key = key_of(use);
      const auto at = static_cast<size_t>(std::find(keys.begin(), keys.end(), key) - keys.begin());
      if (at == keys.size()) {
        groups.push_back({{}, indices_of(key), key.needed});
        keys.push_back(std::move(key));
      }
      seen[use.value] = {at, groups[at].uses.size()};
      groups[at].reaches.push_back(*reach_of(use, groups[at].indices));
      groups[at].uses.push_back(std::move(use));
    }
    // The names without a suffix go to a fetch that is swept, if there is one.
    std::stable_partition(groups.begin(), groups.end(), [&](const UseGroup& group) {
      const std::vector<Affine>& indices = group.reaches[0].indices;
      return std::any_of(indices.begin(), indices.end(),
                         [&](const Affine& index) { return index.mentions_any(sweep_); });
    });
    return groups;
  }

 private:
  [[nodiscard]] const std::vector<Name>& parameters() const { return request_.source.parameters; }

  [[nodiscard]] Expr value_at(const std::vector<Expr>& arguments) const {
    NameMap<Expr> values;
    for (size_t i = 0; i < arguments.size(); ++i) values[stand_ins_[i]] = arguments[i];
    return substitute(body_, values);
  }

  [[nodiscard]] bool reads_value(const Expr& node, const Occurrence& place) const {
    if (place.is_target || place.is_reference || node.is(ExprKind::Linear)) return false;
    if (node.is(ExprKind::Call) && request_.is_array) return false;
    const Statement& statement = *place.statement;
    const bool is_updated =
        statement.atomicity != Atomicity::None &&
        place.resolve(kernel_, node) == expand_rules(accessed(statement.targets[0]), kernel_.rules);
    return !is_updated && node->operands.size() == parameters().size();
  }

  [[nodiscard]] std::vector<Use> collect() const {
    std::vector<Use> uses;
    size_t ordinal = 0;
    bool is_used = false;
    const Name name = request_.source.name;
    for_each_occurrence(kernel_, {name}, [&](const Expr& node, const Occurrence& place) {
      const size_t at = ordinal++;
      if (!reads_value(node, place)) return;
      if (!request_.tags.empty() && !node->tags.intersects(request_.tags)) return;
      is_used = true;
      if (!request_.options.within.matches(kernel_, *place.statement, place.stack)) return;
      std::vector<Expr> arguments;
      for (const Expr& operand : node->operands)
        arguments.push_back(place.resolve(kernel_, operand));
      Expr value = value_at(arguments);
      uses.push_back({place.statement, place.inames, place.conditions, std::move(arguments),
                      std::move(value), at});
    });
    if (!is_used) {
      refuse(fmt::format("no statement {} '{}{}{}'", request_.is_array ? "reads" : "uses", name,
                         request_.tags.empty() ? "" : "$", join(request_.tags.list(), "$")));
    }
    if (uses.empty()) {
      warn(kernel_, "no_match", fmt::format("'within' matches no use of '{}'", name));
    }
    return uses;
  }

  [[nodiscard]] NameSet swept_around(const NameSet& inames) const {
    const std::optional<NameSet>& outer = request_.options.precompute_outer_inames;
    return outer ? (sweep_ & inames) | (inames - *outer) : sweep_ & inames;
  }

  [[nodiscard]] bool is_stored(size_t argument) const {
    const std::vector<Name>& listed = request_.options.storage_axes;
    return listed.empty() || NameSet(listed).contains(parameters()[argument]);
  }

  /// The part of an index that stands still during the sweep. A parameter alone does not set two
  /// swept indices apart: `k` and `n - k` cover the same range.
  [[nodiscard]] static Affine anchor_of(const Affine& index, const NameSet& swept,
                                        const NameSet& inames) {
    Affine anchor;
    for (const Affine::Term& term : index.terms()) {
      if (!Affine(term).mentions_any(swept)) anchor.add(term);
    }
    return index.mentions_any(swept) && !anchor.mentions_any(inames) ? Affine() : anchor;
  }

  [[nodiscard]] GroupKey key_of(const Use& use) const {
    const NameSet swept = swept_around(use.inames);
    GroupKey key;
    NameSet direct = body_names_;
    NameSet named;
    for (size_t i = 0; i < use.arguments.size(); ++i) {
      const auto index = is_stored(i) ? to_affine(use.arguments[i], admits_) : std::nullopt;
      key.inlined.push_back(index ? Expr() : use.arguments[i]);
      key.anchors.push_back(anchor_of(index.value_or(0), swept, use.inames));
      (index ? named : direct) |= free_names(use.arguments[i]);
    }
    named = (named | direct) & use.inames;
    for (const Name iname : named | reduced_) named |= spaces_.outer_inames(iname) & use.inames;
    key.needed = named - swept;
    key.direct = direct & swept;
    return key;
  }

  [[nodiscard]] std::vector<FetchIndex> indices_of(const GroupKey& key) const {
    std::vector<FetchIndex> direct;
    std::vector<FetchIndex> indices;
    NameSet left = key.direct;
    for (size_t i = 0; i < parameters().size(); ++i) {
      if (!key.inlined[i]) indices.push_back({i, parameters()[i], parameters()[i]});
      if (!key.inlined[i] || !request_.is_array) continue;
      for (const Name iname : free_names(key.inlined[i]) & left) {
        indices.push_back({std::nullopt, iname, parameters()[i]});
        left.erase(iname);
      }
    }
    const NameSet shadowed(parameters());
    for (const Name iname : request_.sweep) {
      if (!left.erase(iname)) continue;
      const FetchIndex index{std::nullopt, iname, fmt::format("{}_{}", request_.stem, iname)};
      (shadowed.contains(iname) ? indices : direct).push_back(index);
    }
    for (const Name iname : left) {
      direct.push_back({std::nullopt, iname, fmt::format("{}_{}", request_.stem, iname)});
    }
    indices.insert(indices.begin(), direct.begin(), direct.end());
    const std::vector<Name>& listed = request_.options.storage_axes;
    std::stable_sort(indices.begin(), indices.end(), [&](const FetchIndex& a, const FetchIndex& b) {
      return std::find(listed.begin(), listed.end(), a.name) <
             std::find(listed.begin(), listed.end(), b.name);
    });
    return indices;
  }

  /// Nothing if an index is not affine. A null argument is a whole axis of the array.
  [[nodiscard]] std::optional<Reach> reach_of(const Use& use,
                                              const std::vector<FetchIndex>& indices) const {
    Reach reach{{}, use.inames, {}, use.conditions};
    for (const FetchIndex& index : indices) {
      const Expr spelled =
          index.argument ? use.arguments[*index.argument] : Expr::variable(index.name);
      const std::optional<Affine> value =
          spelled ? to_affine(spelled, admits_) : whole_axis(*index.argument, reach.bounds);
      if (!value) return std::nullopt;
      reach.indices.push_back(*value);
    }
    return reach;
  }

  [[nodiscard]] Affine whole_axis(size_t position, Conjunction& bounds) const {
    const Variable& array = require_variable(kernel_, request_.source.name);
    const Axis axis = position < array.axes.size() ? array.axes[position] : Axis{};
    const auto extent = to_affine(axis.extent, admits_);
    const auto base = axis.base ? to_affine(axis.base, admits_) : Affine(0);
    if (!extent || !base) {
      refuse(fmt::format("cannot fetch all of axis {} of '{}': its length is not known, or not "
                         "affine",
                         position, array.name),
             {.fix = "declare the array's shape, or sweep loops in place of ':'"});
    }
    Affine index(Name(fmt::format("@all{}", position)));
    bounds.push_back(at_least(index, *base));
    bounds.push_back(less_than(index, *base + *extent));
    return index;
  }

  /// What a loop that has since been split stands for in the uses.
  [[nodiscard]] Expr former_iname(Name name, const std::vector<Use>& uses) const {
    for (const Use& use : uses) {
      for (const Origin& origin : use.statement->origin) {
        if (origin.iname == name) return to_expr(origin.value);
      }
    }
    const auto descends = [&](Name iname) { return iname.str().starts_with(name.str() + "_"); };
    for (const Use& use : uses) {
      for (const Expr& argument : use.arguments) {
        const Affine index = to_affine(argument, admits_).value_or(0);
        Affine parts;
        for (const Affine::Term& term : index.terms()) {
          if (descends(term.variable)) parts.add(term);
        }
        if (!parts.is_constant()) return to_expr(parts);
      }
    }
    return Expr::variable(require_iname(kernel_, name).name);
  }

  [[nodiscard]] Use stated_use(const std::vector<Expr>& written,
                               const std::vector<Use>& uses) const {
    if (written.size() != parameters().size()) {
      refuse(fmt::format("'{}' takes {} {}, but the footprint gives {}", request_.source.name,
                         parameters().size(), request_.is_array ? "indices" : "arguments",
                         written.size()));
    }
    Use stated;
    NameSet names = body_names_ | request_.options.precompute_outer_inames.value_or(NameSet());
    for (const Expr& argument : written) {
      if (argument.is(ExprKind::Slice)) {
        if (!request_.is_array || argument[0] || argument[1] || argument[2]) {
          refuse("a footprint may hold a bare ':', but no other slice", {.span = argument->span});
        }
        stated.arguments.emplace_back();
        continue;
      }
      const Expr expanded = expand_rules(argument, kernel_.rules);
      NameMap<Expr> formers;
      for (const Name name : free_names(expanded)) {
        if (!kernel_.uses_name(name)) formers[name] = former_iname(name, uses);
      }
      names |= free_names(stated.arguments.emplace_back(substitute(expanded, formers)));
    }
    for (const Name name : names | sweep_) {
      if (kernel_.inames.contains(name))
        stated.inames |= spaces_.outer_inames(name) | NameSet{name};
    }
    return stated;
  }

  /// The uses that fall within what the request's footprints cover.
  [[nodiscard]] UseGroup stated_group(std::vector<Use> uses) const {
    std::vector<Use> stated;
    for (const auto& written : request_.footprints) stated.push_back(stated_use(written, uses));
    Use model = stated[0];
    std::replace(model.arguments.begin(), model.arguments.end(), Expr(), Expr::integer(0));
    const GroupKey key = key_of(model);
    UseGroup group{{}, indices_of(key), key.needed};
    const auto fits_key = [&](const Use& use) {
      for (size_t i = 0; i < key.inlined.size(); ++i) {
        if (key.inlined[i] && key.inlined[i] != use.arguments[i]) return false;
      }
      return true;
    };
    for (const Use& each : stated) {
      const std::optional<Reach> reach = reach_of(each, group.indices);
      if (!reach || !fits_key(each)) refuse("footprints may differ only in affine indices");
      group.stated.push_back(*reach);
      for (const Affine& index : reach->indices) {
        group.needed |= (index.variables() & each.inames) - swept_around(each.inames);
      }
    }
    const Footprint footprint(kernel_, spaces_, group.stated, group.needed, sweep_,
                              request_.source.name);
    for (Use& use : uses) {
      if (!use.inames.includes(group.needed | key.direct) || !fits_key(use)) continue;
      std::optional<Reach> reach = reach_of(use, group.indices);
      if (!reach || !footprint.covers(*reach)) continue;
      group.reaches.push_back(std::move(*reach));
      group.uses.push_back(std::move(use));
    }
    if (group.uses.empty()) {
      refuse(fmt::format("no use of '{}' stays within the footprint that was given",
                         request_.source.name),
             {.fix = "give the name alone, and the footprint follows from the uses"});
    }
    return group;
  }

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  const FetchRequest& request_;
  NameSet sweep_;
  NameFilter admits_;
  std::vector<Name> stand_ins_;  ///< For the parameters, in `body_`.
  Expr body_;
  NameSet reduced_;     ///< The inames of the reductions in the body.
  NameSet body_names_;  ///< With those that bound its reductions.
};

}  // namespace

std::vector<UseGroup> group_uses(const Kernel& kernel, const IterationSpaces& spaces,
                                 const FetchRequest& request) {
  return UseGrouper(kernel, spaces, request).run();
}

NameSet common_inames(const std::vector<Use>& uses) {
  NameSet common = uses[0].inames;
  for (const Use& use : uses) {
    if (!use.inames.includes(common)) common = common & use.inames;
  }
  return common;
}

}  // namespace polyloom
