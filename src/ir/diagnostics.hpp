#pragma once

#include <string>

#include "polyloom/kernel.hpp"

namespace polyloom {

[[nodiscard]] bool is_silenced(const Kernel& kernel, const std::string& warning_id);
/// Reports a warning unless the kernel silences it.
void warn(const Kernel& kernel, const std::string& id, const std::string& message);

/// Look up a name that a user gave; if it is unknown, throw an error with a suggestion.
const Iname& require_iname(const Kernel& kernel, Name name);
const Variable& require_variable(const Kernel& kernel, Name name);
const Statement& require_statement(const Kernel& kernel, Name id);
const Rule& require_rule(const Kernel& kernel, Name name);

}  // namespace polyloom
