#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Makes the kernel's present loop nests the order that verification holds schedules to, by
/// setting each statement's `origin` to its own inames in nesting order.
[[nodiscard]] Kernel start_baseline(Kernel kernel);

[[nodiscard]] bool origin_mentions(const Statement& statement, Name iname);

}  // namespace polyloom
