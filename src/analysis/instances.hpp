#pragma once

#include <optional>
#include <vector>

#include "analysis/elements.hpp"

namespace polyloom {

/// One execution of an access, in a question about several. Its inames, and whatever else varies
/// between executions, carry `primes` quotes.
class Instance {
 public:
  Instance(const Kernel& kernel, const IterationSpaces& spaces, const Site& site, int primes);

  [[nodiscard]] const Site& site() const { return site_; }
  [[nodiscard]] const Statement& statement() const { return *site_.statement; }
  [[nodiscard]] const Set& points() const { return points_; }
  /// False if data has a say in which points those are.
  [[nodiscard]] bool is_exact() const { return is_exact_; }
  /// The names that belong to this execution.
  [[nodiscard]] NameSet variables() const;
  [[nodiscard]] Name primed(Name name) const;
  [[nodiscard]] Affine operator()(const Affine& value) const { return value.substitute(names_); }
  [[nodiscard]] Affine operator()(Name name) const { return (*this)(Affine(name)); }

 private:
  const Site& site_;
  std::string primes_;
  NameMap<Affine> names_;
  Set points_;
  bool is_exact_;
};

/// Some pairs of executions. If it is not exact, data may rule each of them out.
struct Case {
  Conjunction constraints;
  bool is_exact = true;
};

/// The pairs that touch the same element, of all that run. The instances must outlive it.
struct Meeting {
  const Instance& a;
  const Instance& b;
  std::vector<Case> equal_subscripts;

  /// Each of those with each part of the points of both.
  [[nodiscard]] std::vector<Case> cases() const;
};
[[nodiscard]] Meeting same_element(const Instance& a, const Instance& b,
                                   Copies copies = Copies::Distinguished);

/// A part of `meeting` that is not empty and lies in each of `sets`; an exact one if possible.
[[nodiscard]] std::optional<Case> find_case(const Meeting& meeting, const std::vector<Set>& sets);

/// A cheaper test, which may be true where `find_case` finds nothing.
[[nodiscard]] bool may_have_case(const Meeting& meeting, const std::vector<Set>& sets);

/// Two values, one from each execution.
using ValuePairs = std::vector<std::pair<Affine, Affine>>;

[[nodiscard]] ValuePairs value_pairs(const Instance& a, const Instance& b,
                                     const std::vector<Name>& inames);
[[nodiscard]] Conjunction all_equal(const ValuePairs& values);
/// Lexicographic order.
[[nodiscard]] Set precedes(const ValuePairs& values, bool or_equal);
[[nodiscard]] Set any_differs(const ValuePairs& values);

}  // namespace polyloom
