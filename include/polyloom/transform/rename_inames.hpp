#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "polyloom/match.hpp"

namespace polyloom {

struct DuplicateOptions {
  /// One per iname. Where there is none, or an empty one, the name is the old one plus `suffix`,
  /// made unique.
  std::vector<Name> new_inames = {};
  std::string suffix = {};
  /// For the copies, by their old names, as `tag_inames` takes them.
  std::vector<std::pair<Name, Tag>> tags = {};
};

/// Gives the matching statements their own copies of some loops, which distributes those loops.
///
///     for i                for i:    x[i] = 1
///       x[i] = 1     ->    for i_0:  y[i_0] = x[i_0]
///       y[i] = x[i]
///
/// The copies have the same bounds and start without tags. A distribution that breaks a dependence
/// is refused when code is generated.
[[nodiscard]] Kernel duplicate_inames(const Kernel& kernel, const std::vector<Name>& inames,
                                      const StackMatch& within,
                                      const DuplicateOptions& options = {});

struct RenameOptions {
  bool existing_ok = false;  ///< The new name may be a loop already.
  StackMatch within = {};
  bool preserve_tags = true;
  /// If false, a statement takes the bounds of the loop that it moves to, whatever they are.
  bool raise_on_domain_mismatch = true;
};

/// Moves statements from the loops `inames` into one loop `new_iname`. With several, or if that
/// loop exists, this fuses loops.
///
/// Refuses if a statement would run over other points or is inside two of the loops. A fusion that
/// breaks a dependence is refused when code is generated.
[[nodiscard]] Kernel rename_inames(const Kernel& kernel, const std::vector<Name>& inames,
                                   Name new_iname, const RenameOptions& options = {});
[[nodiscard]] Kernel rename_iname(const Kernel& kernel, Name iname, Name new_iname,
                                  const RenameOptions& options = {});

/// New names, each with the loops that it replaces.
using InameBatches = std::vector<std::pair<Name, NameSet>>;

/// `rename_inames` for each batch, in one pass over the statements.
[[nodiscard]] Kernel rename_inames_in_batch(const Kernel& kernel, const InameBatches& batches);

/// Removes the inames, of `inames` or of all, that no statement uses and that bound no other loop.
[[nodiscard]] Kernel remove_unused_inames(const Kernel& kernel,
                                          const std::optional<NameSet>& inames = {});

}  // namespace polyloom
