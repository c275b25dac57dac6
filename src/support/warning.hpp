#pragma once

#include "polyloom/error.hpp"

namespace polyloom {

/// Passes a warning to the handler.
void report(const Warning& warning);

}  // namespace polyloom
