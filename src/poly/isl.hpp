#pragma once

#include <optional>

#include "polyloom/affine.hpp"

/// The questions that elimination could not settle, answered by isl. Each thread has its own isl
/// context, and each question its own budget of operations.
namespace polyloom::poly::isl {

[[nodiscard]] bool is_empty(const Conjunction& constraints);
[[nodiscard]] std::optional<int64_t> maximum(const Conjunction& constraints,
                                             const Affine& objective);
[[nodiscard]] Set project_out(const Conjunction& constraints, const NameSet& variables);
/// Contains the projection, and has the same bounds as the projection of the real points or better.
[[nodiscard]] Conjunction shadow(const Conjunction& constraints, const NameSet& variables);
[[nodiscard]] Set coalesce(const Set& set);

}  // namespace polyloom::poly::isl
