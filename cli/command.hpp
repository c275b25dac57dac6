#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "polyloom/kernel_file.hpp"

namespace polyloom::cli {

struct Option {
  std::string names;  ///< Such as "-o,--output". Without dashes, it takes the words after FILE.
  std::string help;
  std::variant<bool*, int64_t*, double*, std::string*, std::vector<std::string>*> value;
};

/// `polyloom NAME FILE.loom [--target TARGET]`, with options of its own.
class Command {
 public:
  virtual ~Command() = default;
  /// Their values point at members, which hold the defaults.
  [[nodiscard]] virtual std::vector<Option> options() { return {}; }
  /// Returns whether it succeeded. An `Error` is printed, and counts as failure.
  [[nodiscard]] virtual bool run(const KernelFile& file) = 0;
};

/// Adds a command to the program. Each command's file defines one of these at namespace scope.
struct Registration {
  Registration(const char* name, const char* summary, std::unique_ptr<Command> command);
};

/// Splits a word such as "n=1024".
[[nodiscard]] std::pair<Name, std::string> split_setting(const std::string& word);

}  // namespace polyloom::cli
