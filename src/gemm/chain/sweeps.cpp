// Decides what a step on the matrix units keeps in registers, and which blocks it skips.

#include <algorithm>

#include "gemm/chain/matrix_step.hpp"

namespace polyloom::gemm {
namespace {

// Of the 255 registers of a lane.
constexpr int64_t registers_for_weights = 112;
constexpr int64_t registers_for_sums_and_weights = 176;
constexpr int64_t registers_per_row_block = 8;

/// Addresses, and the operands that are under way.
int64_t registers_for_the_rest(const DType& type) { return 32 + 6 * type.size(); }

/// For each of `columns`, the inner indices that any of these intermediates needs.
std::vector<IndexSet> inner_by_column(const Chain& chain, const std::vector<size_t>& values,
                                      Range columns) {
  std::vector<IndexSet> sets(columns.size());
  for (const size_t position : values) {
    const Chain::Product& product = chain.values[position].product;
    const IndexSet inner(product.inner);
    for (int64_t j = 0; j < columns.size(); ++j) {
      sets[j] |= chain.values[product.right].nonzeros.column(columns.first + j) & inner;
    }
  }
  return sets;
}

int64_t depth_of(const std::vector<IndexSet>& sets) {
  int64_t depth = 1;
  for (const IndexSet& set : sets) depth = std::max(depth, set.size());
  return depth;
}

/// A lane holds the right factors' entries for its two columns throughout a sweep.
int64_t weight_registers(const Chain& chain, const DType& type, const std::vector<size_t>& values,
                         Range columns) {
  return 2 * std::ssize(values) * depth_of(inner_by_column(chain, values, columns)) * type.size() /
         4;
}

/// Lists what each column needs, filled up with indices at which its weights are zero.
void list_needed(const Chain& chain, Sweep& sweep, Range columns) {
  const std::vector<IndexSet> sets = inner_by_column(chain, sweep.rights, columns);
  const Range inner = chain.values[sweep.rights[0]].product.inner;
  sweep.depth = depth_of(sets);
  if (sweep.depth == inner.size()) return;
  for (IndexSet set : sets) {
    for (int64_t k = inner.first; set.size() < sweep.depth; ++k) set.insert(k);
    for (const int64_t k : set.indices()) sweep.needed.push_back(k);
  }
}

void find_blocks(const Chain& chain, BlockProduct& product, Range rows, int64_t row_blocks,
                 Range inner) {
  const Sparsity& left = chain.values[*product.product.left].nonzeros;
  const IndexSet used(product.product.inner);
  for (int64_t k = 0; k < inner.size(); k += block_side) {
    const IndexSet filled = left.rows_in(IndexSet(inner.part(k, block_side)) & used);
    for (int64_t row = 0; row < round_up(rows.size(), row_blocks * block_side); row += block_side) {
      const bool is_zero = filled.count_common(IndexSet(rows.part(row, block_side))) == 0;
      product.places.push_back(is_zero ? -1 : product.blocks++);
    }
  }
}

}  // namespace

std::set<size_t> values_in_registers(const Chain& chain, const DType& type) {
  std::set<size_t> positions;
  std::vector<Step> users = {{chain.terms, {}, {}, {}}};
  for (const size_t position : chain.intermediates()) {
    users.push_back({{chain.values[position].product}, position, {}, {}});
  }
  for (const size_t position : chain.intermediates()) {
    const Chain::Value& value = chain.values[position];
    bool fits = !chain.has_shared_left(value.product) &&
                weight_registers(chain, type, {position}, value.columns) <= registers_for_weights;
    int64_t steps = 0;
    for (const Step& user : users) {
      bool is_used = false;
      for (const Chain::Product& product : user.products) {
        is_used = is_used || product.right == position;
        fits = fits && product.left != position &&
               (product.right != position || chain.has_shared_left(product));
      }
      steps += is_used ? 1 : 0;
    }
    if (fits && steps == 1) positions.insert(position);
  }
  return positions;
}

std::optional<MatrixStep> as_matrix_step(const Chain& chain, const DType& type, const Step& step,
                                         const std::set<size_t>& in_registers) {
  if (step.target && chain.values[*step.target].is_shared) return std::nullopt;
  MatrixStep result{step, {}, {}};
  for (const Chain::Product& product : step.products) {
    if (!chain.has_shared_left(product)) {
      result.others.push_back(product);
      continue;
    }
    const Chain::Product& made_of = chain.values[product.right].product;
    const auto source = in_registers.contains(product.right) ? made_of.left : std::nullopt;
    const auto takes_it = [&](const Sweep& sweep) {
      if (std::ranges::count(sweep.rights, product.right) > 0) return true;
      std::vector<size_t> rights = sweep.rights;
      rights.push_back(product.right);
      return source && sweep.source == source &&
             chain.values[rights[0]].product.inner == made_of.inner &&
             weight_registers(chain, type, rights, step.columns) <= registers_for_weights;
    };
    auto sweep = std::ranges::find_if(result.sweeps, takes_it);
    if (sweep == result.sweeps.end()) sweep = result.sweeps.insert(sweep, {{}, {}, {}, source});
    sweep->products.push_back({product, {}});
    sweep->inner = hull(sweep->inner, product.inner);
    if (std::ranges::count(sweep->rights, product.right) == 0)
      sweep->rights.push_back(product.right);
  }
  if (result.sweeps.empty()) return std::nullopt;

  int64_t weights = 0;
  for (Sweep& sweep : result.sweeps) {
    if (!sweep.source) continue;
    list_needed(chain, sweep, step.columns);
    weights = std::max(weights, weight_registers(chain, type, sweep.rights, step.columns));
  }
  result.row_blocks =
      even_part(divide_up(step.rows.size(), block_side),
                (registers_for_sums_and_weights - weights) / registers_per_row_block);
  result.registers =
      registers_per_row_block * result.row_blocks + weights + registers_for_the_rest(type);
  for (Sweep& sweep : result.sweeps) {
    for (BlockProduct& product : sweep.products) {
      find_blocks(chain, product, step.rows, result.row_blocks, sweep.inner);
    }
  }
  return result;
}

}  // namespace polyloom::gemm
