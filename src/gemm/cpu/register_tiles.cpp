#include "gemm/cpu/register_tiles.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace polyloom::gemm {
namespace {

// What x86 and ARM cores of the last decade have in common.
constexpr double multiplications_per_cycle = 2;
constexpr double loads_per_cycle = 2;
constexpr double instructions_per_cycle = 4;
constexpr double multiplication_latency = 4;
constexpr double cycles_to_enter_tile = 6;

/// Taller or wider tiles save nothing, and wider ones run out of address registers.
constexpr int64_t longest_tile_side = 16;

double cycles_of_tile(int64_t vectors, int64_t columns, int64_t steps) {
  const auto sums = static_cast<double>(vectors * columns);
  const auto loads = static_cast<double>(vectors + columns);
  const double step =
      std::max({sums / multiplications_per_cycle, loads / loads_per_cycle,
                (sums + loads + 2) / instructions_per_cycle, multiplication_latency});
  // Loads that miss the first cache are not free even where they are not the limit.
  return cycles_to_enter_tile + sums + static_cast<double>(steps) * (step + loads / 16);
}

struct PricedBand {
  Band band = {};
  double cycles = std::numeric_limits<double>::infinity();
};

class BandPricer {
 public:
  BandPricer(const Machine& machine, const Sparsity& left, const Sparsity& right, Range columns)
      : machine_(machine), left_(left), columns_(columns) {
    for (int64_t width = 1; width <= std::min(columns.size(), longest_tile_side); ++width) {
      std::vector<IndexSet>& tiles = inner_by_width_.emplace_back();
      for (int64_t offset = 0; offset < columns.size(); offset += width) {
        tiles.push_back(right.rows_in(columns.part(offset, width)));
      }
    }
  }

  /// With its best number of columns.
  [[nodiscard]] PricedBand price(Band band) const {
    std::vector<IndexSet> inner_by_row;
    for (int64_t offset = 0; offset < band.rows.size(); offset += band.height()) {
      inner_by_row.push_back(left_.columns_in(band.rows.part(offset, band.height())));
    }
    PricedBand best;
    for (band.columns = 1; band.columns <= std::ssize(inner_by_width_) && fits(band);
         ++band.columns) {
      double cycles = 0;
      int64_t offset = 0;
      for (const IndexSet& of_columns : inner_by_width_[band.columns - 1]) {
        for (const IndexSet& of_rows : inner_by_row) {
          cycles += cycles_of_tile(band.vectors, columns_.part(offset, band.columns).size(),
                                   of_rows.count_common(of_columns));
        }
        offset += band.columns;
      }
      if (cycles < best.cycles) best = {band, cycles};
    }
    return best;
  }

 private:
  /// The shorter side of the operands stays in registers while the other passes through one.
  [[nodiscard]] bool fits(const Band& band) const {
    return band.vectors * band.columns + std::min(band.vectors, band.columns) + 1 <=
           machine_.vector_registers;
  }

  const Machine& machine_;
  const Sparsity& left_;
  Range columns_;
  std::vector<std::vector<IndexSet>> inner_by_width_;
};

}  // namespace

int64_t widest_lanes(const Machine& machine, const DType& type, int64_t length) {
  return std::min<int64_t>(machine.vector_bytes / type.size(),
                           std::bit_floor(static_cast<uint64_t>(length)));
}

std::vector<Band> choose_bands(const Machine& machine, const DType& type, const Sparsity& left,
                               const Sparsity& right, Range rows, Range columns) {
  const BandPricer pricer(machine, left, right, columns);
  const int64_t lanes = widest_lanes(machine, type, rows.size());
  const int64_t vectors = divide_up(rows.size(), lanes);
  const int64_t tallest = std::min(vectors, longest_tile_side);
  std::vector<Band> best;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](std::vector<Band> bands, double cycles) {
    if (cycles >= least) return;
    best = std::move(bands);
    least = cycles;
  };
  const bool is_ragged = rows.size() % lanes != 0;
  for (int64_t height = 1; height <= tallest; ++height) {
    if (vectors % height != 0 || (is_ragged && height != vectors)) continue;
    const PricedBand only = pricer.price({rows, lanes, height});
    consider({only.band}, only.cycles);
  }
  for (int64_t last = is_ragged ? 2 : 1; last <= std::min(vectors - 1, tallest); ++last) {
    const int64_t split = rows.first + (vectors - last) * lanes;
    const PricedBand lower = pricer.price({{split, rows.end}, lanes, last});
    for (int64_t height = 1; height <= tallest && lower.cycles < least; ++height) {
      if ((vectors - last) % height != 0) continue;
      const PricedBand upper = pricer.price({{rows.first, split}, lanes, height});
      consider({upper.band, lower.band}, upper.cycles + lower.cycles);
    }
  }
  return best;
}

}  // namespace polyloom::gemm
