#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "polyloom/match.hpp"
#include "polyloom/statement.hpp"

namespace polyloom {

/// A statement as it is written, with what only the making of a kernel needs.
struct StatementDraft {
  /// With no id it gets one. `depends_on` and `no_sync_with` may hold globs, and `within` gains
  /// the inames that the statement names.
  Statement statement;
  Name id_prefix = {};
  bool inames_are_final = false;  ///< Loops are not inherited from the writers of temporaries.
  /// Per target: the type (perhaps unknown) with which it is declared as a temporary, if it is.
  std::vector<std::optional<DType>> declared = {};
  std::vector<Match> dependency_queries = {};
  std::vector<std::pair<Match, Scope>> no_sync_queries = {};
  /// Inames of which the statement gets its own copy, each with its name if one was chosen.
  std::vector<std::pair<Name, Name>> duplicated_inames = {};
};

}  // namespace polyloom
