#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace polyloom::runtime {

/// Empty if the variable is not set.
[[nodiscard]] std::string environment(const char* variable);

/// Runs `work` with "NAME=value" added to the environment. Unlike `setenv`, it frees nothing that
/// another thread may be reading, and so it keeps some memory at each use.
void with_environment(const char* setting, const std::function<void()>& work);

[[nodiscard]] std::optional<std::string> read_file(const std::string& path);
/// Returns whether all of `content` was written.
[[nodiscard]] bool write_file(const std::string& path, std::string_view content);

/// A new private folder under $TMPDIR, deleted with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] std::string path(std::string_view file) const;
  /// Returns the path.
  [[nodiscard]] std::string write(std::string_view file, std::string_view content) const;

 private:
  std::string path_;
};

/// The executable that `name` means, by $PATH unless it has a slash.
[[nodiscard]] std::optional<std::string> find_program(const std::string& name);

/// Runs a program, without a shell, and sends all its output to the file `log`. Returns whether it
/// succeeded.
[[nodiscard]] bool run_program(std::vector<std::string> command, const std::string& log);

}  // namespace polyloom::runtime
