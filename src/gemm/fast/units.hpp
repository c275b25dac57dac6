#pragma once

#include "gemm/builder.hpp"

namespace polyloom::gemm {

inline constexpr int64_t bulk_alignment = 16;        ///< In bytes.
inline constexpr int64_t least_bulk_bytes = 128;     ///< A shorter run is not worth a bulk copy.
inline constexpr int64_t barrier_bytes = 256;        ///< Of shared memory, for waiting on copies.
inline constexpr int64_t reserved_per_group = 1024;  ///< The shared memory that CUDA keeps.

[[nodiscard]] inline bool has_async_copies(const Machine& machine) {
  return machine.compute_capability >= 80;
}
[[nodiscard]] inline bool has_bulk_copies(const Machine& machine) {
  return machine.compute_capability >= 90;
}

/// Whether the float64 matrix instructions are at least as fast as FMAs of the operation's type.
/// That holds on the chips that are built for float64.
[[nodiscard]] inline bool has_fast_matrix_units(const Problem& problem) {
  const int capability = problem.machine.compute_capability;
  return capability == 80 || capability == 90 ||
         (capability == 100 && problem.operation.type == float64);
}

/// Whether it costs less to read from one column of the box to the next than to skip the gap.
[[nodiscard]] inline bool has_small_gaps(const Matrix& matrix, const DType& type) {
  constexpr int64_t burst_bytes = 64;
  const Box box = matrix.used();
  const int64_t gap = matrix.rows - box.rows;
  return box.columns == 1 || gap * type.size() <= burst_bytes || 8 * gap <= box.rows;
}

/// A distance between columns that spreads them over the banks of shared memory.
[[nodiscard]] inline int64_t padded_pitch(int64_t rows) { return rows % 8 == 0 ? rows + 4 : rows; }

/// The sum of multiples of some terms, without factors of 0 and 1.
[[nodiscard]] std::string combination(
    std::initializer_list<std::pair<int64_t, std::string_view>> terms);

/// The attribute `, if=...` for those of the conditions that are not empty, or nothing.
[[nodiscard]] std::string only_if(std::vector<std::string> conditions);

/// `index`, which goes up to `covered`, but the last of `extent` where it sticks out.
[[nodiscard]] inline std::string clamped(const std::string& index, int64_t covered,
                                         int64_t extent) {
  return covered == extent ? index : fmt::format("min(({}), {})", index, extent - 1);
}

/// `value` where `index` is below `end`, else 0. For the steps of 8 of the matrix instructions.
[[nodiscard]] inline std::string zero_from(int64_t end, std::string_view index,
                                           const std::string& value) {
  return end % 8 == 0 ? value : fmt::format("({} if {} < {} else 0)", value, index, end);
}

/// Adds `total[0..3] += left*right` for a tile of 16 by 8 by 8. `left` and `right` give a lane's
/// entries, by their offsets from its first one. `total` is an access without its last index.
template <class Left, class Right>
void add_matrix_step(Builder& kernel, std::string_view total, Left left, Right right) {
  kernel.add("{0} = mma_m16n8k8({1}, {2}, {3}, {4}, {5}, {6}, {0})",
             fmt::format("{0}0, 0], {0}0, 1], {0}1, 0], {0}1, 1]", total), left(0, 0), left(8, 0),
             left(0, 4), left(8, 4), right(0), right(4));
}

}  // namespace polyloom::gemm
