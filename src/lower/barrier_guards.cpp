#include "lower/barrier_guards.hpp"

#include <algorithm>

namespace polyloom {
namespace {

/// Whether `nest` is a barrier, or is written out into statements of which one is.
bool shows_barrier(const Nest& nest) {
  return nest.kind == Nest::Kind::Barrier ||
         (nest.trip && std::any_of(nest.body.begin(), nest.body.end(), shows_barrier));
}

std::vector<Nest> guard_stretches(const Set& condition, std::vector<Nest> nests) {
  std::vector<Nest> result;
  for (Nest& nest : nests) {
    if (shows_barrier(nest)) {
      nest.body = guard_stretches(condition, std::move(nest.body));
      result.push_back(std::move(nest));
      continue;
    }
    if (result.empty() || result.back().kind != Nest::Kind::Guard) {
      result.push_back({.kind = Nest::Kind::Guard, .condition = condition});
    }
    result.back().body.push_back(std::move(nest));
  }
  return result;
}

bool reads_temporary(const Kernel& kernel, const Set& condition) {
  return std::any_of(condition.begin(), condition.end(), [&](const Conjunction& part) {
    const NameSet names = poly::variables_of(part);
    return std::any_of(names.begin(), names.end(),
                       [&](Name name) { return kernel.temporaries.contains(name); });
  });
}

}  // namespace

std::vector<Nest> with_barriers_unguarded(const Kernel& kernel, std::vector<Nest> nests) {
  std::vector<Nest> result;
  result.reserve(nests.size());
  for (Nest& nest : nests) {
    if (!nest.body.empty()) nest.body = with_barriers_unguarded(kernel, std::move(nest.body));
    if (nest.kind == Nest::Kind::Guard && nest.otherwise.empty() &&
        std::any_of(nest.body.begin(), nest.body.end(), shows_barrier) &&
        !reads_temporary(kernel, nest.condition)) {
      for (Nest& part : guard_stretches(nest.condition, std::move(nest.body))) {
        result.push_back(std::move(part));
      }
    } else {
      result.push_back(std::move(nest));
    }
  }
  return result;
}

}  // namespace polyloom
