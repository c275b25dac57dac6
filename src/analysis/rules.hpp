#pragma once

#include "polyloom/kernel.hpp"

namespace polyloom {

/// `expr` with each use of a rule replaced by the rule's body.
[[nodiscard]] Expr expand_rules(const Expr& expr, const Table<Rule>& rules);

/// The kernel with all rules expanded and removed. Free if it has none.
[[nodiscard]] Kernel expand_rules(Kernel kernel);

}  // namespace polyloom
