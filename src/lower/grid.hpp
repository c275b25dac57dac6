#pragma once

#include <array>
#include <vector>

#include "analysis/iteration.hpp"

namespace polyloom {

struct GridAxis {
  LoopTag tag;
  Name variable;             ///< The index on this axis, from 0.
  Expr size;                 ///< In terms of value arguments.
  std::vector<Affine> last;  ///< The index runs up to the least of these.

  [[nodiscard]] Conjunction bounds() const;
};

/// The groups and lanes that a launch runs on.
struct Grid {
  std::vector<GridAxis> axes;   ///< Outermost first: g.2 to g.0, then l.2 to l.0.
  NameMap<Affine> values;       ///< Each hardware iname that is not itself an axis's variable.
  NameMap<Expr> symbols;        ///< Names that stand in `last` for sizes that are not affine.
  bool has_warps = false;       ///< Each row of lanes is a sub-group with barriers of its own.
  bool has_lane_loops = false;  ///< Lanes are loops, which barriers cut, and not threads.

  [[nodiscard]] const GridAxis* axis_of(Name variable) const;
  [[nodiscard]] std::array<Expr, 3> sizes(LoopTag::Kind kind) const;
};

/// Whether the code is a function that the host calls, with a heap.
[[nodiscard]] inline bool runs_on_host(const Target& target) {
  return target.language == Target::Language::C || target.language == Target::Language::Ispc;
}

/// The smallest grid that has room for these statements.
[[nodiscard]] Grid make_grid(const Kernel& kernel, const IterationSpaces& spaces,
                             const std::vector<const Statement*>& statements);

/// Whether it is OpenCL for a CPU, where a group is best one work-item with its lanes as loops.
[[nodiscard]] bool wants_lane_loops(const Target& target);

}  // namespace polyloom
