#pragma once

#include <vector>

#include "polyloom/verify.hpp"

namespace polyloom {

/// Throws if a callee's subscript that is not affine leaves the part of an array that it is given.
/// Adds what is left to check at each call to `requirements`.
void check_callee_parts(const Program& program, Name entrypoint,
                        std::vector<Requirement>& requirements);

}  // namespace polyloom
