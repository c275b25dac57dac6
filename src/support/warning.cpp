#include "support/warning.hpp"

#include <fmt/core.h>

#include <mutex>
#include <utility>

namespace polyloom {
namespace {

std::mutex handler_mutex;

WarningHandler& current_handler() {
  static WarningHandler handler = [](const Warning& warning) {
    fmt::print(stderr, "warning: {} [{}]\n", warning.message, warning.id);
  };
  return handler;
}

}  // namespace

WarningHandler set_warning_handler(WarningHandler handler) {
  const std::lock_guard lock(handler_mutex);
  return std::exchange(current_handler(), std::move(handler));
}

void report(const Warning& warning) {
  std::unique_lock lock(handler_mutex);
  const WarningHandler handler = current_handler();
  lock.unlock();
  handler(warning);
}

}  // namespace polyloom
