#pragma once

#include "callees/translation.hpp"

namespace polyloom::callees {

/// Whether an access may leave its part for some values of the caller's arguments.
enum class Fit : uint8_t {
  Proved,
  Possible,
  Probed,  ///< Nothing is refused, and the parts get the probes of `add_probe`.
};

/// Refuses a callee that reaches outside a part that it is given. The caller's array may well go
/// on there, so the check of its bounds would not notice. Only affine subscripts are checked.
void check_fit(const Caller& caller, const Statement& call, const Translation& translation,
               Fit fit);

}  // namespace polyloom::callees
