#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Before `loops` come to run as one sequential loop. A statement that fills or stores a staged
/// temporary in one of them may meet another user of the same data there. The temporary is then
/// no longer taken on trust, and the loops of its copies get origins for verification to keep.
[[nodiscard]] Kernel record_copy_loops(Kernel kernel, const NameSet& loops);

}  // namespace polyloom
