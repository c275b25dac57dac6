#pragma once

#include "lower/nest.hpp"

namespace polyloom {

/// The large sizes that `nests` assign and whose reads there can only see a value that has been
/// written out above them. The bounds of the loops may show that these fit 32 bits after all.
[[nodiscard]] NameSet sizes_known_at_each_read(const Kernel& kernel, const IterationSpaces& spaces,
                                               const std::vector<Nest>& nests);

}  // namespace polyloom
