#pragma once

#include <optional>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// The entrypoint with every call of another kernel of the program replaced by that kernel's body.
[[nodiscard]] Kernel inline_callees(const Program& program, Name entrypoint);

/// The same, but where a subscript is not affine the callee also reads a temporary with the shape
/// of the part that it is given. Nothing if there is no such subscript.
[[nodiscard]] std::optional<Kernel> inline_callees_with_probes(const Program& program,
                                                               Name entrypoint);

}  // namespace polyloom
