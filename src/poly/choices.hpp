#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

#include "polyloom/affine.hpp"

namespace polyloom::poly {

enum class Effort : uint8_t {
  Exact,
  Quick,  ///< What has real points may pass for having an integer one.
};

/// Conjunctions that all hold.
using Known = std::initializer_list<std::reference_wrapper<const Conjunction>>;

[[nodiscard]] Conjunction joined(Known known);

/// `known` with one part of each of `sets`: the first such choice that has a point.
[[nodiscard]] std::optional<Conjunction> first_choice(Known known, const std::vector<Set>& sets,
                                                      Effort effort = Effort::Exact);

}  // namespace polyloom::poly
