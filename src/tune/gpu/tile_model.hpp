#pragma once

#include "tune/gpu/gpu_model.hpp"
#include "tune/gpu/phases.hpp"

namespace polyloom::tune::gpu {

/// A group's part of one parallel loop.
struct Cut {
  int64_t lanes = 1;
  int64_t each = 1;  ///< The iterations of one lane.

  [[nodiscard]] int64_t length() const { return lanes * each; }
  friend auto operator<=>(const Cut&, const Cut&) = default;
};

struct Tiling {
  std::vector<Cut> cuts;  ///< One for each parallel loop.
  bool has_runs = false;  ///< A lane takes neighbours, and so makes wide accesses.
  int64_t depth = 0;      ///< About so many terms are in local memory at once. 0: none is used.
  friend auto operator<=>(const Tiling&, const Tiling&) = default;
};

/// How a tiling treats one phase.
struct PhasePlan {
  std::vector<int64_t> depths;  ///< The staged iterations of each inner loop.
  std::vector<int64_t> unrolled;
  std::vector<bool> is_staged;  ///< For each operand.
  double chunks = 1;
  bool is_pipelined = false;
};

/// Estimates the time of a launch whose lanes each take a tile of the parallel loops, and run the
/// inner loops for it.
class TileModel {
 public:
  TileModel(const GpuModel& gpu, const Nests& nests, const SizeHints& hints, const Launch& launch);

  /// The parallel loops. Neighbouring lanes differ in the first.
  [[nodiscard]] const std::vector<Name>& loops() const { return loops_; }
  [[nodiscard]] const std::vector<Phase>& phases() const { return phases_; }

  /// The best that a search finds, best first.
  [[nodiscard]] std::vector<Tiling> best_tilings(size_t count, bool may_stage) const;
  /// Infinite if the device cannot hold a group.
  [[nodiscard]] double cycles(const Tiling& tiling) const;

  [[nodiscard]] PhasePlan plan_of(const Phase& phase, const Tiling& tiling) const;
  /// How many of a lane's iterations of the parallel loop `loop` are neighbours.
  [[nodiscard]] int64_t run_of(size_t loop, const Tiling& tiling) const;
  /// Whether lanes that access local memory together read different rows of the operand.
  [[nodiscard]] bool is_read_across(const Operand& operand, const Tiling& tiling) const;

 private:
  /// How far the first `left` lanes reach on each parallel loop.
  [[nodiscard]] static std::vector<int64_t> warp_shape(const Tiling& tiling, int64_t left);

  struct Demand;

  void add_demand(Demand& demand, const Phase& phase, const Tiling& tiling) const;
  void add_loads(Demand& demand, const Operand& operand, bool is_staged, const Phase& phase,
                 const PhasePlan& plan, const Tiling& tiling) const;
  [[nodiscard]] bool gains_from_staging(const Operand& operand, const Phase& phase,
                                        const Tiling& tiling) const;
  [[nodiscard]] double reread_share(const Operand& operand, const Tiling& tiling) const;
  [[nodiscard]] double touched(const Operand& operand, const Tiling& tiling,
                               const std::vector<int64_t>& inner, int64_t granule_bytes) const;
  [[nodiscard]] std::vector<int64_t> lengths_of(const Phase& phase) const;

  const GpuModel& gpu_;
  const Nests& nests_;
  std::vector<Name> loops_;
  std::vector<Phase> phases_;
  std::vector<int64_t> spans_;
  std::vector<int64_t> widths_;        ///< The widest run that some operand can use on each loop.
  std::vector<int64_t> local_widths_;  ///< The same if operands are in local memory.
  std::vector<bool> overlaps_;         ///< Neighbours on this loop share elements.
  int64_t most_points_;                ///< Of a lane.
  double filled_ = 1;                  ///< The share of the grid that lies in the domain.
  mutable std::vector<Stretch> stretches_;
};

}  // namespace polyloom::tune::gpu
