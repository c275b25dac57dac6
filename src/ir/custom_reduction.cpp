#include "polyloom/custom_reduction.hpp"

#include <mutex>

namespace polyloom {
namespace {

std::mutex reduction_parsers_mutex;

std::vector<ReductionParser>& reduction_parsers() {
  static std::vector<ReductionParser> all;
  return all;
}

}  // namespace

void register_reduction_parser(ReductionParser parser) {
  const std::lock_guard lock(reduction_parsers_mutex);
  reduction_parsers().push_back(std::move(parser));
}

std::shared_ptr<const CustomReduction> find_custom_reduction(Name name) {
  std::unique_lock lock(reduction_parsers_mutex);
  const std::vector<ReductionParser> parsers = reduction_parsers();
  // A parser may wait for a lock of its own, such as Python's.
  lock.unlock();
  for (const ReductionParser& parser : parsers) {
    if (auto found = parser(name)) return found;
  }
  return nullptr;
}

}  // namespace polyloom
