#include "lower/barrier_guards.hpp"

#include <algorithm>

#include "ir/walk.hpp"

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

bool may_change(const Set& condition, const std::vector<Nest>& nests) {
  return std::any_of(nests.begin(), nests.end(), [&](const Nest& nest) {
    const auto is_written = [&](const Conjunction& part) {
      return poly::variables_of(part).intersects(written_names(*nest.statement));
    };
    return (nest.statement != nullptr &&
            std::any_of(condition.begin(), condition.end(), is_written)) ||
           may_change(condition, nest.body) || may_change(condition, nest.otherwise);
  });
}

}  // namespace

std::vector<Nest> with_barriers_unguarded(std::vector<Nest> nests) {
  std::vector<Nest> result;
  result.reserve(nests.size());
  for (Nest& nest : nests) {
    if (!nest.body.empty()) nest.body = with_barriers_unguarded(std::move(nest.body));
    if (nest.kind == Nest::Kind::Guard && nest.otherwise.empty() &&
        std::any_of(nest.body.begin(), nest.body.end(), shows_barrier) &&
        !may_change(nest.condition, nest.body)) {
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
