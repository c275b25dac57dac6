#pragma once

#include <optional>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Replacements for whole tables of a kernel. Those left unset stay as they are.
struct KernelParts {
  std::optional<std::vector<Domain>> domains = {};  ///< Inames that remain keep their tags.
  /// New tags and slabs for these inames. If it has them all, this is their default nesting order.
  std::optional<std::vector<Iname>> inames = {};
  std::optional<std::vector<Statement>> statements = {};
  std::optional<std::vector<Rule>> rules = {};
  std::optional<std::vector<Variable>> arguments = {};
  std::optional<std::vector<Variable>> temporaries = {};
};

/// Edits a kernel by hand. Nothing is inferred, and new domains or statements define what the
/// kernel means from here on: verification no longer compares it with the kernel it came from.
/// Throws if an item is malformed or two of a table have the same name. Whether the tables fit
/// together is checked when the kernel is preprocessed.
[[nodiscard]] Kernel with_parts(Kernel kernel, KernelParts parts);

}  // namespace polyloom
