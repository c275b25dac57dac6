#pragma once

#include "polyloom/schedule.hpp"

namespace polyloom {

/// `preprocess` for a kernel that no transformation will follow, which leaves less to verify.
[[nodiscard]] Kernel preprocess_finally(const Program& program, Name entrypoint);

}  // namespace polyloom
