#pragma once

#include "polyloom/executor.hpp"

namespace polyloom::runtime {

/// The number at `bytes`, of a type without lanes or fields.
[[nodiscard]] Scalar load_scalar(const DType& type, const void* bytes);

/// Writes `value` as `type`, which takes at most 16 bytes. Throws, naming `argument`, if that would
/// lose more than floating-point precision.
void store_scalar(Name argument, const Scalar& value, const DType& type, void* bytes);

}  // namespace polyloom::runtime
