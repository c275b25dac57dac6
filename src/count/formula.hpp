#pragma once

#include "poly/piecewise.hpp"
#include "polyloom/count.hpp"

namespace polyloom {

struct Count::Formula {
  poly::Piecewise most = {};
  std::optional<poly::Piecewise> least = {};  ///< Set if `most` is only an upper bound.
  Conjunction assumptions = {};               ///< Outside these, the two mean nothing.
  NameSet data_symbols = {};
};

namespace counting {

/// Something between 0 and `count`.
[[nodiscard]] Count at_most(const Count& count);

/// `count`, with those of `symbols` that it mentions marked as data symbols.
[[nodiscard]] Count with_data_symbols(const Count& count, const NameSet& symbols);

/// Throws if `sizes` lacks one of `needed` or breaks an assumption.
void require_sizes(const poly::BigPoint& sizes, const NameSet& needed, const NameSet& data_symbols,
                   const Conjunction& assumptions);

[[nodiscard]] NameMap<std::string> to_digits(const Sizes& sizes);

/// "[m, n] -> ", as isl starts a set or a function; empty without parameters.
[[nodiscard]] std::string parameter_prefix(const NameSet& parameters);

}  // namespace counting
}  // namespace polyloom
