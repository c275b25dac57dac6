#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "polyloom/match.hpp"

/// These edit the program: unlike other transformations, they may change what it computes.
namespace polyloom {

[[nodiscard]] std::vector<Statement> find_instructions(const Kernel& kernel, const Match& match);

/// Replaces each matching statement by what `change` makes of it.
[[nodiscard]] Kernel map_instructions(const Kernel& kernel, const Match& match,
                                      const std::function<Statement(const Statement&)>& change);

/// Of the statements that are ready to run, those of higher priority come first.
[[nodiscard]] Kernel set_instruction_priority(const Kernel& kernel, const Match& match,
                                              int priority);

/// Says how the matching statements move their data. Their meaning stays the same.
[[nodiscard]] Kernel set_transfer(const Kernel& kernel, const Match& match, Transfer transfer);

[[nodiscard]] Kernel tag_instructions(const Kernel& kernel, const Tag& tag,
                                      const Match& within = {});

/// Makes the statements that match `match` run after those that match `depends_on`.
/// Refuses if either matches nothing.
[[nodiscard]] Kernel add_dependency(const Kernel& kernel, const Match& match,
                                    const Match& depends_on);

/// What depended on a removed statement now depends on what that one depended on.
[[nodiscard]] Kernel remove_instructions(const Kernel& kernel, const NameSet& ids);

/// Gives each old id the first of its new ones. What depended on it depends on all of them.
/// Refuses if two statements would have one id.
[[nodiscard]] Kernel replace_instruction_ids(
    const Kernel& kernel, const std::vector<std::pair<Name, std::vector<Name>>>& replacements);

/// The matching statements no longer test these conditions.
[[nodiscard]] Kernel remove_predicates_from_insn(const Kernel& kernel,
                                                 const std::vector<Expr>& predicates,
                                                 const Match& match);

struct NoSyncOptions {
  bool bidirectional = false;  ///< Record it on the sources too.
  bool force = false;          ///< Also for pairs with no dependency and no conflicting group.
  bool empty_ok = false;       ///< Do not refuse if there is no such pair.
};

/// Declares that no barrier of `scope` is needed between a source and a sink that depends on it.
[[nodiscard]] Kernel add_nosync(const Kernel& kernel, Scope scope, const Match& source,
                                const Match& sink, const NoSyncOptions& options = {});

struct BarrierOptions {
  Name id_based_on = {};  ///< By default `g_barrier` or `l_barrier`.
  Tags tags = {};
  Scope scope = Scope::Global;
  std::optional<Scope> memory = {};  ///< What a local barrier orders; by default local memory.
  NameSet within = {};
};

/// Adds a barrier that runs after the statements `before` and ahead of the statements `after`.
/// Refuses if a match that is given matches nothing, or if a statement matches both.
[[nodiscard]] Kernel add_barrier(const Kernel& kernel, const std::optional<Match>& before,
                                 const std::optional<Match>& after,
                                 const BarrierOptions& options = {});

}  // namespace polyloom
