#pragma once

#include <optional>
#include <vector>

#include "analysis/accesses.hpp"
#include "analysis/reachability.hpp"

namespace polyloom {

/// The tag of an array whose entries the user declares to be all different.
inline constexpr const char* distinct_tag = "distinct";

/// The tag of a temporary that a transformation made, and fills before each read in the same
/// iteration of the loops around all its accesses.
inline constexpr const char* staged_tag = "staged";

[[nodiscard]] bool is_staged(const Variable& variable);

/// One subscript. A flattened one, `i*n + j` with `0 <= j < n`, has the digits `j` and `i`.
struct Subscript {
  std::vector<Affine> digits;
  std::vector<Affine> radices = {};  ///< One fewer than there are digits.
  friend bool operator==(const Subscript&, const Subscript&) = default;
};

/// A term of a subscript that is not affine, such as `idx[i+1]`, as a function of its affine parts.
struct OpaqueTerm {
  Name variable;  ///< Stands for its value in the digits.
  Expr function;  ///< With a placeholder for each argument. Null if it reads what is written.
  std::vector<Affine> arguments = {};
  bool is_injective = false;  ///< Other arguments give another value.
  /// If set, the term is its one argument times this, which is the same everywhere and not
  /// negative.
  std::optional<Affine> slope = {};
  Set values = {};      ///< Unless empty, these cases give its exact value.
  int64_t modulus = 0;  ///< Unless 0, the value is below this and not negative.
};

/// An access, with the element that it touches in a form that sets can hold.
struct Site : Access {
  const Variable* variable = nullptr;
  std::vector<Subscript> subscripts = {};
  std::vector<OpaqueTerm> opaque_terms = {};
  Name member = {};         ///< Set if only this field is touched.
  bool is_address = false;  ///< The element has to exist, but only its address is used.

  /// The subscript on `axis`, if it is affine in inames and value arguments.
  [[nodiscard]] const Affine* affine_index(size_t axis) const;
  /// Whether `axis` only tells the copies of a privatized temporary apart.
  [[nodiscard]] bool is_privatized(size_t axis) const;
};

enum class Copies : uint8_t {
  Distinguished,
  Merged,  ///< As before privatization.
};

/// Variables with the same result share memory.
[[nodiscard]] inline Name storage_of(const Variable& variable) {
  return variable.base_storage.empty() ? variable.name : variable.base_storage;
}

/// Whether equal subscripts of the two mean the same memory, and others do not.
[[nodiscard]] bool are_comparable(const Site& a, const Site& b);
/// Also if one touches nothing.
[[nodiscard]] bool touch_different_members(const Site& a, const Site& b);

/// Describes the elements that accesses touch. The kernel must outlive it.
class Elements {
 public:
  Elements(const Kernel& kernel, const IterationSpaces& spaces)
      : kernel_(kernel), spaces_(spaces), reachability_(kernel) {}

  /// Looks through scalars that are assigned once: after `<> j = 2*i`, `a[j]` is affine.
  [[nodiscard]] Site site_of(Access access) const;

  [[nodiscard]] const std::vector<const Statement*>& writers(Name variable) const;

  /// Nothing unless `expr` is affine in inames and value arguments.
  [[nodiscard]] std::optional<Affine> affine(const Expr& expr) const;

  /// A cheap proof of the same, which builds nothing.
  [[nodiscard]] bool is_obviously_affine(const Expr& expr) const;

  /// A cheap proof that the two never touch the same memory.
  [[nodiscard]] bool obviously_disjoint(const Site& a, const Site& b) const;

  /// The largest difference between two values of `iname`, if its domain states constant bounds.
  [[nodiscard]] std::optional<int64_t> width(Name iname) const;

  /// The inames of `value` that are not in `fixed`, most significant first, as far as each
  /// outweighs the rest: `16*outer + inner` gives both if `inner` has at most 16 values.
  [[nodiscard]] std::vector<Name> leading_inames(const Affine& value, const NameSet& fixed) const;

  /// `same`, and the inames that must then be equal too in any two executions of `sites` that touch
  /// one element. Only those that show in a subscript that all have in common.
  [[nodiscard]] NameSet pinned_by(const std::vector<const Site*>& sites, NameSet same,
                                  Copies copies = Copies::Distinguished) const;

  struct Interval {
    int64_t low;
    int64_t high;
  };
  /// Holds all values of `index`, if the domains of its inames state constant bounds.
  [[nodiscard]] std::optional<Interval> interval(const Affine* index) const;

 private:
  [[nodiscard]] std::optional<Interval> interval(Name iname) const;
  [[nodiscard]] std::optional<Interval> interval(const Floor& floor) const;
  /// The only statement that assigns the integer temporary which `read` reads, if `user` is sure to
  /// see its value in the same iteration.
  [[nodiscard]] const Statement* definition_of(const Expr& read, const Statement& user) const;
  [[nodiscard]] Expr inline_scalars(const Expr& expr, const Statement& user, int& budget) const;
  [[nodiscard]] std::optional<Subscript> unflatten(const Expr& index,
                                                   const Conjunction& context) const;
  [[nodiscard]] Affine abstract(const Expr& index, Site& site) const;
  [[nodiscard]] Set wrapped_values(const Expr& term, Name variable,
                                   const Conjunction& context) const;
  [[nodiscard]] Set extreme_values(const Expr& term, Name variable) const;
  void find_slope(const Expr& product, const Conjunction& context, OpaqueTerm& term) const;
  [[nodiscard]] bool is_injective(const Expr& term) const;
  [[nodiscard]] bool permutes(const Affine& dividend, const Affine& divisor) const;
  [[nodiscard]] bool may_change(const Expr& term) const;
  [[nodiscard]] bool is_index_name(Name name) const;
  [[nodiscard]] bool mentions_iname(const Affine& value) const;
  [[nodiscard]] bool takes_addresses(const Statement& statement) const;

  const Kernel& kernel_;
  const IterationSpaces& spaces_;
  Reachability reachability_;
  mutable std::optional<NameMap<std::vector<const Statement*>>> writers_;
  mutable NameMap<std::optional<Interval>> intervals_;
  mutable Expr last_value_;
  mutable bool last_takes_addresses_ = false;
};

}  // namespace polyloom
