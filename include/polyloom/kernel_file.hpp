#pragma once

#include <string>
#include <utility>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// The newest format of kernel files that this release reads.
inline constexpr int kernel_file_version = 1;

/// What a `.loom` file holds. See docs/kernel-files.md for the format.
///
///     domains: {[i]: 0 <= i < n}
///     statements:
///       y[i] = 2*x[i]
///     parameters: n=1000
///     steps:
///       add_dtypes({"x": np.float32})
///       split_iname("i", 128, outer_tag="g.0", inner_tag="l.0")
struct KernelFile {
  /// The kernel as written, before any step: the one to check results against. It may lack types
  /// that the steps add, and still has the arguments that they fix.
  Program untransformed;
  Program transformed;
  /// The values of value arguments to run with unless others are given, as literals.
  std::vector<std::pair<Name, Expr>> parameters;
  /// What steps such as `fix_parameters` fixed, which `untransformed` needs as arguments.
  std::vector<std::pair<Name, Expr>> fixed_parameters;
};

/// Errors point into `source`. A `language` other than `Default` overrides the file's target.
[[nodiscard]] KernelFile parse_kernel_file(Source source,
                                           Target::Language language = Target::Language::Default);

[[nodiscard]] KernelFile read_kernel_file(const std::string& path,
                                          Target::Language language = Target::Language::Default);

}  // namespace polyloom
