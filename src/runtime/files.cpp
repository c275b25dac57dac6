#include "runtime/files.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <list>
#include <mutex>
#include <sstream>
#include <utility>

#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

std::mutex environment_mutex;

std::string reason_for(int error_number) { return std::generic_category().message(error_number); }

bool is_program(const std::string& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

void with_environment(const char* setting, const std::function<void()>& work) {
  static std::list<std::vector<char*>> copies;
  const std::lock_guard lock(environment_mutex);
  std::vector<char*>& extended = copies.emplace_back(1, const_cast<char*>(setting));
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    extended.push_back(*entry);
  }
  extended.push_back(nullptr);
  char** const original = std::exchange(environ, extended.data());
  work();
  environ = original;
}

std::optional<std::string> read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

bool write_file(const std::string& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file.write(content.data(), static_cast<std::streamsize>(content.size()));
  file.close();
  return file.good();
}

ScratchFolder::ScratchFolder() {
  const std::string chosen = environment("TMPDIR");
  // Absolute, so that no path in it can be taken for a compiler's option.
  const std::filesystem::path parent = std::filesystem::absolute(chosen.empty() ? "/tmp" : chosen);
  path_ = parent / "polyloom-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    throw Error(ErrorKind::Toolchain,
                fmt::format("cannot make a folder in '{}': {}", parent.string(), reason_for(errno)),
                {.fix = "set TMPDIR to a writable folder"});
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::path(std::string_view file) const {
  return fmt::format("{}/{}", path_, file);
}

std::string ScratchFolder::write(std::string_view file, std::string_view content) const {
  std::string written = path(file);
  if (!write_file(written, content)) {
    throw Error(ErrorKind::Toolchain,
                fmt::format("cannot write '{}': {}", written, reason_for(errno)),
                {.fix = "set TMPDIR to a folder with free space"});
  }
  return written;
}

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? std::optional(name) : std::nullopt;
  }
  for (const std::string& folder : split(environment("PATH"), ':')) {
    if (std::string path = fmt::format("{}/{}", folder, name); is_program(path)) return path;
  }
  return std::nullopt;
}

bool run_program(std::vector<std::string> command, const std::string& log) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  std::unique_lock lock(environment_mutex);
  const int failure = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  lock.unlock();
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw Error(ErrorKind::Toolchain,
                fmt::format("cannot start '{}': {}", command[0], reason_for(failure)));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace polyloom::runtime
