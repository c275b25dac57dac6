#pragma once

#include "callees/call.hpp"

namespace polyloom::callees {

/// The arguments of which only the full check of bounds can tell whether `callee` stays inside.
[[nodiscard]] NameSet loosely_indexed(const Kernel& callee);

/// Makes each use of `part` also read a new temporary of its shape, at the callee's indices.
/// The kernel is then good for nothing but checking those reads.
void add_probe(Caller& caller, Part& part, const std::string& name);

}  // namespace polyloom::callees
