#include "transform/fetch_order.hpp"

#include <algorithm>

#include "analysis/instances.hpp"
#include "analysis/nesting.hpp"
#include "analysis/rules.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/enclosing_loops.hpp"
#include "transform/regrouping.hpp"
#include "transform/selection.hpp"
#include "transform/staging.hpp"

namespace polyloom {
namespace {

[[noreturn]] void refuse_moved_read(const Kernel& kernel, const Instance& write,
                                    const Instance& read, const Case& found, bool is_stale) {
  const NameMap<int64_t> values = poly::sample(found.constraints).value_or(NameMap<int64_t>());
  std::string label;
  for (const Name name : poly::variables_of(found.constraints)) {
    if (!kernel.arguments.contains(name) || !values.contains(name)) continue;
    label += fmt::format("{}{} = {}, ", label.empty() ? "with " : "", name, values.at(name));
  }
  const Expr& access = read.site().expr;
  const Expr element = map_operands(access, [&](const Expr& index) {
    const std::optional<int64_t> value = evaluate(index, values);
    return value ? Expr::integer(*value) : index;
  });
  label += fmt::format("'{}' reads {}{}, which '{}' {} {}{}", read.statement().name,
                       to_string(element), describe_iteration(read, values), write.statement().name,
                       found.is_exact ? "writes" : "may write", is_stale ? "before" : "only later",
                       describe_iteration(write, values));
  refuse(fmt::format("'{}' cannot be read ahead: {}", access->name,
                     is_stale ? "it is written between the fetch and its use"
                              : "the fetch would see a write that its use does not"),
         {.span = access->span ? access->span : read.statement().span,
          .label = std::move(label),
          .fix = "sweep fewer loops, or fetch for other uses only, with within= or a $tag"});
}

/// The loops of the untransformed kernel that are around the fetch, or that the uses share with
/// `writers`, if the fetch runs in each of them just as the uses do.
std::optional<std::vector<Origin>> inherited_origin(const std::vector<const Statement*>& writers,
                                                    const NameSet& fixed,
                                                    const std::vector<Use>& uses) {
  std::vector<Origin> origin;
  for (const Use& use : uses) {
    for (const Origin& loop : use.statement->origin) {
      const auto has_it = [&](const Statement* writer) {
        return find_origin(*writer, loop.iname) != nullptr;
      };
      const auto shares_it = [&](const Use& each) {
        const Origin* own = find_origin(*each.statement, loop.iname);
        return own != nullptr && *own == loop && !loop.value.mentions_any(each.inames - fixed);
      };
      if (std::find(origin.begin(), origin.end(), loop) != origin.end() ||
          (!loop.value.mentions_any(fixed) &&
           std::none_of(writers.begin(), writers.end(), has_it))) {
        continue;
      }
      if (!std::all_of(uses.begin(), uses.end(), shares_it)) return std::nullopt;
      origin.push_back(loop);
    }
  }
  return origin;
}

/// The scope in which `statement` waives synchronization with every one of the users.
std::optional<Scope> common_waiver(const Statement& other, const std::vector<Use>& uses,
                                   bool by_users) {
  std::optional<Scope> scope;
  for (const Use& use : uses) {
    const std::vector<NoSync>& waivers = (by_users ? *use.statement : other).no_sync_with;
    const auto found = std::find_if(waivers.begin(), waivers.end(), [&](const NoSync& waiver) {
      return waiver.statement == (by_users ? other : *use.statement).name;
    });
    if (found == waivers.end() || (scope && scope != found->scope)) return std::nullopt;
    scope = found->scope;
  }
  return scope;
}

}  // namespace

/// The concurrent loops of `writer` whose iterations do not see each other's `variable`.
NameSet FetchOrder::lanes_with_own_copy(const Statement& writer, Name variable) const {
  const Variable* temporary = kernel_.temporaries.find(variable);
  if (temporary == nullptr || temporary->space == AddressSpace::Global) return {};
  NameSet indexed;
  for (const Expr& target : writer.targets) {
    if (accessed(target)->name == variable)
      indexed |= free_names(expand_rules(target, kernel_.rules));
  }
  NameSet lanes;
  for (const Name iname : writer.within) {
    const LoopTag& tag = kernel_.inames.at(iname).tag;
    const bool is_shared = tag.is_local() && temporary->space == AddressSpace::Local;
    if (tag.kind == LoopTag::Kind::Group ||
        (tag.is_local() && temporary->space == AddressSpace::Private) ||
        (tag.is_concurrent() && !is_shared && !indexed.contains(iname))) {
      lanes.insert(iname);
    }
  }
  return lanes;
}

NameSet FetchOrder::loops_of_writers(const std::vector<Use>& uses) const {
  NameSet reads;
  for (const Use& use : uses) reads |= free_names(use.value);
  NameSet loops;
  for (const Name variable : reads) {
    if (kernel_.find_variable(variable) == nullptr) continue;
    for (const Statement* writer : elements_.writers(variable)) {
      loops |= sequential_inames(kernel_, writer->within) | lanes_with_own_copy(*writer, variable);
    }
  }
  return loops & common_inames(uses);
}

/// Whether `other` can finish before a statement in the loops `fixed` that the uses wait for.
bool FetchOrder::shares_only(const Statement& other, const NameSet& fixed,
                             const std::vector<Use>& uses) const {
  const NameSet inner = sequential_inames(kernel_, other.within - fixed);
  return std::none_of(uses.begin(), uses.end(), [&](const Use& use) {
    return use.statement == &other || use.inames.intersects(inner) ||
           leads_to(*use.statement, other);
  });
}

/// Whether `reader` is meant to see what all lanes of `writer` wrote, unlike in a plain loop.
bool FetchOrder::lanes_wait_for(const Statement& writer, Name variable,
                                const Statement& reader) const {
  if (kernel_.temporaries.contains(variable) && elements_.writers(variable).size() == 1)
    return true;
  return std::any_of(kernel_.statements.begin(), kernel_.statements.end(),
                     [&](const Statement& other) {
                       return other.kind == Statement::Kind::Barrier && leads_to(writer, other) &&
                              leads_to(other, reader);
                     });
}

void FetchOrder::require_same_order(const Statement& writer, Name variable, const Use& use,
                                    const Placement& placement, bool writes_first) const {
  const NameSet shared = writer.within & use.inames;
  const NameSet own_copy = shared & placement.fixed & lanes_with_own_copy(writer, variable);
  const NameSet loops = sequential_inames(kernel_, shared & placement.fixed);
  const bool came_first = &writer != use.statement && leads_to(writer, *use.statement);
  const bool may_swap = are_distributed(writer, *use.statement) ||
                        !fused_loops(writer, *use.statement).empty() ||
                        (!writes_first && came_first) ||
                        ((own_copy | loops) != shared &&
                         !(writes_first && lanes_wait_for(writer, variable, *use.statement)));
  std::vector<Name> new_order = placement.new_order;
  std::erase_if(new_order, [&](Name loop) { return !loops.contains(loop); });
  if (!may_swap && new_order.empty()) return;

  const auto sites_in = [&](const Statement& probe, const Statement& real, bool writes) {
    std::vector<Site> sites;
    for (Access& access : accesses_of(kernel_, spaces_, probe)) {
      access.statement = &real;
      if (access.is_write != writes || access.expr->name != variable) continue;
      sites.push_back(elements_.site_of(std::move(access)));
    }
    return sites;
  };
  const auto expanded = [&](const Expr& expr) { return expand_rules(expr, kernel_.rules); };
  const Statement reader{
      .name = {}, .value = use.value, .within = use.inames, .predicates = use.conditions};
  const std::vector<Site> reads = sites_in(reader, *use.statement, false);
  for (const Site& written : sites_in(map_exprs(writer, expanded).value_or(writer), writer, true)) {
    const Instance write(kernel_, spaces_, written, 1);
    for (const Site& site : reads) {
      const Instance read(kernel_, spaces_, site, 0);
      const Meeting cases = same_element(write, read);
      for (const bool is_stale : {true, false}) {
        const Instance& first = is_stale ? write : read;
        const Instance& second = is_stale ? read : write;
        Set swapped = precedes(value_pairs(second, first, new_order), false);
        if (may_swap && is_stale != writes_first) {
          swapped.push_back(all_equal(value_pairs(write, read, loops.list())));
        }
        const Set same_copy{all_equal(value_pairs(write, read, own_copy.list()))};
        const Set ordered = precedes(shared_order(kernel_, first, second), came_first == is_stale);
        if (const auto found = find_case(cases, {same_copy, swapped, ordered})) {
          refuse_moved_read(kernel_, write, read, *found, is_stale);
        }
      }
    }
  }
}

void FetchOrder::place_against(const Statement& writer, Name variable, Statement& fetch,
                               const Placement& placement, const std::vector<Use>& uses,
                               Kernel& result) const {
  const NameSet& fixed = placement.fixed;
  const NameSet hidden = lanes_with_own_copy(writer, variable) - fixed;
  bool precedes_a_use = false;
  bool follows_a_use = false;
  bool shares_a_loop = false;
  bool is_visible = true;
  for (const Use& use : uses) {
    precedes_a_use =
        precedes_a_use || (&writer != use.statement && leads_to(writer, *use.statement));
    follows_a_use = follows_a_use || &writer == use.statement || leads_to(*use.statement, writer);
    shares_a_loop = shares_a_loop || use.inames.intersects(writer.within - fixed);
    is_visible = is_visible && !use.inames.intersects(hidden);
  }
  const bool writes_first = precedes_a_use && is_visible && shares_only(writer, fixed, uses);
  for (const Use& use : uses) require_same_order(writer, variable, use, placement, writes_first);
  if (writes_first) {
    fetch.depends_on.insert(writer.name);
    return;
  }
  if (follows_a_use) return;
  if (precedes_a_use || shares_a_loop) {
    result.statements.edit(writer.name,
                           [&](Statement& late) { late.depends_on.insert(fetch.name); });
    return;
  }
  if (const auto scope = common_waiver(writer, uses, true)) {
    fetch.no_sync_with.push_back({writer.name, *scope});
  }
  if (const auto scope = common_waiver(writer, uses, false)) {
    result.statements.edit(writer.name, [&](Statement& other) {
      other.no_sync_with.push_back({fetch.name, *scope});
    });
  }
}

void FetchOrder::place(Statement& fetch, const NameSet& reads, const NameSet& fixed,
                       const std::vector<Use>& uses, Kernel& result) const {
  std::vector<const Statement*> writers;
  for (const Name variable : reads) {
    const Variable* read = kernel_.find_variable(variable);
    if (read == nullptr) continue;
    if (!read->base_storage.empty()) {
      refuse(fmt::format("'{}' cannot be read ahead: it shares its storage", variable),
             {.fix = "alias temporaries after prefetching"});
    }
    const std::vector<const Statement*>& own = elements_.writers(variable);
    writers.insert(writers.end(), own.begin(), own.end());
  }
  if (writers.empty()) return;

  // Verification has to see the fetch as the read that it replaces. If the fetch spans part of a
  // loop that holds a writer, the order of its own loops is checked here and then put on record.
  Placement placement{fixed};
  if (std::optional<std::vector<Origin>> origin = inherited_origin(writers, fixed, uses)) {
    fetch.origin = std::move(*origin);
  } else {
    const Kernel expanded = expand_rules(kernel_);
    placement.new_order = NestingOrder(expanded).sorted(sequential_inames(kernel_, fixed));
    std::vector<Name> ids;
    for (const Statement* writer : writers) ids.push_back(writer->name);
    for (const Use& use : uses) ids.push_back(use.statement->name);
    if (!placement.new_order.empty()) require_legal_regrouping(kernel_, NameSet(ids));
    const std::vector<Affine> order(placement.new_order.begin(), placement.new_order.end());
    fetch.origin = share_order(result, NameSet(ids), order, fetch.name);
  }
  for (const Name variable : reads) {
    for (const Statement* writer : elements_.writers(variable)) {
      place_against(*writer, variable, fetch, placement, uses, result);
    }
  }
  fetch.groups = uses[0].statement->groups;
  fetch.conflicts_with_groups = uses[0].statement->conflicts_with_groups;
  for (const Use& use : uses) {
    fetch.groups = fetch.groups & use.statement->groups;
    fetch.conflicts_with_groups =
        fetch.conflicts_with_groups & use.statement->conflicts_with_groups;
  }
}

void FetchOrder::require_free(Name temporary, const NameSet& fixed,
                              const std::vector<Use>& uses) const {
  const auto precedes_a_use = [&](const Statement& other) {
    return std::ranges::any_of(uses, [&](const Use& use) {
      return use.statement == &other || leads_to(other, *use.statement);
    });
  };
  const auto follows_a_use = [&](const Statement& other) {
    return std::ranges::any_of(uses, [&](const Use& use) {
      return use.statement == &other || leads_to(*use.statement, other);
    });
  };
  const auto runs_among_uses = [&](const Statement& other) {
    const NameSet inner = sequential_inames(kernel_, other.within - fixed);
    return (precedes_a_use(other) && follows_a_use(other)) ||
           std::ranges::any_of(uses, [&](const Use& use) { return use.inames.intersects(inner); });
  };
  const auto gets_value_anew = [&](const Statement& reader) {
    const NameSet repeating = sequential_inames(kernel_, reader.within & fixed);
    return std::ranges::any_of(elements_.writers(temporary), [&](const Statement* writer) {
      return writer != &reader && leads_to(*writer, reader) && writer->within.includes(repeating) &&
             !(precedes_a_use(*writer) && follows_a_use(reader));
    });
  };
  const Kernel expanded = expand_rules(kernel_);
  for (const Statement& other : kernel_.statements) {
    const bool reads = read_names(expanded.statements.at(other.name)).contains(temporary);
    if (!reads && !written_names(other).contains(temporary)) continue;
    if (!runs_among_uses(other) && (!reads || gets_value_anew(other))) continue;
    refuse(fmt::format("the temporary '{}' cannot be used again: statement '{}' still needs it",
                       temporary, other.name),
           {.span = other.span, .fix = "choose another temporary_name"});
  }
}

void FetchOrder::follow_barriers(Statement& fetch, const NameSet& fixed,
                                 const std::vector<Use>& uses) const {
  const Name temporary = fetch.targets[0]->name;
  const bool is_reused = kernel_.temporaries.contains(temporary);
  for (const Statement& other : kernel_.statements) {
    const bool matters =
        other.kind == Statement::Kind::Barrier ||
        (is_reused && (read_names(other) | written_names(other)).contains(temporary));
    const auto waits = [&](const Use& use) { return leads_to(other, *use.statement); };
    if (matters && std::all_of(uses.begin(), uses.end(), waits) &&
        shares_only(other, fixed, uses)) {
      fetch.depends_on.insert(other.name);
    }
  }
}

}  // namespace polyloom
