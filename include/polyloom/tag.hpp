#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace polyloom {

/// Something that a client attaches to a kernel and Polyloom only carries along.
class UserTag {
 public:
  virtual ~UserTag() = default;
  [[nodiscard]] virtual bool equals(const UserTag& other) const = 0;
  [[nodiscard]] virtual uint64_t hash() const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;
};

/// A label on a statement, iname, variable or kernel: either text or a client's own object.
struct Tag {
  std::string text;
  std::shared_ptr<const UserTag> user = {};

  friend bool operator==(const Tag& a, const Tag& b) {
    return a.user && b.user ? a.user->equals(*b.user) : a.user == b.user && a.text == b.text;
  }
};

using Tags = std::vector<Tag>;

}  // namespace polyloom
