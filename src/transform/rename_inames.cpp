#include "transform/rename_inames.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/iteration.hpp"
#include "analysis/reduction_origins.hpp"
#include "ir/diagnostics.hpp"
#include "polyloom/transform/loop_tags.hpp"
#include "support/text.hpp"
#include "transform/copy_loops.hpp"
#include "transform/reindex.hpp"
#include "transform/shared_loops.hpp"

namespace polyloom {
namespace {

/// Checks that statements run over the same points after they have moved to other loops.
class MoveChecker {
 public:
  MoveChecker(const Kernel& before, const Kernel& after, const NameMap<Name>& moves,
              bool compares_points)
      : kernel_(before),
        before_(before),
        after_(after),
        moves_(moves),
        compares_points_(compares_points),
        domains_changed_(before.domains != after.domains) {}

  void check(const Statement& statement, bool is_moving) {
    if (!is_moving && !domains_changed_) return;
    for (const NameSet& nest : nests_of(kernel_, statement)) {
      if ((is_moving ? moving_ : staying_).insert(nest).second) {
        check_nest(statement, nest, is_moving);
      }
    }
  }

 private:
  void check_nest(const Statement& statement, const NameSet& nest, bool is_moving) const {
    NameMap<Affine> values;
    NameSet moved;
    for (const Name iname : nest) {
      const auto move = moves_.find(iname);
      const Name to = move == moves_.end() || !is_moving ? iname : move->second;
      if (!moved.insert(to)) {
        refuse(fmt::format("statement '{}' is inside two loops that would both become '{}'",
                           statement.name, to),
               {.span = statement.span});
      }
      if (to != iname) values[iname] = Affine(to);
    }
    if ((values.empty() && !domains_changed_) || !compares_points_) return;
    if (are_same_points(before_.points(nest), values, after_.points(moved), kernel_.assumptions)) {
      return;
    }
    refuse(
        fmt::format("cannot fuse loops whose bounds differ: statement '{}' would change",
                    statement.name),
        {.span = statement.span,
         .label = fmt::format("it runs where {}, and would run where {}",
                              to_string(before_.points(nest)), to_string(after_.points(moved)))});
  }

