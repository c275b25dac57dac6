#pragma once

#include <optional>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives each temporary that is written within one of `inames` an element per iteration.
///
///     for i                  for i
///       <> t = a[i]    ->      t[i] = a[i]
///
/// With `only`, other temporaries stay as they are. Throws if such a temporary is also used
/// outside the loop.
[[nodiscard]] Kernel privatize_temporaries_with_inames(const Kernel& kernel, const NameSet& inames,
                                                       const std::optional<NameSet>& only = {});

/// The reverse: drops each axis that is indexed by one of `inames`. Throws unless every access has
/// that same index there.
[[nodiscard]] Kernel unprivatize_temporaries_with_inames(const Kernel& kernel,
                                                         const NameSet& inames,
                                                         const std::optional<NameSet>& only = {});

/// Returns the kernel as it is: code generation keeps the values that live across a global barrier.
/// Like loopy's, it refuses a local temporary that is written and read on different group axes.
[[nodiscard]] Kernel save_and_reload_temporaries(const Kernel& kernel);

}  // namespace polyloom
