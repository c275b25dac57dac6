#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Throws unless the parts of a kernel, whose rules are expanded, fit together. A kernel that is
/// edited by hand may pass through states in which they do not, so this waits for preprocessing.
void check_consistency(const Kernel& kernel);

/// Throws unless the `vec` and `sep` axes have constant lengths, and make few enough parts.
void check_fixed_axes(const Variable& variable);

}  // namespace polyloom
