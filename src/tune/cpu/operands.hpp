#pragma once

#include <vector>

#include "tune/cpu/region.hpp"

namespace polyloom::tune {

/// The largest parts of a reduction's term that vary with `loop`, with none of the loops `apart`,
/// and read only arrays that nothing inside `root` writes. Factors of one product go together.
[[nodiscard]] std::vector<Expr> separable_operands(const Nests& nests, Name root,
                                                   const Computation& terms, Name loop,
                                                   const NameSet& apart);

/// An array that `value` reads along `loop`, to name its copy after; else the loop.
[[nodiscard]] Name array_in(const Expr& value, Name loop);

[[nodiscard]] bool holds_part(const Expr& whole, const Expr& part);

}  // namespace polyloom::tune
