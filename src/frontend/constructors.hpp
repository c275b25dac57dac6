#pragma once

#include "frontend/call_reader.hpp"

namespace polyloom {

/// The value of a call that a kernel file may nest in another: `dict(a=1)`, `frozenset([...])`,
/// `np.dtype("int8")`, `np.float32(0.5)`, or a declaration such as `GlobalArg("a", shape="n")`.
[[nodiscard]] Value construct_value(WrittenCall call);

}  // namespace polyloom
