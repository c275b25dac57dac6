#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>

#include "command.hpp"
#include "runtime/files.hpp"

namespace polyloom::cli {
namespace {

enum ExitStatus : uint8_t { Success, Failure, Misuse };

struct Entry {
  const char* summary;
  std::unique_ptr<Tool> command;
};

std::map<std::string, Entry>& commands() {
  static std::map<std::string, Entry> all;
  return all;
}

void add_option(CLI::App& parser, const Option& option) {
  const auto add = [&]<class T>(T* value) {
    if constexpr (std::is_same_v<T, bool>) {
      parser.add_flag(option.names, *value, option.help);
    } else {
      CLI::Option* added = parser.add_option(option.names, *value, option.help);
      added->required(option.is_required);
      if (std::is_arithmetic_v<T>) added->capture_default_str();
      if (option.names.starts_with('-')) added->allow_extra_args(false);
    }
  };
  std::visit(add, option.value);
}

ExitStatus run_program(int count, char** words) {
  CLI::App parser("Polyloom compiles array loops to C, OpenCL and CUDA.", "polyloom");
  parser.set_version_flag("--version", "polyloom " POLYLOOM_VERSION);
  parser.require_subcommand(0, 1);
  parser.failure_message([](const CLI::App*, const CLI::Error& error) {
    return fmt::format("error: {}\n  fix: see 'polyloom --help'\n", error.what());
  });
  for (const auto& [name, entry] : commands()) {
    CLI::App& command = *parser.add_subcommand(name, entry.summary);
    for (const Option& option : entry.command->first_options()) add_option(command, option);
    for (const Option& option : entry.command->options()) add_option(command, option);
  }
  try {
    if (count > 1 && words[1][0] != '-' && !commands().contains(words[1])) {
      throw CLI::ValidationError(fmt::format("there is no command '{}'", words[1]));
    }
    parser.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return parser.exit(error) == 0 ? Success : Misuse;
  }
  if (parser.get_subcommands().empty()) {
    fmt::print(stderr, "{}", parser.help());
    return Misuse;
  }
  const bool succeeded =
      commands().at(parser.get_subcommands().front()->get_name()).command->execute();
  if (std::fflush(stdout) != 0) throw Error(ErrorKind::General, "cannot write the output");
  return succeeded ? Success : Failure;
}

}  // namespace

Registration::Registration(const char* name, const char* summary, std::unique_ptr<Tool> command) {
  commands()[name] = {summary, std::move(command)};
}

std::vector<Option> Command::first_options() {
  return {{"FILE", "The kernel file", &path_, true},
          {"-t,--target", "c, opencl, cuda, hip, sycl or ispc, instead of the file's", &language_}};
}

bool Command::execute() { return run(read_kernel_file(path_, language_named(language_))); }

Target::Language language_named(const std::string& name) {
  if (const std::optional<Target::Language> language = find_language(name)) return *language;
  throw Error(ErrorKind::General, fmt::format("there is no target '{}'", name),
              {.fix = "use c, opencl, cuda, hip, sycl or ispc"});
}

std::string name_of_files(const std::string& stem) {
  std::string name = std::filesystem::path(stem).filename();
  const auto is_foreign = [](unsigned char byte) { return std::isalnum(byte) == 0; };
  std::replace_if(name.begin(), name.end(), is_foreign, '_');
  return name.find_first_of("0123456789") == 0 ? "kernel_" + name : name;
}

void write_output(const std::string& path, std::string_view text) {
  if (runtime::write_file(path, text)) return;
  throw Error(ErrorKind::General, fmt::format("cannot write '{}'", path));
}

std::pair<Name, std::string> split_setting(const std::string& word) {
  const size_t equals = word.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == word.size()) {
    throw Error(ErrorKind::Syntax, fmt::format("expected NAME=VALUE, not '{}'", word));
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

}  // namespace polyloom::cli

int main(int count, char** words) {
  try {
    return polyloom::cli::run_program(count, words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return polyloom::cli::Failure;
  }
}
