#include "transform/fetch_order.hpp"

#include <algorithm>

#include "analysis/instances.hpp"
#include "analysis/rules.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/enclosing_loops.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

/// The loops that order a write against a use, outermost first: those of the untransformed kernel,
/// then any others that the two share.
ValuePairs shared_order(const Kernel& kernel, const Instance& write, const Instance& read) {
  const std::vector<Origin>& first = write.statement().origin;
  const std::vector<Origin>& second = read.statement().origin;
  ValuePairs order;
  NameSet left = sequential_inames(kernel, write.site().inames & read.site().inames);
  for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    if (first[i].iname != second[i].iname) break;
    order.emplace_back(write(first[i].value), read(second[i].value));
    left = left - first[i].value.variables();
  }
  std::vector<Name> others = left.list();
  std::sort(others.begin(), others.end(),
            [&](Name a, Name b) { return kernel.inames.position(a) < kernel.inames.position(b); });
  for (auto& pair : value_pairs(write, read, others)) order.push_back(std::move(pair));
  return order;
}

std::string describe_iteration(const Instance& instance, const NameMap<int64_t>& values) {
  std::vector<std::string> parts;
  for (const Name iname : instance.site().inames) {
    const auto found = values.find(instance.primed(iname));
    parts.push_back(fmt::format("{} = {}", iname, found == values.end() ? 0 : found->second));
  }
  return parts.empty() ? "" : " at " + join(parts, ", ");
}

[[noreturn]] void refuse_stale_read(const Kernel& kernel, const Instance& write,
                                    const Instance& read, const Case& found) {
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
  label += fmt::format("'{}' reads {}{}, which '{}' {} just before{}", read.statement().name,
                       to_string(element), describe_iteration(read, values), write.statement().name,
                       found.is_exact ? "writes" : "may write", describe_iteration(write, values));
  refuse(fmt::format("'{}' cannot be read ahead: it is written between the fetch and its use",
                     access->name),
         {.span = access->span ? access->span : read.statement().span,
          .label = std::move(label),
          .fix = "sweep fewer loops, or fetch for other uses only, with within= or a $tag"});
}

/// The loops of the untransformed kernel that the fetch is in, if they account for all its own.
std::vector<Origin> origin_of_fetch(const Kernel& kernel, const NameSet& fixed,
                                    const std::vector<Use>& uses) {
  std::vector<Origin> origin;
  NameSet left = sequential_inames(kernel, fixed);
  for (const Origin& loop : uses[0].statement->origin) {
    const auto shares_it = [&](const Use& use) {
      const std::vector<Origin>& own = use.statement->origin;
      return own.size() > origin.size() && own[origin.size()] == loop &&
             !loop.value.mentions_any(use.inames - fixed);
    };
    if (!std::all_of(uses.begin(), uses.end(), shares_it)) break;
    origin.push_back(loop);
    left = left - loop.value.variables();
  }
  return left.empty() ? origin : std::vector<Origin>();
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

void FetchOrder::require_no_earlier_write(const Statement& writer, Name variable, const Use& use,
                                          const NameSet& fixed) const {
  const NameSet shared = writer.within & use.inames;
  const NameSet same =
      shared & fixed & (sequential_inames(kernel_, shared) | lanes_with_own_copy(writer, variable));
  const bool comes_first = &writer != use.statement && leads_to(writer, *use.statement);
  if (!comes_first && same == shared) return;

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
      const Set same_fetch{all_equal(value_pairs(write, read, same.list()))};
      const Set earlier = precedes(shared_order(kernel_, write, read), comes_first);
      if (const auto found = find_case(same_element(write, read), {same_fetch, earlier})) {
        refuse_stale_read(kernel_, write, read, *found);
      }
    }
  }
}

void FetchOrder::place_against(const Statement& writer, Name variable, Statement& fetch,
                               const NameSet& fixed, const std::vector<Use>& uses,
                               Kernel& result) const {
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
  if (precedes_a_use && is_visible && shares_only(writer, fixed, uses)) {
    fetch.depends_on.insert(writer.name);
    return;
  }
  for (const Use& use : uses) require_no_earlier_write(writer, variable, use, fixed);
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
  bool is_written = false;
  for (const Name variable : reads) {
    if (kernel_.find_variable(variable) == nullptr) continue;
    for (const Statement* writer : elements_.writers(variable)) {
      place_against(*writer, variable, fetch, fixed, uses, result);
      is_written = true;
    }
  }
  if (!is_written) return;
  fetch.origin = origin_of_fetch(kernel_, fixed, uses);
  fetch.groups = uses[0].statement->groups;
  fetch.conflicts_with_groups = uses[0].statement->conflicts_with_groups;
  for (const Use& use : uses) {
    fetch.groups = fetch.groups & use.statement->groups;
    fetch.conflicts_with_groups =
        fetch.conflicts_with_groups & use.statement->conflicts_with_groups;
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
