#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "polyloom/statement.hpp"

namespace polyloom {

/// In the order of `Transfer`.
inline constexpr std::array<std::string_view, 4> transfer_words = {"plain", "async", "bulk",
                                                                   "streaming"};
inline constexpr const char* transfer_choices = "'plain', 'async', 'bulk' or 'streaming'";

[[nodiscard]] inline bool is_asynchronous(Transfer transfer) {
  return transfer == Transfer::Async || transfer == Transfer::Bulk;
}

[[nodiscard]] inline std::string_view word_of(Transfer transfer) {
  return transfer_words.at(static_cast<size_t>(transfer));
}

[[nodiscard]] inline std::optional<Transfer> find_transfer(std::string_view word) {
  const auto* found = std::find(transfer_words.begin(), transfer_words.end(), word);
  if (found == transfer_words.end()) return std::nullopt;
  return static_cast<Transfer>(found - transfer_words.begin());
}

}  // namespace polyloom
