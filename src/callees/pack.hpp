#pragma once

#include "callees/call.hpp"

namespace polyloom::callees {

/// An input is read as it was before the call. Where an output may overwrite it too soon, this
/// adds a statement that copies it, makes `call` wait for that, and passes the copy.
void copy_overlapping_inputs(Caller& caller, Statement& call, const Kernel& callee,
                             std::vector<Passed>& arguments);

}  // namespace polyloom::callees
