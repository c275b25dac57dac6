#pragma once

#include <string>
#include <string_view>

#include "polyloom/target.hpp"

namespace polyloom {

/// All that differs between the launchers of the languages. Text with braces is a pattern for
/// `fmt`.
struct Platform {
  using Text = std::string_view;

  Text suffix;              ///< Of the launcher's file.
  Text device_suffix = {};  ///< If the kernels need a file of their own.
  Text stream = {};         ///< What the last parameter is, if there is one.
  Text buffer = {};         ///< The type of an array, unless that is a pointer.
  Text header_needs = {};
  Text declaration = {};  ///< Of a device function's name: what the launcher needs to name it.
  Text function;          ///< Of that name and the source's: the argument of `pl_run`.
  /// C that defines `pl_function`, `pl_fits`, `pl_new`, `pl_delete` and `pl_run`, and for buffers
  /// `pl_locate`. `$` stands for `variant`.
  Text primitives;
  Text variant = {};
  Text extras = {};  ///< What else the kernels need of the host.
};

[[nodiscard]] const Platform& platform_of(Target::Language language);

/// C for the header: `polyloom_status`.
[[nodiscard]] std::string_view status_definition();
/// C for the source: all that a launcher calls.
[[nodiscard]] std::string support_code(const Platform& platform);

}  // namespace polyloom
