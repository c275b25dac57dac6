#pragma once

#include <string>

#include "polyloom/launcher.hpp"

namespace polyloom {

/// The statements of a launcher, in C. `launcher` has its name and parameters.
[[nodiscard]] std::string launcher_body(const GeneratedCode& code, const Launcher& launcher,
                                        const LauncherOptions& options);

/// The type of `stdint.h` for a number that is not composite.
[[nodiscard]] std::string host_type(const DType& type);

/// A comment of one line.
[[nodiscard]] std::string host_comment(std::string_view text);

}  // namespace polyloom
