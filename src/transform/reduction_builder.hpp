#pragma once

#include <string>
#include <vector>

#include "analysis/elements.hpp"
#include "analysis/nesting.hpp"
#include "analysis/sub_groups.hpp"
#include "analysis/types.hpp"
#include "transform/reduction_operation.hpp"

namespace polyloom {

/// Where in the kernel an expression is evaluated.
struct Place {
  NameSet within;
  std::vector<Expr> predicates;
  NameSet needs = {};  ///< The generated statements that the predicates read.

  [[nodiscard]] Place inside(const NameSet& inames) const {
    return {within | inames, predicates, needs};
  }
};

/// A tuple of expressions, and the generated statements that must run before they are read.
struct Computed {
  std::vector<Expr> values;
  NameSet needs = {};
};

/// Adds to a kernel the temporaries, inames and statements that carry out its reductions.
class ReductionBuilder {
 public:
  explicit ReductionBuilder(Kernel start)
      : kernel(std::move(start)), spaces(kernel), elements(kernel, spaces), types(kernel) {}

  enum class Reads : uint8_t {
    Operands,  ///< The user's data, so the statement has the host's dependencies and place in the
               ///< order.
    Nothing,   ///< It starts an accumulator, and has the host's place in the order.
    Accumulators,
  };

  /// One temporary per type. Returns their names.
  std::vector<Name> add_temporaries(const std::string& base, const std::vector<DType>& of_types,
                                    AddressSpace space, const std::vector<Axis>& axes = {});
  /// The same for partial results of `reduction`, whose types need not be known yet.
  std::vector<Name> add_accumulators(const Expr& reduction, const std::string& base,
                                     const std::vector<DType>& of_types, AddressSpace space,
                                     const std::vector<Axis>& axes = {});
  /// A new iname from 0 to `count - 1`.
  Name add_counter(const std::string& base, const Affine& count, LoopTag tag);
  Name fresh_name(const std::string& base);

  /// `targets = source`, element by element. Returns the targets.
  Computed assign(const std::string& id, const Place& place, const std::vector<Expr>& targets,
                  const Computed& source, Reads reads);
  /// `left = left op right`, or `right = left op right` if `into_right`.
  Computed accumulate(const std::string& id, const Place& place, const Expr& reduction,
                      const Computed& left, Computed right, Reads reads, bool into_right = false);

  /// The statements that the host depends on, less those within any of `loops`.
  [[nodiscard]] NameSet dependencies_outside(const NameSet& loops) const;

  /// Those of the results, with 64 bits for the extreme of a formula of sizes that may need them.
  [[nodiscard]] std::vector<DType> accumulator_types(const Expr& reduction,
                                                     const NameSet& within) const;
  /// The results of `reduction`, from accumulators of those types.
  [[nodiscard]] Computed results(const Expr& reduction, Computed accumulators) const;

  [[nodiscard]] std::vector<Expr> neutral(const Expr& reduction,
                                          const std::vector<DType>& of_types) const;
  /// The same, once the host's dependencies outside its reductions have run: an accumulator that
  /// starts no earlier does not live across a launch.
  [[nodiscard]] Computed late_neutral(const Expr& reduction,
                                      const std::vector<DType>& of_types) const;

  /// "S_j_step", for the host S and the inames j of a reduction.
  [[nodiscard]] std::string id_for(const std::vector<Name>& inames, std::string_view step) const;

  /// Of the kernel as it came. No reduction adds a longer loop.
  const LaneCounts& lanes() {
    if (!lanes_) lanes_ = lane_counts(kernel, spaces);
    return *lanes_;
  }

  /// Of the statements as they came.
  const NestingOrder& nesting() {
    if (!nesting_) nesting_.emplace(kernel);
    return *nesting_;
  }

  Kernel kernel;
  IterationSpaces spaces;
  Elements elements;
  TypeScope types;
  const Statement* host = nullptr;  ///< The statement whose reductions are being realized.
  std::vector<Statement> added;     ///< For that statement.

 private:
  [[nodiscard]] bool obviously_fits(const Expr& term, size_t part, const NameSet& within) const;

  NameMap<int> next_suffix_;
  NameMap<int> id_uses_;
  std::optional<LaneCounts> lanes_;
  std::optional<NestingOrder> nesting_;
};

[[nodiscard]] std::vector<Expr> elements_of(const std::vector<Name>& arrays,
                                            const std::vector<Affine>& index);

/// Combines `terms`, which vary with the concurrent `iname`, across all its values.
[[nodiscard]] Computed reduce_concurrently(ReductionBuilder& builder, const Expr& reduction,
                                           const std::vector<DType>& types, Name iname,
                                           const Place& place, const Computed& terms);

/// The same with shuffles, which leave the result in each lane. Nothing if they do not apply.
[[nodiscard]] std::optional<Computed> reduce_by_shuffles(ReductionBuilder& builder,
                                                         const Expr& reduction,
                                                         const std::vector<DType>& types,
                                                         Name iname, const Place& place,
                                                         const Computed& terms);

/// Gives each value of the local `iname` the combination of `terms` up to and including its own.
[[nodiscard]] Computed scan_across_lanes(ReductionBuilder& builder, const Expr& reduction,
                                         const std::vector<DType>& types, Name iname,
                                         const Place& place, const Computed& terms);

/// Runs a reduction over a triangle as a prefix sum along `sweep`, or along the loop that its upper
/// bound follows. Throws an error of kind `NotTriangular` if it is none.
[[nodiscard]] Computed realize_scan(ReductionBuilder& builder, const Expr& reduction,
                                    const Place& place, Name sweep);

}  // namespace polyloom
