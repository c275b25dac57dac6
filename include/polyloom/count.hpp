#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "polyloom/kernel.hpp"
#include "polyloom/match.hpp"

namespace polyloom {

/// The values of parameters.
using Sizes = NameMap<int64_t>;

/// A number of things, as a piecewise quasi-polynomial in a kernel's parameters:
///
///     const Count points = count_points(parse_domain("{[i,j]: 0 <= j <= i < n}"));
///     to_formula(points);             // "(n^2 + n)/2"
///     points.evaluate({{"n", 100}});  // 5050
class Count {
 public:
  struct Formula;

  Count(int64_t constant = 0);
  explicit Count(Formula formula);

  [[nodiscard]] NameSet parameters() const;
  /// The parameters that the kernel computes, such as the ends of a row of a sparse matrix. The
  /// count is that of a run in which each has one value throughout.
  [[nodiscard]] NameSet data_symbols() const;
  /// False if data decides whether some of the things happen. The count is then an upper bound,
  [[nodiscard]] bool is_exact() const;
  /// and this is the part that happens whatever the data.
  [[nodiscard]] Count certain() const;

  /// Each throws if a parameter is missing or breaks an assumption; the first also past 64 bits.
  [[nodiscard]] int64_t evaluate(const Sizes& sizes = {}) const;
  [[nodiscard]] double evaluate_real(const Sizes& sizes = {}) const;
  /// From and to decimal digits, of any length.
  [[nodiscard]] std::string evaluate_digits(const NameMap<std::string>& sizes) const;

  [[nodiscard]] const Formula& formula() const { return *formula_; }

  Count& operator+=(const Count& other);
  friend Count operator+(Count a, const Count& b) { return a += b; }
  friend Count operator*(const Count& a, const Count& b);
  /// Whether the difference simplifies to 0.
  friend bool operator==(const Count& a, const Count& b);

 private:
  std::shared_ptr<const Formula> formula_;
};

/// In isl's syntax, "[n] -> { 2 * n^3 : n >= 1 }", after "at most" if it is an upper bound.
[[nodiscard]] std::string to_string(const Count& count);
/// Shorter, for sizes of 1 and more: "2*n^3".
[[nodiscard]] std::string to_formula(const Count& count);

/// The number of values of `variables` in `set`, wherever `assumptions` hold for the other names.
[[nodiscard]] Count count_points(const Set& set, const NameSet& variables,
                                 const Conjunction& assumptions = {});
[[nodiscard]] Count count_points(const Domain& domain, const Conjunction& assumptions = {});

/// Who is counted doing a thing.
enum class Granularity : uint8_t {
  Lane,
  Subgroup,  ///< Each subgroup of a group in which some lane does it.
};

enum class AccessDirection : uint8_t { Load, Store };

struct Operation {
  DType type;
  /// "add" (subtraction too), "mul", "div" (remainder too), "pow", "shift", "bw", or "func:" and
  /// the name of a function. Comparisons, conversions and changes of sign are not counted.
  Name name;
  Granularity granularity = Granularity::Lane;

  [[nodiscard]] uint64_t hash() const;
  friend bool operator==(const Operation&, const Operation&) = default;
};

/// For each hardware axis that moves an access, how many elements lie between neighbours on it.
/// Null where that varies or depends on data.
using Strides = std::map<int, Expr>;

struct MemoryAccess {
  AddressSpace space = AddressSpace::Global;  ///< Global or local.
  DType type;
  Strides lane_strides;
  Strides group_strides;
  AccessDirection direction = AccessDirection::Load;
  Name variable;
  NameSet tags;
  Granularity granularity = Granularity::Lane;

  [[nodiscard]] uint64_t hash() const;
  friend bool operator==(const MemoryAccess&, const MemoryAccess&) = default;
};

/// Multiplied out, the form that `Strides` have: equal polynomials give equal expressions.
[[nodiscard]] Expr canonical_stride(const Expr& stride);

/// In the order of first appearance.
template <class Key>
using Counts = std::vector<std::pair<Key, Count>>;

/// How a statement is counted along the hardware axes on which it has no loop.
enum class Redundancy : uint8_t {
  Once,
  AsGenerated,  ///< Repeated wherever each lane or group needs its own copy of the result.
  EveryAxis,    ///< As if every lane of every group ran it.
};

struct CountOptions {
  /// If set, operations, local accesses and the global accesses that `l.0` does not move are
  /// counted per subgroup of this many lanes.
  std::optional<int64_t> subgroup_size = {};
  Redundancy redundancy = Redundancy::Once;
  bool count_subscripts = true;  ///< The arithmetic inside brackets.
  Match within = {};
  Name entrypoint = {};
};

/// These two warn about each statement whose count is an upper bound. Types must be known.
[[nodiscard]] Counts<Operation> count_operations(const Program& program,
                                                 const CountOptions& options = {});
[[nodiscard]] Counts<MemoryAccess> count_accesses(const Program& program,
                                                  const CountOptions& options = {});

/// What one lane goes through. Where groups differ, an upper bound.
struct Synchronization {
  Count launches;
  Count local_barriers;
  Count global_barriers;
};
[[nodiscard]] Synchronization count_synchronization(const Program& program, Name entrypoint = {});

/// The elements of a global or local array that a kernel reads, or those that it writes.
struct AccessFootprint {
  Name variable;
  AccessDirection direction = AccessDirection::Load;
  DType type;
  /// One per subscript, but two for a flattened one such as `i*n + j`.
  std::vector<Name> indices = {};
  std::vector<Expr> extents = {};  ///< Of each index; null where it is not known.
  Set elements = {};
  Conjunction assumptions = {};
  NameSet data_symbols = {};
  bool is_exact = true;  ///< False if data may spare some of the elements.
  /// If set, the access that hides the footprint, and `elements` says nothing.
  Expr uncountable = {};

  /// Throws an error that points at `uncountable`, if that is set.
  void require_known() const;
  /// These three need a known footprint.
  [[nodiscard]] Count count() const;
  [[nodiscard]] Count bytes() const { return count() * type.size(); }
  /// The same with the gaps of its strides filled in.
  [[nodiscard]] AccessFootprint without_strides() const;
};

/// In isl's syntax.
[[nodiscard]] std::string to_string(const AccessFootprint& footprint);

[[nodiscard]] std::vector<AccessFootprint> gather_footprints(const Program& program,
                                                             Name entrypoint = {});

}  // namespace polyloom
