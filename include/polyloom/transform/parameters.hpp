#pragma once

#include <utility>
#include <vector>

#include "polyloom/match.hpp"
#include "polyloom/parse.hpp"

namespace polyloom {

/// Promises something about integer value arguments, such as "n mod 16 = 0 and n >= 16". Guards
/// that it makes needless are dropped, and each call checks it.
/// Refuses other names, and assumptions that contradict each other.
[[nodiscard]] Kernel assume(const Kernel& kernel, const Conjunction& assumptions);
[[nodiscard]] Kernel assume(const Kernel& kernel, const Text& assumptions);

/// Replaces value arguments by literals, in statements, domains and shapes, and drops them.
///
///     {[i]: 0<=i<n}  y[i] = n    ->    {[i]: 0<=i<8}  y[i] = 8
///
/// A literal takes the type of its argument, so results stay the same. If `within` leaves out some
/// statements, only expressions change and the arguments stay.
/// Refuses a value that breaks an assumption or does not fit its argument; warns of an unknown
/// name.
[[nodiscard]] Kernel fix_parameters(const Kernel& kernel,
                                    const std::vector<std::pair<Name, Expr>>& values,
                                    const StackMatch& within = {});

}  // namespace polyloom
