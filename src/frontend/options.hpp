#pragma once

#include "frontend/arguments.hpp"

namespace polyloom {

/// Sets an option by one of loopy's names for it. Clients read back even the switches that have no
/// effect, so each that is on is kept among the kernel's `tags`, as "!name".
void set_option(Options& options, Tags& tags, Name name, const Argument& value);

/// Sets options from a dict, or from text such as "return_dict, write_code=False".
void set_listed_options(Kernel& kernel, const Argument& listed);

}  // namespace polyloom
