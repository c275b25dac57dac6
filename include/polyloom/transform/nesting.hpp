#pragma once

#include <string>
#include <vector>

#include "polyloom/match.hpp"

namespace polyloom {

/// Whether the sequential loops form a tree: of two loops that share a statement, one holds all the
/// statements of the other.
[[nodiscard]] bool has_schedulable_iname_nesting(const Kernel& kernel);

/// Arguments for `duplicate_inames`.
struct DuplicationOption {
  Name iname;
  std::string within;
};

/// If the loops form no tree, the ways to part the statements of one entangled loop in two; more
/// than one may be needed. A loop that is in more than 10 different nests gets one option per nest.
[[nodiscard]] std::vector<DuplicationOption> get_iname_duplication_options(const Kernel& kernel);

/// Puts the matching statements inside more loops, so that they run once per iteration of those.
[[nodiscard]] Kernel add_inames_to_insn(const Kernel& kernel, const NameSet& inames,
                                        const Match& match);

/// Takes the matching statements out of loops. Refuses a statement that uses one of them.
[[nodiscard]] Kernel remove_inames_from_insn(const Kernel& kernel, const NameSet& inames,
                                             const Match& match);

/// Puts each matching statement inside the loop of every `g.N` and `l.N` axis that it lacks.
/// Refuses if such an axis has several loops, or the statement has an `l.auto` loop.
[[nodiscard]] Kernel add_inames_for_unused_hw_axes(const Kernel& kernel, const Match& within = {});

}  // namespace polyloom
