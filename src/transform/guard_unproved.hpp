#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// The tags that `guard_unproved` leaves on the statements that it protects.
inline constexpr const char* made_atomic_tag = "made_atomic";
inline constexpr const char* made_sequential_tag = "made_sequential";

/// The tag of a kernel that runs as it is written or not at all: verification refuses what it
/// cannot prove.
inline constexpr const char* as_written_tag = "as_written";

/// Keeps a kernel right where only its data can tell whether concurrent iterations collide.
///
///     x[idx[i]] += a[i]    ->    x[idx[i]] += a[i]  {atomic}
///     x[idx[i]] = a[i]     ->    the same with `i` untagged, and a warning
///
/// Proved races are left for verification to report. Expects types, and no rules.
[[nodiscard]] Kernel guard_unproved(Kernel kernel);

}  // namespace polyloom
