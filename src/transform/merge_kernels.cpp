#include "transform/merge_kernels.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/iteration.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"
#include "transform/shared_loops.hpp"

namespace polyloom {
namespace {

/// Takes `theirs` if `ours` is still `unset`. Returns whether the two agree.
template <class T>
bool agree_on(T& ours, const T& theirs, const T& unset = T()) {
  if (ours == unset) ours = theirs;
  return theirs == unset || ours == theirs;
}

bool have_same_layout(const Variable& a, const Variable& b) {
  const auto same_size = [](const Expr& x, const Expr& y) {
    return simplify_index(x) == simplify_index(y);
  };
  const auto same_axis = [&](const Axis& x, const Axis& y) {
    return same_size(x.extent, y.extent) && x.layout == y.layout;
  };
  return a.role == b.role && a.space == b.space && a.shape == b.shape &&
         same_size(a.offset, b.offset) &&
         std::equal(a.axes.begin(), a.axes.end(), b.axes.begin(), b.axes.end(), same_axis);
}

void merge_argument(Kernel& fused, const Variable& theirs) {
  const Variable* known = fused.arguments.find(theirs.name);
  if (known == nullptr) {
    if (fused.uses_name(theirs.name)) {
      refuse(fmt::format("cannot fuse: '{}' is both a loop and an argument", theirs.name));
    }
    fused.arguments.put(theirs);
    return;
  }
  Variable ours = *known;
  if (!agree_on(ours.type, theirs.type) || !have_same_layout(ours, theirs)) {
    refuse(fmt::format("cannot fuse kernels that declare '{}' differently", theirs.name),
           {.label = fmt::format("{}\n  {}", to_string(*known), to_string(theirs)),
            .fix = "declare it alike in both, or use rename_argument"});
  }
  if (!agree_on(ours.is_input, theirs.is_input)) ours.is_input = true;
  if (known->is_output != theirs.is_output) {
    const bool is_output = known->is_output.value_or(false) || theirs.is_output.value_or(false);
    ours.is_output = is_output ? std::optional(true) : std::nullopt;
  }
  ours.auto_offset = ours.auto_offset || theirs.auto_offset;
  ours.for_atomic = ours.for_atomic || theirs.for_atomic;
  ours.alignment = std::max(ours.alignment, theirs.alignment);
  append_missing(ours.tags, theirs.tags);
  fused.arguments.put(std::move(ours));
}

/// Adds the loops of `domain` that `fused` lacks. They join the domain of a shared loop that they
/// are tied to, so that neither has to nest inside the other.
void merge_domain(Kernel& fused, const Domain& domain) {
  NameSet shared;
  Domain added{{}, {}, {}, domain.span};
  for (const Name iname : domain.inames) {
    if (fused.inames.contains(iname)) {
      shared.insert(iname);
    } else {
      require_free_name(fused, iname);
      added.inames.push_back(iname);
    }
  }
  if (added.inames.empty() && !shared.empty()) return;
  const NameSet own(added.inames);
  Name home;
  for (const Constraint& each : domain.constraints) {
    const NameSet tied = each.value.variables() & shared;
    if (!tied.empty() && !each.value.mentions_any(own)) continue;
    if (!tied.empty()) home = fused.inames.at(*tied.begin()).domain;
    added.constraints.push_back(each);
  }
  if (home.empty()) {
    fused.add_domain(std::move(added));
    return;
  }
  for (const Name iname : added.inames) fused.inames.put({iname, home});
  fused.domains.edit(home, [&](Domain& joined) {
    append_missing(joined.inames, added.inames);
    append_missing(joined.constraints, added.constraints);
  });
}

void merge_loops(Kernel& fused, const Kernel& other) {
  const Table<Iname> ours = fused.inames;
  for (const Domain& domain : other.domains) merge_domain(fused, domain);

  // Each new loop stays outside the shared loops that it was outside of.
  NameMap<std::vector<Iname>> ahead_of;
  std::vector<Iname> pending;
  for (Iname iname : other.inames) {
    if (ours.contains(iname.name)) {
      inherit_tags(fused, iname.name, iname);
      ahead_of[iname.name].swap(pending);
    } else {
      iname.domain = fused.inames.at(iname.name).domain;
      pending.push_back(std::move(iname));
    }
  }
  Table<Iname> ordered;
  for (const Iname& iname : ours) {
    for (Iname& added : ahead_of[iname.name]) ordered.put(std::move(added));
    ordered.put(fused.inames.at(iname.name));
  }
  for (Iname& added : pending) ordered.put(std::move(added));
  fused.inames = std::move(ordered);
}

}  // namespace

void merge_declarations(Kernel& fused, const Kernel& other) {
  const auto require = [](bool agreed, std::string_view what) {
    if (!agreed) refuse(fmt::format("cannot fuse kernels with different {}", what));
  };
  require(agree_on(fused.target, other.target), "targets");
  require(agree_on(fused.options, other.options), "options");
  require(fused.index_type == other.index_type, "index types");
  append_missing(fused.assumptions, other.assumptions);
  append_missing(fused.loop_priorities, other.loop_priorities);
  append_missing(fused.silenced_warnings, other.silenced_warnings);
  append_missing(fused.preambles, other.preambles);
  append_missing(fused.extensions, other.extensions);
  append_missing(fused.tags, other.tags);
  for (const Variable& argument : other.arguments) merge_argument(fused, argument);
  merge_loops(fused, other);
}

void require_same_points(const Kernel& part, const Kernel& fused) {
  const IterationSpaces before(part);
  const IterationSpaces after(fused);
  std::unordered_set<NameSet, MemberHash> seen;
  for (const Statement& statement : part.statements) {
    for (const NameSet& nest : nests_of(part, statement)) {
      if (!seen.insert(nest).second ||
          are_same_points(before.points(nest), {}, after.points(nest), fused.assumptions)) {
        continue;
      }
      refuse(fmt::format("cannot fuse kernels whose loops {} have different bounds",
                         quoted_list(nest.list())),
             {.label = fmt::format("'{}' has {}, but fused it would have {}", part.name,
                                   to_string(before.points(nest)), to_string(after.points(nest))),
              .fix = "keep the loops apart with rename_iname"});
    }
  }
}

}  // namespace polyloom
