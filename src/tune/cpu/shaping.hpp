#pragma once

#include <algorithm>
#include <vector>

#include "tune/cpu/tiles.hpp"

namespace polyloom::tune {

/// The loops that one loop has become, outermost first. Any but `middle` may be missing.
struct LoopParts {
  Name block;
  Name middle;
  std::vector<Name> inside = {};  ///< Those of the register tile.
};

/// Takes the steps that split, order and tag the loops of one region.
class Shaper {
 public:
  Shaper(const CpuContext& context, Name root) : context_(context), root_(root) {}

  /// Cuts `loop` into blocks of `length` iterations. Before any other step on that loop.
  void block(Name loop, int64_t length);
  /// Splits off the register tile. `lane_loop` and `row_loop` may be empty.
  void tile(const Tile& tile);
  /// Keeps `length` iterations of `loop` innermost, as a loop, each with its own temporaries.
  void interleave(Name loop, int64_t length);
  /// Writes out `length` steps of an inner loop at a time. Those that a whole tile takes get a body
  /// without guards.
  void unroll(Name loop, int64_t length);

  /// Runs the first of `loops` on threads, and as many more as it takes to keep all busy. Of a
  /// loop that has blocks, those are shared out.
  void share(const std::vector<Name>& loops);
  /// Nests the blocks in the order of `blocks`, and inside them the rest in the order of `loops`.
  void nest(const std::vector<Name>& blocks, const std::vector<Name>& loops);

  [[nodiscard]] const LoopParts& parts(Name loop);
  /// How many values the outermost part of `loop` takes.
  [[nodiscard]] int64_t outer_count(Name loop) const;
  [[nodiscard]] const std::vector<Name>& groups() const { return groups_; }

 private:
  std::pair<Name, Name> split(Name loop, Name part, int64_t length, const char* outer,
                              const char* inner, Keywords keywords = {});
  [[nodiscard]] Keywords slabs(Name loop, int64_t length) const;

  const CpuContext& context_;
  Name root_;
  NameMap<LoopParts> parts_;
  NameMap<int64_t> outer_length_;
  std::vector<Name> groups_;
};

/// How many groups keep all threads busy to the end.
[[nodiscard]] inline int64_t ample_groups(const CpuModel& cpu) { return 16 * cpu.threads; }

/// The number of values from 0, where blocks start to count, to the end of `loop`, if it starts
/// near there.
[[nodiscard]] inline int64_t reach_of(const Loop& loop) {
  return loop.span + std::clamp<int64_t>(loop.first.value_or(0), 0, 16);
}

/// A length of at most `most`, and a multiple of `unit`, that cuts `span` into even blocks. If
/// there are few, their number is a multiple of `threads`.
[[nodiscard]] int64_t even_length(int64_t span, int64_t most, int64_t unit, int64_t threads);

/// Schedules a region whose band holds no loop.
void shape_stream(const CpuContext& context, const Region& region);
/// Schedules the band of any other. A tile without lanes leaves the inner loops to the caller.
void shape_tiles(const CpuContext& context, const Region& region, const Tile& tile);
/// Orders the loops of the innermost reductions in `reduced`, and gives one of them lanes.
void shape_reduction(const CpuContext& context, Name reduced, const Tile& around);

}  // namespace polyloom::tune
