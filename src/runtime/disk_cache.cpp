#include "runtime/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "polyloom/cache.hpp"
#include "runtime/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace runtime {
namespace {

/// Each shelf is a subfolder with its share of the capacity, so that eviction lists few files.
constexpr uint64_t shelf_count = 16;
constexpr size_t digest_length = 16;

std::string digest(std::string_view text) { return fmt::format("{:016x}", hash_text(text)); }

std::string with_length(std::string_view text) { return fmt::format("{}:{}", text.size(), text); }

/// Whoever can write a binary can run code as this user.
bool is_private(const std::string& path) {
  struct stat status = {};
  return lstat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

void make_private_folders(const std::filesystem::path& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno != ENOENT || !path.has_parent_path()) return;
  make_private_folders(path.parent_path());
  mkdir(path.c_str(), S_IRWXU);
}

/// What a killed writer left behind counts too, and so goes in its turn.
void shrink_shelf(const std::string& shelf, int64_t capacity) {
  struct File {
    std::pair<int64_t, int64_t> last_use;
    int64_t bytes;
    std::string path;
  };
  std::vector<File> files;
  std::error_code error;
  for (std::filesystem::directory_iterator at(shelf, error), end; at != end; at.increment(error)) {
    struct stat status = {};
    if (lstat(at->path().c_str(), &status) != 0) continue;
    files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, status.st_size, at->path()});
  }
  std::sort(files.begin(), files.end(),
            [](const File& a, const File& b) { return a.last_use > b.last_use; });
  for (const File& file : files) {
    capacity -= file.bytes;
    if (capacity < 0) unlink(file.path.c_str());
  }
}

bool names_users_files(const BuildKey& key) {
  const auto names_file = [](const std::string& flag) {
    return !flag.starts_with('-') || flag.starts_with("-I") || flag.starts_with("-Wp,") ||
           flag.starts_with("-L") || flag.starts_with("-i") ||
           flag.find("-include") != std::string::npos;
  };
  for (size_t at = 0; (at = key.source.find("include", at + 1)) != std::string::npos;) {
    const std::string_view rest = std::string_view(key.source).substr(at + 7, 80);
    const bool is_by_macro = key.source[at - 1] == '#' && !trim(rest).starts_with('<');
    if (is_by_macro || trim(rest).starts_with('"') || trim(rest).starts_with("</")) return true;
  }
  return std::any_of(key.flags.begin(), key.flags.end(), names_file) ||
         !environment("CPATH").empty() || !environment("C_INCLUDE_PATH").empty();
}

std::atomic<bool>& caching_switch() {
  static std::atomic<bool> enabled = environment("POLYLOOM_NO_CACHE").empty();
  return enabled;
}

}  // namespace

std::string DiskCache::shelf(uint64_t number) const {
  return fmt::format("{}/binaries-{:x}", folder_, number % shelf_count);
}

std::optional<std::string> DiskCache::load(const std::string& key) const {
  const std::string folder = shelf(hash_text(key));
  const std::string path = folder + '/' + digest(key);
  if (!is_private(folder) || !is_private(path)) return std::nullopt;
  const std::optional<std::string> entry = read_file(path);
  if (!entry || entry->size() < digest_length) return std::nullopt;

  const std::string_view content = std::string_view(*entry).substr(digest_length);
  const std::string label = with_length(key);
  if (!entry->starts_with(digest(content)) || !content.starts_with(label)) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return std::string(content.substr(label.size()));
}

void DiskCache::store(const std::string& key, const std::string& binary) const {
  const std::string folder = shelf(hash_text(key));
  make_private_folders(folder);
  if (!is_private(folder)) return;

  const std::string path = folder + '/' + digest(key);
  std::string draft = path + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  close(descriptor);
  const std::string content = with_length(key) + binary;
  if (!write_file(draft, digest(content) + content) || rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
  }
  shrink_shelf(folder, capacity_ / static_cast<int64_t>(shelf_count));
}

void DiskCache::clear() const {
  for (uint64_t number = 0; number < shelf_count; ++number) {
    if (is_private(shelf(number))) shrink_shelf(shelf(number), -1);
  }
}

std::string cached_build(const BuildKey& key, const std::function<std::string()>& compile) {
  const std::string folder = cache_folder();
  if (!caching_enabled() || folder.empty() || names_users_files(key)) return compile();

  std::string text = with_length(key.toolchain) + with_length(key.source);
  for (const std::string& flag : key.flags) text += with_length(flag);
  const DiskCache cache(folder);
  if (std::optional<std::string> binary = cache.load(text)) return std::move(*binary);
  std::string binary = compile();
  if (!binary.empty()) cache.store(text, binary);
  return binary;
}

}  // namespace runtime

bool caching_enabled() { return runtime::caching_switch(); }
void set_caching_enabled(bool enabled) { runtime::caching_switch() = enabled; }

std::string cache_folder() {
  using runtime::environment;
  if (std::string chosen = environment("POLYLOOM_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const std::string base = environment("XDG_CACHE_HOME"); base.starts_with('/')) {
    return base + "/polyloom";
  }
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/polyloom";
}

void clear_cache() {
  if (const std::string folder = cache_folder(); !folder.empty()) {
    runtime::DiskCache(folder).clear();
  }
}

}  // namespace polyloom
