#include "runtime/backend.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace polyloom::runtime {

void Backend::reject_memory(Name argument, const ArrayView& array) const {
  throw Error(ErrorKind::ArgumentType,
              fmt::format("'{}' is in {} memory, but the call runs on the target '{}'", argument,
                          array.memory == Memory::Cuda ? "CUDA" : "OpenCL", to_string(language_)),
              {.fix = "pass a host array, or change the kernel's target"});
}

Error compile_error(std::string_view compiler, const Kernel& kernel, std::string_view log) {
  constexpr size_t shown_lines = 6;
  constexpr size_t shown_columns = 200;
  std::vector<std::string> lines = split(log, '\n');
  const auto first_error = std::find_if(lines.begin(), lines.end(), [](const std::string& line) {
    return line.find("error") != std::string::npos;
  });
  if (lines.size() > shown_lines && first_error != lines.end()) {
    lines.erase(lines.begin(), first_error);
  }
  lines.resize(std::min(lines.size(), shown_lines));
  for (std::string& line : lines) line.resize(std::min(line.size(), shown_columns));
  return {ErrorKind::Toolchain,
          fmt::format("{} could not compile kernel '{}'", compiler, kernel.name),
          {.label = join(lines, "\n  ")}};
}

std::vector<std::string> user_flags(const Kernel& kernel) {
  std::vector<std::string> flags = kernel.target.flags;
  const std::vector<std::string>& more = kernel.options.build_options;
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

}  // namespace polyloom::runtime
