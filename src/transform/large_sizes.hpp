#pragma once

#include <functional>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives 64 bits to each temporary that `may_grow` and whose inferred int32 may be too short for
/// the sizes that it is assigned. Its uses still count as int32, but can get at all the bits.
[[nodiscard]] Kernel with_wide_sizes(Kernel kernel,
                                     const std::function<bool(const Variable&)>& may_grow);

/// The same for those that take turns with others in one storage. It moves their elements, so it
/// must come before the checks.
[[nodiscard]] Kernel with_wide_aliases(const Kernel& kernel);

}  // namespace polyloom
