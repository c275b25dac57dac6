#pragma once

#include <string>
#include <utility>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Each entry gives one type to a list of names: `{{"a, b", float32}, {"n", int64}}`.
using TypesByName = std::vector<std::pair<std::string, DType>>;

/// Gives types to arguments and temporaries.
/// Refuses an unknown name, and a variable that already has another type.
[[nodiscard]] Kernel add_dtypes(const Kernel& kernel, const TypesByName& types);

/// Gives each untyped temporary and output the type of what is stored in it. With
/// `expect_completion`, refuses if any variable is left without a type.
[[nodiscard]] Kernel infer_unknown_types(const Kernel& kernel, bool expect_completion = false);

/// `add_dtypes`, then `infer_unknown_types`.
[[nodiscard]] Kernel add_and_infer_dtypes(const Kernel& kernel, const TypesByName& types,
                                          bool expect_completion = false);

}  // namespace polyloom
