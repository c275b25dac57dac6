#pragma once

#include <memory>
#include <vector>

#include "polyloom/transform/precompute.hpp"
#include "transform/footprint.hpp"

namespace polyloom {

/// What `precompute` and `add_prefetch` ask for. An array counts as a rule that reads it.
struct FetchRequest {
  Rule source;
  bool is_array = false;
  NameSet tags = {};                               ///< Those of the uses to replace; none for all.
  std::vector<std::vector<Expr>> footprints = {};  ///< Arguments that say what to store.
  std::vector<Name> sweep = {};
  PrecomputeOptions options = {};
  bool chooses_tag = false;  ///< Between `l.auto` and sequential, in place of the default tag.
  Name stream = {};
  NameSet producing = {};  ///< Loops that the fetch runs in, and stores a value for each pass of.

  /// What generated names start from.
  std::string stem = {};
  std::string temporary_stem = {};
  std::string statement_stem = {};
};

/// One use of a rule, or one access to an array, in its statement's own names and free of rules.
struct Use {
  const Statement* statement = nullptr;
  NameSet inames;  ///< The statement's, and those of enclosing reductions.
  std::vector<Expr> conditions;
  std::vector<Expr> arguments;
  Expr value;
  size_t ordinal = 0;  ///< Among all occurrences of the name.
};

/// Where the value of one stored index comes from: an argument, or else a swept iname.
struct FetchIndex {
  std::optional<size_t> argument;
  Name name;        ///< The parameter or iname.
  Name iname_stem;  ///< For the loop that fills it.
};

/// Uses that one new statement serves.
struct UseGroup {
  std::vector<Use> uses;
  std::vector<FetchIndex> indices;
  NameSet needed;                   ///< The loops that the stored values depend on.
  std::vector<Reach> reaches = {};  ///< One per use.
  std::vector<Reach> stated = {};   ///< From the request's footprints, if it has any.
};

/// The uses that `request` selects. Those of a group lie at distances that no unswept loop changes.
[[nodiscard]] std::vector<UseGroup> group_uses(const Kernel& kernel, const IterationSpaces& spaces,
                                               const FetchRequest& request);

/// The loops that are around all of `uses`.
[[nodiscard]] NameSet common_inames(const std::vector<Use>& uses);

[[nodiscard]] Kernel fetch_ahead(const Kernel& kernel, const FetchRequest& request);

}  // namespace polyloom