  const Kernel& kernel_;
  IterationSpaces before_;
  IterationSpaces after_;
  const NameMap<Name>& moves_;
  bool compares_points_;
  bool domains_changed_;
  std::unordered_set<NameSet, MemberHash> moving_;  ///< The nests seen so far.
  std::unordered_set<NameSet, MemberHash> staying_;
};

/// Gives each key's loop the name that is its value, which is free.
Kernel give_new_names(const Kernel& kernel, const std::vector<std::pair<Name, Name>>& names,
                      const Selection& selection, bool preserve_tags) {
  Reindexing change;
  for (const auto& [from, to] : names) {
    change.replaced.push_back({from, Affine(to)});
    change.added.push_back(preserve_tags ? kernel.inames.at(from) : Iname());
    change.added.back().name = to;
  }
  return names.empty() ? kernel : reindex(kernel, change, selection);
}

Kernel fuse_into(const Kernel& kernel, const NameMap<Name>& moves, const Selection& selection,
                 const RenameOptions& options) {
  if (moves.empty()) return kernel;
  std::vector<Name> fused;
  for (const auto& [from, to] : moves) fused.insert(fused.end(), {from, to});
  const NameSet loops(std::move(fused));
  Kernel result = move_to_inames(record_copy_loops(record_reduction_loops(kernel, loops), loops),
                                 moves, selection);
  MoveChecker checker(kernel, result, moves, options.raise_on_domain_mismatch);
  for (size_t i = 0; i < kernel.statements.size(); ++i) {
    checker.check(kernel.statements[i], selection.contains(i));
  }
  std::vector<Name> left;
  left.reserve(moves.size());
  for (const auto& move : moves) left.push_back(move.first);
  const NameSet old(std::move(left));
  for (const Name from : options.preserve_tags ? old : NameSet()) {
    inherit_tags(result, moves.at(from), kernel.inames.at(from));
  }
  return remove_unused_inames(result, old);
}

Kernel rename_batches(const Kernel& kernel,
                      const std::vector<std::pair<Name, std::vector<Name>>>& batches,
                      const RenameOptions& options) {
  const Selection selection(kernel, options.within);
  if (warn_if_empty(kernel, selection, "rename_iname")) return kernel;
  std::vector<std::pair<Name, Name>> new_names;
  NameMap<Name> moves;
  std::unordered_set<Name, NameHash> seen;
  for (const auto& [name, inames] : batches) {
    const bool exists = options.existing_ok && kernel.inames.contains(name);
    if (!exists && kernel.inames.contains(name)) {
      refuse(fmt::format("there is a loop '{}' already", name),
             {.fix = "pass existing_ok=True to fuse the loops"});
    }
    if (!exists) require_free_name(kernel, name);
    for (const Name iname : inames) {
      require_iname(kernel, iname);
      if (!seen.insert(iname).second) refuse(fmt::format("'{}' is renamed twice", iname));
      if (!exists && iname == inames.front()) {
        new_names.emplace_back(iname, name);
      } else if (iname != name) {
        moves[iname] = name;
      }
    }
  }
  return fuse_into(give_new_names(kernel, new_names, selection, options.preserve_tags), moves,
                   selection, options);
}

}  // namespace

Kernel duplicate_inames(const Kernel& kernel, const std::vector<Name>& inames,
                        const StackMatch& within, const DuplicateOptions& options) {
  return duplicate_inames_of(kernel, inames, Selection(kernel, within), options);
}

Kernel duplicate_inames_of(const Kernel& kernel, const std::vector<Name>& inames,
                           Selection selection, const DuplicateOptions& options) {
  if (inames.empty() || warn_if_empty(kernel, selection, "duplicate_inames")) return kernel;
  if (!options.new_inames.empty() && options.new_inames.size() != inames.size()) {
    refuse(fmt::format("{} need {} new names, not {}", quoted_list(inames), inames.size(),
                       options.new_inames.size()));
  }
  if (NameSet(inames).size() != inames.size()) refuse("duplicate_inames got a loop twice");
  Reindexing change{.replaced = {}, .added = {}, .keeps_replaced = true};
  Kernel with_claims = kernel;
  for (size_t i = 0; i < inames.size(); ++i) {
    require_iname(kernel, inames[i]);
    const Name wanted = options.new_inames.empty() ? Name() : options.new_inames[i];
    const Iname copy{claim_name(with_claims, wanted, inames[i].str() + options.suffix), {}};
    if (i + 1 < inames.size()) with_claims.inames.put(copy);
    change.replaced.push_back({inames[i], Affine(copy.name)});
    change.added.push_back(copy);
  }
  std::vector<std::pair<Name, Tag>> tags = options.tags;
  for (auto& [iname, tag] : tags) {
    const auto found = std::find(inames.begin(), inames.end(), iname);
    if (found == inames.end()) refuse(fmt::format("'{}' has a tag but is not duplicated", iname));
    iname = change.added[found - inames.begin()].name;
  }
  return tag_inames(reindex(kernel, change, std::move(selection)), tags);
}

Kernel rename_inames(const Kernel& kernel, const std::vector<Name>& inames, Name new_iname,
                     const RenameOptions& options) {
  return rename_batches(kernel, {{new_iname, inames}}, options);
}

Kernel rename_iname(const Kernel& kernel, Name iname, Name new_iname,
                    const RenameOptions& options) {
  return rename_inames(kernel, {iname}, new_iname, options);
}

Kernel rename_inames_in_batch(const Kernel& kernel, const InameBatches& batches) {
  std::vector<std::pair<Name, std::vector<Name>>> lists;
  lists.reserve(batches.size());
  for (const auto& [name, inames] : batches) lists.emplace_back(name, inames.list());
  return rename_batches(kernel, lists, {.existing_ok = true});
}

}  // namespace polyloom
