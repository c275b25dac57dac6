#pragma once

#include <unordered_set>

#include "verify/survey.hpp"

namespace polyloom {

/// Stands for the limit of a subscript in a set of sizes.
[[nodiscard]] Name limit_symbol();

/// Collects the conditions on sizes that keep accesses inside their arrays, each of them once.
class CallConditions {
 public:
  explicit CallConditions(const Survey& survey) : survey_(survey) {}

  /// The same sizes in few constraints, unless that would take long.
  [[nodiscard]] Set tidied(const Set& sizes) const;

  /// Whether the loops of `site` have no iteration at any other sizes. A partition or a
  /// distribution may have left some of those iterations to other statements.
  [[nodiscard]] bool runs_only_at(const Site& site, const Set& sizes);

  void require(const Site& site, const Expr& condition);
  /// Requires other sizes than `failing`. `limit` is the value of `limit_symbol`.
  void rule_out(const Site& site, const Set& failing, const Expr& limit);
  /// Requires a simple condition that suffices. A call that misses it searches `outside` itself.
  void leave_to_calls(const Site& site, const Set& outside, const NameSet& loops, const Expr& limit,
                      bool is_upper);

  [[nodiscard]] std::vector<Requirement> requirements() && { return std::move(requirements_); }

 private:
  [[nodiscard]] const Set& sizes_that_run(const NameSet& inames);
  [[nodiscard]] const Expr& negation_of(const Constraint& constraint);

  const Survey& survey_;
  /// Most conditions start with the same tests for empty loops.
  RecentAnswers<std::pair<Constraint, Expr>> negations_;
  std::unordered_map<NameSet, Set, MemberHash> sizes_that_run_;
  std::unordered_set<Expr, MemberHash> conditions_;
  std::vector<Requirement> requirements_;
};

}  // namespace polyloom
