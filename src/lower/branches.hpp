#pragma once

#include <vector>

#include "lower/loop_tree.hpp"

namespace polyloom {

/// Appends `node`; an `If` joins the one before it if they test the same.
void append_node(std::vector<Node>& nodes, Node node);

/// Moves a condition on scalars out of a loop or block, if it covers the body and is the same
/// throughout.
[[nodiscard]] Node with_condition_outside(Node loop);

}  // namespace polyloom
