#pragma once

#include <optional>
#include <unordered_map>

#include "ir/affine_expr.hpp"
#include "polyloom/kernel.hpp"

namespace polyloom {

/// Answers which points statements run at. It remembers answers, so make one per pass.
/// The kernel must outlive it.
class IterationSpaces {
 public:
  explicit IterationSpaces(const Kernel& kernel);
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

  /// The inames whose values the bounds of `iname` need from other domains, directly or through
  /// the writers of temporaries, and so on outward.
  [[nodiscard]] const NameSet& outer_inames(Name iname) const;

  /// The temporaries that bound the loops `inames`. Their statements read these.
  [[nodiscard]] NameSet bounding_temporaries(const NameSet& inames) const;

  /// Admits inames, integer value arguments (untyped ones too) and the temporaries that domains
  /// name.
  [[nodiscard]] const NameFilter& affine_names() const { return affine_names_; }

  /// The lowest value of `iname` and its number of values, over all values of the other inames, in
  /// terms of value arguments. A constant is preferred; nothing if there is no such bound.
  struct Range {
    Affine first;
    Affine count;
    std::vector<Affine> last;  ///< No value is above any of these.
  };
  [[nodiscard]] std::optional<Range> range(Name iname) const;

 private:
  [[nodiscard]] Conjunction constraints_on(const NameSet& inames) const;
  [[nodiscard]] Set find_points(const NameSet& inames) const;
  [[nodiscard]] Conjunction all_values_of(Name iname) const;
  [[nodiscard]] std::optional<Range> find_range(Name iname) const;

  const Kernel& kernel_;
  Conjunction global_constraints_;  ///< From domains without inames.
  NameFilter affine_names_;
  NameMap<NameSet> writer_inames_;  ///< Of each temporary that a domain names.
  mutable std::unordered_map<NameSet, Set, MemberHash> points_;
  mutable std::unordered_map<NameSet, Conjunction, MemberHash> contexts_;
  mutable NameMap<NameSet> outer_inames_;
  mutable NameMap<std::optional<Range>> ranges_;
  mutable NameMap<std::vector<NameSet>> nests_;  ///< The sets of inames that each is used with.
};

}  // namespace polyloom
