#pragma once

#include <optional>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// One program with the kernels and entrypoints of all. Refuses different kernels of one name.
[[nodiscard]] Program merge(const std::vector<Program>& programs);

/// The types of an entrypoint follow through its calls. A callee may be called with several, so it
/// gets only those that its own declarations decide.
[[nodiscard]] Program infer_unknown_types(const Program& program, bool expect_completion = false);

/// Replaces each call of the kernel `name` by its statements, and drops it unless it is an
/// entrypoint. Generating code does this for every call that is left.
///
///     y[r, :] = twice(x[r, :])    ->    y[r, twic_i] = 2*x[r, twic_i]
///
/// The callee's inames, temporaries and ids get the first four letters of its name in front. The
/// call's id stays, as a `... nop` after them all.
[[nodiscard]] Program inline_callable_kernel(const Program& program, Name name);

/// Renames a kernel and the calls of it. With no `new_name`, a free one is chosen. With
/// `existing_ok`, it replaces any kernel of the new name.
[[nodiscard]] Program rename_callable(const Program& program, Name old_name, Name new_name = {},
                                      bool existing_ok = false);

struct PackOptions {
  std::optional<NameSet> args_to_pack = {};    ///< The callers' arrays; all if unset.
  std::optional<NameSet> args_to_unpack = {};  ///< Must include each packed array that is written.
};

/// Makes each call of the kernel `name` work on dense private copies of the parts that it is given.
///
///                                x_pack[p] = x[p, r];  y_pack[q] = y[q, r]
///     y[:, r] = f(x[:, r])  ->   y_pack[:] = f(x_pack[:])
///                                y[u, r] = y_pack[u]
[[nodiscard]] Program pack_and_unpack_args_for_call(const Program& program, Name name,
                                                    const PackOptions& options = {});

}  // namespace polyloom
