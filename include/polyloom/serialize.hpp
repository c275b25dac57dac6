#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Turns a client's own objects into bytes and back. A hook that is needed but unset is an error.
struct SerializationHooks {
  std::function<std::string(const std::shared_ptr<const UserTag>&)> save_tag = {};
  std::function<std::shared_ptr<const UserTag>(std::string_view)> load_tag = {};
  std::function<std::string(const std::shared_ptr<const Extension>&)> save_extension = {};
  std::function<std::shared_ptr<const Extension>(std::string_view)> load_extension = {};
};

/// Bytes that are the same in every process. Spans are left out.
[[nodiscard]] std::string serialize(const Program& program, const SerializationHooks& hooks = {});

/// Reads what this or an earlier release wrote. Throws an `Error` if the bytes are damaged or of a
/// later release.
[[nodiscard]] Program deserialize(std::string_view bytes, const SerializationHooks& hooks = {});

/// Equal values hash alike, in every process if their user tags do. Of extensions, only the
/// number counts.
[[nodiscard]] uint64_t structural_hash(const Program& program);

}  // namespace polyloom
