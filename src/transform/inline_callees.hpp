#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// The entrypoint with every call of another kernel of the program replaced by that kernel's body.
[[nodiscard]] Kernel inline_callees(const Program& program, Name entrypoint);

}  // namespace polyloom
