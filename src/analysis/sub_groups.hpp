#pragma once

#include <array>
#include <optional>

#include "analysis/iteration.hpp"

namespace polyloom {

/// The most lanes that a sub-group has.
inline constexpr int64_t warp_size = 32;

/// The longest loop on each lane axis; nothing where that is not a constant.
using LaneCounts = std::array<std::optional<int64_t>, 3>;
[[nodiscard]] LaneCounts lane_counts(const Kernel& kernel, const IterationSpaces& spaces);

/// Whether the target has shuffles and barriers within a sub-group.
[[nodiscard]] inline bool has_sub_groups(const Target& target) {
  return target.language == Target::Language::Cuda || target.language == Target::Language::Hip;
}

/// Whether the lanes that differ in `l.0` alone can have a barrier of their own.
[[nodiscard]] bool rows_are_warps(const Kernel& kernel, const IterationSpaces& spaces);

/// Whether so many lanes on `l.0` divide into sub-groups of one size.
[[nodiscard]] bool forms_sub_groups(int64_t lanes);

/// A matrix instruction, which multiplies `rows` by `depth` with `depth` by 8.
struct MatrixShape {
  int rows = 0;
  int depth = 0;

  /// How many elements of each matrix a lane holds.
  [[nodiscard]] int of_a() const { return rows * depth / 32; }
  [[nodiscard]] int of_b() const { return depth / 4; }
  [[nodiscard]] int of_c() const { return rows / 4; }
};
[[nodiscard]] std::optional<MatrixShape> find_matrix_shape(Name function);

/// Whether `expr` is a shuffle or a matrix instruction, which a sub-group's lanes do together.
[[nodiscard]] bool is_collective(const Kernel& kernel, const Expr& expr);
[[nodiscard]] bool has_collective(const Kernel& kernel, const Statement& statement);

}  // namespace polyloom
