#pragma once

#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Every value that a temporary is given.
struct Assignments {
  struct Source {
    const Statement* statement;
    Expr value;     ///< Free of rules.
    size_t result;  ///< Which of its results the temporary takes.
  };
  Name temporary;
  std::vector<Source> sources = {};
  std::vector<Name> reads = {};  ///< The variables of its own recurrence that the values read.
};

/// Gives `small_size_tag` or `large_size_tag` to each of these int32 temporaries that holds only
/// formulas of sizes. In a recurrence, the formulas may also read one another.
void tag_sizes(Kernel& kernel, const std::vector<Assignments>& temporaries);

}  // namespace polyloom
