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
  bool is_required = false;
};

/// `polyloom NAME`, with options of its own.
class Tool {
 public:
  virtual ~Tool() = default;
  /// Their values point at members, which hold the defaults.
  [[nodiscard]] virtual std::vector<Option> options() { return {}; }
  /// Returns whether it succeeded. An `Error` is printed, and counts as failure.
  [[nodiscard]] virtual bool execute() = 0;
  /// Those that come before its own.
  [[nodiscard]] virtual std::vector<Option> first_options() { return {}; }
};

/// `polyloom NAME FILE.loom [--target TARGET]`.
class Command : public Tool {
 public:
  [[nodiscard]] virtual bool run(const KernelFile& file) = 0;

  bool execute() final;
  std::vector<Option> first_options() final;

 private:
  std::string path_;
  std::string language_ = "default";
};

/// Adds a command to the program. Each command's file defines one of these at namespace scope.
struct Registration {
  Registration(const char* name, const char* summary, std::unique_ptr<Tool> command);
};

[[nodiscard]] Target::Language language_named(const std::string& name);

/// The last part of the path `stem`, with '_' for what an identifier cannot have.
[[nodiscard]] std::string name_of_files(const std::string& stem);

/// Throws if it cannot.
void write_output(const std::string& path, std::string_view text);

/// Splits a word such as "n=1024".
[[nodiscard]] std::pair<Name, std::string> split_setting(const std::string& word);

}  // namespace polyloom::cli
