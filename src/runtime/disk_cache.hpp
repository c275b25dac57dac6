#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace polyloom::runtime {

/// Binaries in a folder that several processes share without locks.
///
/// An entry holds a checksum, its whole key and the binary, and appears by a rename. So a damaged,
/// half-written or foreign one is just a miss. Nothing here fails: a folder that cannot be written,
/// or that others can write to, caches nothing.
class DiskCache {
 public:
  static constexpr int64_t default_capacity = int64_t{512} << 20U;

  explicit DiskCache(std::string folder, int64_t capacity = default_capacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  [[nodiscard]] std::optional<std::string> load(const std::string& key) const;
  /// Drops the least recently used entries to stay within the capacity.
  void store(const std::string& key, const std::string& binary) const;
  void clear() const;

 private:
  [[nodiscard]] std::string shelf(uint64_t number) const;

  std::string folder_;
  int64_t capacity_;
};

/// Everything that a binary depends on.
struct BuildKey {
  std::string toolchain;  ///< The compiler and the device or CPU.
  std::vector<std::string> flags;
  const std::string& source;
};

/// The binary from the user's cache, or else from `compile`. A build that names the user's own
/// files is never cached, because they may change.
[[nodiscard]] std::string cached_build(const BuildKey& key,
                                       const std::function<std::string()>& compile);

}  // namespace polyloom::runtime
