#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "ir/affine_expr.hpp"
#include "polyloom/kernel.hpp"

namespace polyloom {

class IterationSpaces;

/// Where the affine parts of some conditions let something happen.
struct Guarded {
  Set condition = {{}};
  bool condition_is_exact = true;  ///< False if data also decides whether it happens.

  /// Adds that `test` holds, or that it does not. Cases outside the domains may be left out.
  void narrow(const Expr& test, bool holds, const IterationSpaces& spaces);
};

/// Answers which points statements run at. It remembers answers, so make one per pass.
/// The kernel must outlive it.
class IterationSpaces {
 public:
  explicit IterationSpaces(const Kernel& kernel);
  /// Shares the answers of `other`, whose kernel has the same domains, nests and assumptions.
  IterationSpaces(const Kernel& kernel, const IterationSpaces& other);
  IterationSpaces(const IterationSpaces&) = delete;
  IterationSpaces& operator=(const IterationSpaces&) = delete;

  /// The points of a statement within `inames`, without the assumptions.
  ///
  /// These are the domains' constraints that name no other iname. Where that leaves a loop
  /// unbounded, the inames that bound it are projected out. So an empty inner loop never stops a
  /// statement outside it.
  [[nodiscard]] const Set& points(const NameSet& inames) const;

  /// One conjunction that contains those points, with the assumptions.
  [[nodiscard]] const Conjunction& context(const NameSet& inames) const;

  /// The constraints of the domain of `iname` that name it, or that name no iname at all.
  [[nodiscard]] std::vector<const Constraint*> constraints_on(Name iname) const;

  /// The constant bounds of `value` that the domains of its inames state for this very sum.
  struct Extremes {
    std::optional<int64_t> low;
    std::optional<int64_t> high;
  };
  [[nodiscard]] Extremes stated_extremes(const Affine& value) const;

  /// The inames whose values the bounds of `iname` need from other domains, directly or through
  /// the writers of temporaries, and so on outward.
  [[nodiscard]] const NameSet& outer_inames(Name iname) const;

  /// The temporaries that bound the loops `inames`. Their statements read these.
  [[nodiscard]] NameSet bounding_temporaries(const NameSet& inames) const;
  [[nodiscard]] bool has_bounding_temporaries() const { return !answers_->writer_inames.empty(); }

  /// For each of `predicates`, where it and those before it hold. Valid until the next call, which
  /// costs only what its predicates do not have in common with these.
  [[nodiscard]] const std::vector<Guarded>& guards(const std::vector<Expr>& predicates) const;

  /// Admits inames, integer value arguments (untyped ones too) and the temporaries that domains
  /// name.
  [[nodiscard]] const NameFilter& affine_names() const { return affine_names_; }

  /// `to_affine` with those names.
  [[nodiscard]] std::optional<Affine> affine(const Expr& expr) const;

  /// The lowest value of `iname` and its number of values, over all values of the other inames, in
  /// terms of value arguments. A constant is preferred; nothing if there is no such bound.
  struct Range {
    Affine first;
    Affine count;
    std::vector<Affine> last;  ///< No value is above any of these.
  };
  [[nodiscard]] const std::optional<Range>& range(Name iname) const;

 private:
  void add_constraints(const Domain& domain, const NameSet& inames,
                       std::vector<const Constraint*>& found) const;
  [[nodiscard]] std::vector<const Constraint*> constraints_among(const NameSet& inames) const;
  [[nodiscard]] Set find_points(const NameSet& inames) const;
  [[nodiscard]] Conjunction all_values_of(Name iname) const;
  [[nodiscard]] std::optional<Range> find_range(Name iname) const;

  struct Answers {
    Conjunction global_constraints;  ///< From domains without inames.
    NameMap<NameSet> writer_inames;  ///< Of each temporary that a domain names.
    std::unordered_map<NameSet, Set, MemberHash> points;
    std::unordered_map<NameSet, Conjunction, MemberHash> contexts;
    /// For each large domain, the constraints that name each iname. The empty name has the others.
    NameMap<NameMap<std::vector<const Constraint*>>> indexed_domains;
    std::unordered_map<NameSet, NameSet, MemberHash> bounding_temporaries;
    std::unordered_map<Expr, std::optional<Affine>, MemberHash> divided_sums;
    NameMap<NameSet> outer_inames;  ///< By domain.
    NameMap<std::optional<Range>> ranges;
    NameMap<std::vector<NameSet>> nests;  ///< The sets of inames that each is used with.
  };
  IterationSpaces(const Kernel& kernel, std::shared_ptr<Answers> answers);

  const Kernel& kernel_;
  std::shared_ptr<Answers> answers_;
  NameFilter affine_names_;
  mutable std::vector<Expr> last_predicates_;
  mutable std::vector<Guarded> last_guards_;
};

}  // namespace polyloom
