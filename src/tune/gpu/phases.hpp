#pragma once

#include "tune/gpu/launches.hpp"

namespace polyloom::tune::gpu {

/// `count` elements, `stride` apart.
struct Stretch {
  int64_t stride = 0;
  int64_t count = 1;
};

/// The references to one array that lie constant distances apart.
struct Operand {
  Name array;
  bool is_write = false;
  int64_t size = 0;  ///< Of an element, in bytes.
  /// In elements, along the launch's parallel loops and then the phase's inner loops.
  std::vector<int64_t> strides = {};
  int64_t references = 1;
  std::vector<Stretch> halo = {};  ///< How far the references spread on each axis.
  int64_t width = 1;               ///< So many neighbours make an aligned access, at the hints.
  bool can_be_staged = false;
  /// The position in `strides` of the loop along which a copy in local memory is contiguous.
  std::optional<size_t> local_run = {};
  double bytes = 0;  ///< That the launch touches.
};

/// The computations of a launch that run in the same inner loops.
struct Phase {
  std::vector<Name> inner = {};  ///< Outermost first.
  NameSet statements = {};
  std::vector<Operand> operands = {};
  double trips = 1;
  double instructions = 0;  ///< For the arithmetic of one point.
  int64_t result_bytes = 0;
  bool is_double = false;
};

/// The one with the most work comes first. Strides follow `parallel`, which lists the launch's
/// parallel loops in any order.
[[nodiscard]] std::vector<Phase> find_phases(const Nests& nests, const SizeHints& hints,
                                             const Launch& launch,
                                             const std::vector<Name>& parallel);

/// The reference of the launch that touches the most memory; null if it has none.
[[nodiscard]] const Reference* heaviest_reference(const Nests& nests,
                                                  const std::vector<const Computation*>& among);

/// The launch's parallel loops, by their strides in its heaviest reference.
[[nodiscard]] std::vector<Name> fastest_first(const Nests& nests, const Launch& launch);

/// The distance between neighbours on an axis of an array, at the hints.
[[nodiscard]] int64_t axis_stride(const Variable& array, size_t axis, const SizeHints& hints);

/// How many aligned pieces of `granule` elements all sums of points of `stretches` touch. It
/// reorders them.
[[nodiscard]] double granules(std::vector<Stretch>& stretches, int64_t granule);

}  // namespace polyloom::tune::gpu
