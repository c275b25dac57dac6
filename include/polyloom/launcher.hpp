#pragma once

#include <string>
#include <vector>

#include "polyloom/code.hpp"

namespace polyloom {

struct LauncherOptions {
  Name name = {};  ///< Empty for "launch_" and the kernel's name.
  /// Makes the launcher `static`, and its text fit to share a file with that of other kernels.
  bool is_private = false;
  /// Whether to refuse a written array that may overlap another, or to take the caller's word.
  bool checks_overlap = true;
};

/// A C function that checks its arguments and runs a kernel, with no need of Polyloom. It takes
/// the arguments of `GeneratedCode::kernel` in order and then, for a device, a `void *stream`. It
/// returns a `polyloom_status`: 0, a positive one if it refused the call, or a negative one from
/// the device.
struct Launcher {
  struct Parameter {
    Name argument;     ///< Empty for the stream.
    std::string type;  ///< Such as "const float *", "cl_mem " or "int32_t ".
    std::string name;
  };
  struct File {
    std::string suffix;  ///< Such as ".h" or ".cu".
    std::string text;
  };

  Target::Language language = Target::Language::C;
  std::string name = {};
  std::vector<Parameter> parameters = {};
  std::string header = {};       ///< For C and C++.
  std::string device_code = {};  ///< For OpenCL, as a string constant of C.
  std::string host_code = {};    ///< Follows `device_code`; for ISPC, it is a C file of its own.

  /// What a build takes: the header, and then the sources.
  [[nodiscard]] std::vector<File> files() const;
};

[[nodiscard]] Launcher make_launcher(const GeneratedCode& code,
                                     const LauncherOptions& options = {});

}  // namespace polyloom
