#pragma once

#include <cstdint>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Makes the statement that fills `temporary` run `stages - 1` iterations of `loop` ahead of the
/// statements that read it.
///
///                                 tile[0, i] = a[0, i]
///     for k                       for k
///       tile[i] = a[k, i]    ->     tile[(k + 1) % 2, i] = a[k + 1, i]
///       y += tile[j]                y += tile[k % 2, j]
///
/// Throws unless the temporary comes from `add_prefetch` or `precompute`, `loop` is the innermost
/// sequential loop around that statement, and nothing in the loop writes what it reads.
[[nodiscard]] Kernel pipeline_fetch(const Kernel& kernel, Name temporary, Name loop,
                                    int64_t stages = 2);

}  // namespace polyloom
