#pragma once

#include "lower/loop_tree.hpp"

namespace polyloom {

/// The arrays that a device function must not mark `restrict`, although they overlap no other.
[[nodiscard]] NameSet unrestricted_arrays(const Function& function);

}  // namespace polyloom
