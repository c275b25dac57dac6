#pragma once

#include <string>

#include "polyloom/kernel.hpp"

namespace polyloom {

struct BatchOptions {
  std::string iname_prefix = "ibatch";
  bool sequential = false;  ///< Tag the loop `for`, and let all batches share global temporaries.
};

/// Wraps the kernel in a loop of `count` iterations: a literal, or the name of an integer argument,
/// which is added if need be. The variables `varying` get a first axis that the loop indexes.
///
///     y[i] = a*x[i]    ->    y[ibatch, i] = a*x[ibatch, i]
///
/// So do written global temporaries; others exist per lane or group anyway. Refuses a variable that
/// has no shape, or on which a shape or a loop bound depends.
[[nodiscard]] Kernel to_batched(const Kernel& kernel, const Expr& count, const NameSet& varying,
                                const BatchOptions& options = {});

}  // namespace polyloom
