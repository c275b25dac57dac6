#pragma once

#include <optional>
#include <vector>

#include "lower/addresses.hpp"

namespace polyloom {

/// The iterations of a `vec` loop: `iname` runs from `first` for `count` values.
struct VectorLoop {
  Name iname;
  Affine first;
  int64_t count = 0;
};

/// One statement for all lanes at once.
struct VectorForm {
  std::vector<Node> nodes;
  Conjunction conditions = {};  ///< On the parameters, for its accesses to be aligned.
  bool all_lanes_exist =
      false;  ///< Even those outside the domain would touch only storage that exists.
};

/// Computes `statement` on vectors or, where the target has no arithmetic on them, at least loads
/// and stores them. Nothing if it has to go lane by lane. Its predicates are left to the caller.
[[nodiscard]] std::optional<VectorForm> vectorize(const Kernel& kernel,
                                                  const IterationSpaces& spaces,
                                                  const CallPromises& promises, Indices& indices,
                                                  const Addresses& addresses,
                                                  const Statement& statement,
                                                  const VectorLoop& loop);

/// A condition under which `condition` holds in every lane, if there is a simple one.
[[nodiscard]] std::optional<Set> in_all_lanes(const Set& condition, const VectorLoop& loop);
/// The same for its holding in the first lane, if it holds there whenever it does in any.
[[nodiscard]] std::optional<Set> in_leading_lanes(const Set& condition, const VectorLoop& loop);

}  // namespace polyloom
