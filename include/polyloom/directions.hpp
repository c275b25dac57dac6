#pragma once

#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Which way an array passes between a kernel and its caller. All are false for a value argument.
struct Direction {
  bool is_input = false;   ///< The caller must supply it.
  bool is_output = false;  ///< A call returns it.
  bool is_written = false;
};

/// One per argument, in order: as declared, or else as the statements read and write it.
[[nodiscard]] std::vector<Direction> argument_directions(const Kernel& kernel);

}  // namespace polyloom
