#pragma once

#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// With `existing_ok`, the new name may be another argument's, which then stands for both.
[[nodiscard]] Kernel rename_argument(const Kernel& kernel, Name old_name, Name new_name,
                                     bool existing_ok = false);

/// `order` lists each argument once.
[[nodiscard]] Kernel set_argument_order(const Kernel& kernel, const std::vector<Name>& order);

/// Keeps those that a statement, a domain or the layout of a kept variable names.
[[nodiscard]] Kernel remove_unused_arguments(const Kernel& kernel);

[[nodiscard]] Kernel set_temporary_address_space(const Kernel& kernel,
                                                 const std::vector<Name>& temporaries,
                                                 AddressSpace space);

/// Makes temporaries share their memory. If `exclusive`, the statements of one are all scheduled
/// before or after those of another, and a statement that uses two is refused.
[[nodiscard]] Kernel alias_temporaries(const Kernel& kernel, const std::vector<Name>& temporaries,
                                       Name storage_prefix = {}, bool exclusive = true);

/// Places the temporaries that have one base storage side by side in it, so that they no longer
/// overlap. Only those in `space`, unless it is `Auto`. If `max_bytes` is positive, a storage that
/// would grow past it is continued in another.
[[nodiscard]] Kernel pack_base_storage(const Kernel& kernel,
                                       AddressSpace space = AddressSpace::Auto,
                                       int64_t max_bytes = 0);

}  // namespace polyloom
