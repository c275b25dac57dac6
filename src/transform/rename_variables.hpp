#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Gives arguments, temporaries and rules new names, wherever they appear. If two end up with one
/// name, the later declaration stays. Refuses a name that a statement of C code uses.
[[nodiscard]] Kernel rename_variables(const Kernel& kernel, const NameMap<Name>& names);

}  // namespace polyloom
