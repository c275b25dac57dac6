#pragma once

#include "gemm/chain/group.hpp"

namespace polyloom::gemm {

/// The most rows that a lane keeps in registers.
inline constexpr int64_t most_rows_per_lane = 4;

/// Each team takes an element, and each of its lanes a few rows, with plain multiplications.
/// `first_column` is an expression by which all columns are shifted.
void add_row_step(GroupKernel& group, const Step& step, const std::string& first_column = "0");

}  // namespace polyloom::gemm
