#pragma once

#include "transform/footprint.hpp"

namespace polyloom {

/// Makes `fetch` take from its own temporary what the previous iteration of `stream` left there.
///
///     t[p] = x[4*s + p]    ->    t[p] = t[p + 4] if s > 0 and p < 2 else x[4*s + p]
///
/// `inames` run over the axes of `footprint`. The one that shifts is made sequential in `kernel`,
/// which does not have the statement yet.
void reuse_along(Kernel& kernel, Statement& fetch, Name stream, const Footprint& footprint,
                 const std::vector<Iname>& inames, const NameSet& users);

}  // namespace polyloom
