#include "gemm/chain/matrix_step.hpp"

#include <algorithm>

namespace polyloom::gemm {
namespace {

constexpr int64_t line_bytes = 128;
constexpr int64_t steps_to_prefetch_result = 3;
constexpr int64_t most_unrolled_blocks = 1024;

/// Entry `u` of the two that a lane has of 8 rows. The instruction lets us choose, as long as both
/// its operands agree: neighbours for wide accesses, or else 4 lanes on 4 neighbouring rows.
std::string row_in_block(const std::string& u, bool is_plain) {
  return fmt::format(fmt::runtime(is_plain ? "2*(lane%4) + {}" : "lane%4 + 4*{}"), u);
}

int64_t padded_row_blocks(const MatrixStep& step) {
  return round_up(divide_up(step.step.rows.size(), block_side), step.row_blocks);
}

/// Entry `u` of the two that a lane has of the block `(m, k)`. Reading and trimming are apart, so
/// that no read has a condition.
class BlockEntry {
 public:
  BlockEntry(const MatrixStep& step, const Sweep& sweep, const Chain::Product& product,
             const std::string& m, const std::string& k, const std::string& u, bool is_plain)
      : product_(product) {
    const Range rows = step.step.rows;
    const char* in_block = is_plain ? "lane//4" : "lane//8 + 4*((lane//4)%2)";
    row_ = confined(fmt::format("8*({}) + {}", m, in_block),
                    {rows.first, rows.first + block_side * padded_row_blocks(step)}, rows);
    column_ =
        confined(fmt::format("8*({}) + {}", k, row_in_block(u, is_plain)),
                 {sweep.inner.first, sweep.inner.first + round_up(sweep.inner.size(), block_side)},
                 product.inner);
  }

  [[nodiscard]] std::string read(GroupKernel& group) const {
    return group.places.entry(*product_.left, {}, row_, column_);
  }

  /// What was read, times alpha; zero outside the matrix.
  [[nodiscard]] std::string trimmed(const Builder& kernel, const std::string& read) const {
    const std::string value = kernel.scaled(product_.alpha, read);
    return conditions_.empty() ? value
                               : fmt::format("{} if {} else 0", value, join(conditions_, " and "));
  }

 private:
  /// The nearest index in `inside` to the one at `offset` in `covered`.
  std::string confined(const std::string& offset, Range covered, Range inside) {
    const std::string index = plus(offset, covered.first);
    if (covered == inside) return index;
    conditions_.push_back(fmt::format("{} <= {} < {}", inside.first, index, inside.end));
    return fmt::format("min(max({}, {}), {})", index, inside.first, inside.end - 1);
  }

  const Chain::Product& product_;
  std::vector<std::string> conditions_;
  std::string row_;
  std::string column_;
};

/// A warp reads several blocks before it stores any, so that the reads overlap.
void stage_blocks(GroupKernel& group, const MatrixStep& step, const Sweep& sweep,
                  const BlockProduct& product) {
  Builder& kernel = group.kernel;
  const int64_t teams = group.shape.teams;
  const int64_t hops = even_part(divide_up(product.blocks, teams), 8);
  const std::string run =
      kernel.new_loop("run", divide_up(product.blocks, teams * hops), "unr_hint.1");
  std::vector<double> sites;
  for (int64_t site = 0; site < std::ssize(product.places); ++site) {
    if (product.places[site] >= 0) sites.push_back(site);
  }
  const bool is_dense = sites.size() == product.places.size();
  if (!is_dense) kernel.table("sites_" + run, int32, sites);
  kernel.temporary(product.name, {product.blocks, 32, 2}, AddressSpace::Local).type = float64;
  kernel.temporary("read_" + run, {hops, 2}, AddressSpace::Private).type = float64;
  kernel.add("for {}", run);
  for (const bool stores : {false, true}) {
    const std::string hop = kernel.new_loop("hop", hops, "unr_hint");
    const std::string u = kernel.new_loop("u", 2, "unr_hint");
    const std::string place = fmt::format("{}*{} + {}*{} + team", teams * hops, run, teams, hop);
    std::string site = fmt::format("min({}, {})", place, product.blocks - 1);
    if (!is_dense) site = fmt::format("sites_{}[{}]", run, site);
    const BlockEntry entry(step, sweep, product.product,
                           fmt::format("{}%{}", site, padded_row_blocks(step)),
                           fmt::format("{}//{}", site, padded_row_blocks(step)), u, group.is_plain);
    const std::string read = fmt::format("read_{}[{}, {}]", run, hop, u);
    if (stores) {
      kernel.add("{}[{}, lane, {}] = {} {{if={} < {}}}", product.name, place, u,
                 entry.trimmed(kernel, read), place, product.blocks);
    } else {
      kernel.add("{} = {}", read, entry.read(group));
    }
  }
  kernel.add("end");
}

std::string first_in_tile(const GroupKernel& group, const std::string& turn) {
  return fmt::format("({} + {}*team)//{}", group.start_of(turn), tile_columns,
                     group.problem.operation.result.width());
}

class MatrixStepWriter {
 public:
  MatrixStepWriter(GroupKernel& group, const MatrixStep& step)
      : group_(group), kernel_(group.kernel), matrix_step_(step), step_(step.step) {}

  void add() {
    pass_ = open_passes(group_, step_);
    if (!group_.is_plain) {
      const LaneColumn at = each_column();
      kernel_.temporary("wanted_" + pass_, {2}, AddressSpace::Private).type = boolean;
      kernel_.add("wanted_{}[{}] = {}", pass_, at.half, group_.is_wanted(at.element));
    }
    band_ = kernel_.new_loop(
        "band", padded_row_blocks(matrix_step_) / matrix_step_.row_blocks,
        std::ranges::any_of(matrix_step_.sweeps, folds_zero_blocks) ? "unr_hint" : "unr_hint.1");
    kernel_.add("for {}", band_);
    kernel_.temporary("sums_" + pass_, {matrix_step_.row_blocks, 2, 2}, AddressSpace::Private)
        .type = float64;
    kernel_.add("{} = 0", each_sum().sum);
    for (const Sweep& sweep : matrix_step_.sweeps) add_sweep(sweep);
    for (const Chain::Product& product : matrix_step_.others) add_plainly(product);
    store();
    kernel_.add("end\nend");
  }

 private:
  /// One of a lane's sums, in loops of its own.
  struct Sum : LaneColumn {
    std::string indices;
    std::string sum;
    std::string row;
    std::string exists;
  };

  static bool has_zero_blocks(const BlockProduct& product) {
    return product.blocks < std::ssize(product.places);
  }

  static bool is_short(const Sweep& sweep) {
    return std::ssize(sweep.products) * std::ssize(sweep.products[0].places) <=
           most_unrolled_blocks;
  }

  /// In unrolled loops, the compiler drops the tests and the zero blocks.
  static bool folds_zero_blocks(const Sweep& sweep) {
    return is_short(sweep) && std::ranges::any_of(sweep.products, has_zero_blocks);
  }

  LaneColumn each_column() { return each_lane_column(group_, step_, pass_); }

  std::string each_of_pair(bool moves_memory) {
    return kernel_.new_loop("u", 2, moves_memory && group_.is_plain ? "vec" : "unr_hint");
  }

  /// The condition that entry `u` of the block that starts at `first` is among `size` rows.
  [[nodiscard]] std::string is_inside(const std::string& first, const std::string& u,
                                      int64_t size) const {
    const bool has_whole_pairs = group_.is_plain && size % 2 == 0;
    return fmt::format("{} + {} < {}", first,
                       row_in_block(has_whole_pairs ? "0" : u, group_.is_plain), size);
  }

  Sum each_sum(bool moves_memory = false) {
    const LaneColumn column = each_column();
    const std::string m = kernel_.new_loop("m", matrix_step_.row_blocks, "unr_hint");
    const std::string u = each_of_pair(moves_memory);
    const std::string indices = fmt::format("[{}, {}, {}]", m, column.half, u);
    const std::string first = fmt::format("8*({})", row_block(m));
    std::string exists = is_wanted(column);
    if (block_side * padded_row_blocks(matrix_step_) > step_.rows.size()) {
      exists += ":" + is_inside(first, u, step_.rows.size());
    }
    return {column, indices, "sums_" + pass_ + indices,
            plus(fmt::format("{} + {}", first, row_in_block(u, group_.is_plain)), step_.rows.first),
            exists};
  }

  [[nodiscard]] std::string row_block(const std::string& m) const {
    return fmt::format("{}*{} + {}", matrix_step_.row_blocks, band_, m);
  }

  std::string target(const Sum& at) { return group_.target(step_, at.element, at.row, at.column); }

  [[nodiscard]] std::string is_wanted(const LaneColumn& at) const {
    const std::string exists = group_.exists(at.element);
    return group_.is_plain ? exists : fmt::format("{} and wanted_{}[{}]", exists, pass_, at.half);
  }

  /// Of a column that is not wanted, it is some number that is safe to get.
  std::string entry(size_t position, const LaneColumn& at, const std::string& row,
                    const std::string& column) {
    if (group_.is_plain)
      return group_.places.entry(position, group_.clamped(at.element), row, column);
    return fmt::format("({} if {} else {})", group_.places.entry(position, at.element, row, column),
                       is_wanted(at), kernel_.number(0));
  }

  [[nodiscard]] bool reads_result() const {
    return !step_.target && !group_.problem.operation.beta.is(0);
  }

  /// All of the result is read before any is written, so that the reads overlap.
  void store() {
    const Coefficient& beta = group_.problem.operation.beta;
    if (reads_result()) {
      kernel_.temporary("old", {matrix_step_.row_blocks, 2, 2}, AddressSpace::Private);
      // Left unset, it would take registers all through the loop.
      kernel_.add("old{} = 0", each_sum().indices);
      const Sum at = each_sum(true);
      kernel_.add("old{} = {} {{if={}{}}}", at.indices, target(at), at.exists,
                  beta.is_constant() ? "" : fmt::format(":{} != 0", beta.name));
    }
    const Sum at = each_sum(true);
    const std::string sum = fmt::format("{}({})", to_string(kernel_.type()), at.sum);
    kernel_.add("{} = {} {{if={}}}", target(at),
                reads_result() ? kernel_.updated(sum, "old" + at.indices) : sum, at.exists);
  }

  void add_plainly(const Chain::Product& product) {
    std::string k;
    if (product.left) {
      k = kernel_.new_loop("k", product.inner.size(), "unr_hint.1");
      kernel_.add("for {}", k);
      k = plus(k, product.inner.first);
    }
    const Sum at = each_sum();
    const auto read = [&](size_t position, const std::string& row, const std::string& column) {
      return group_.places.entry(position, at.element, row, column);
    };
    const std::string value =
        product.left ? fmt::format("{}*{}", read(*product.left, at.row, k),
                                   kernel_.scaled(product.alpha, read(product.right, k, at.column)))
                     : kernel_.scaled(product.alpha, read(product.right, at.row, at.column));
    kernel_.add("{} += {} {{if={}}}{}", at.sum, value, at.exists, product.left ? "\nend" : "");
  }

  /// The inner index at which a column has its weight number `q`.
  [[nodiscard]] std::string needed(const Sweep& sweep, const std::string& id, const LaneColumn& at,
                                   const std::string& q) const {
    if (sweep.needed.empty())
      return plus(q, group_.chain.values[sweep.rights[0]].product.inner.first);
    return fmt::format("needed{}[{}*({}) + {}]", id, sweep.depth,
                       plus(at.column, -step_.columns.first), q);
  }

  void load_weights(const Sweep& sweep, const std::string& id) {
    if (!sweep.needed.empty()) kernel_.table("needed" + id, int32, sweep.needed);
    const LaneColumn at = each_column();
    const std::string q = kernel_.new_loop("q", sweep.depth, "unr_hint");
    for (const size_t right : sweep.rights) {
      kernel_.temporary(fmt::format("weights{}_{}", id, right), {2, sweep.depth},
                        AddressSpace::Private);
      kernel_.add(
          "weights{}_{}[{}, {}] = {}", id, right, at.half, q,
          entry(group_.chain.values[right].product.right, at, needed(sweep, id, at, q), at.column));
    }
  }

  /// A lane's entries of the block row `k` of each right side.
  void load_rights(const Sweep& sweep, const std::string& id, const std::string& k) {
    const LaneColumn at = each_column();
    const auto load = [&](const std::string& array, size_t position, const std::string& column) {
      const bool is_ragged = sweep.inner.size() % block_side != 0;
      if (is_ragged) kernel_.add("{}{}] = 0", array, each_of_pair(false));
      const std::string u = each_of_pair(true);
      const std::string row =
          plus(fmt::format("8*{} + {}", k, row_in_block(u, group_.is_plain)), sweep.inner.first);
      const bool is_staged = sweep.is_source_staged;
      const std::string value = is_staged
                                    ? fmt::format("staged[team, {} - {}, {}, {}]", at.element.index,
                                                  first_in_tile(group_, "turn"), column, row)
                                    : entry(position, at, row, column);
      kernel_.add(
          "{}{}] = {}{}", array, u, value,
          is_ragged ? fmt::format(" {{if={}}}", is_inside("8*" + k, u, sweep.inner.size())) : "");
    };
    const auto right_side = [&](size_t right) {
      return fmt::format("right{}_{}[{}, ", id, right, at.half);
    };
    for (const size_t right : sweep.rights) {
      kernel_.temporary(fmt::format("right{}_{}", id, right), {2, 2}, AddressSpace::Private);
    }
    kernel_.add("for {}", at.half);
    if (sweep.source) {
      const std::string zero = each_of_pair(false);
      for (const size_t right : sweep.rights) kernel_.add("{}{}] = 0", right_side(right), zero);
      const std::string q = kernel_.new_loop("q", sweep.depth, "unr_hint");
      kernel_.temporary("source" + id, {2}, AddressSpace::Private);
      kernel_.add("for {}", q);
      load(fmt::format("source{}[", id), *sweep.source, needed(sweep, id, at, q));
      const std::string u = each_of_pair(false);
      for (const size_t right : sweep.rights) {
        kernel_.add("{0}{1}] += source{2}[{1}]*weights{2}_{3}[{4}, {5}]", right_side(right), u, id,
                    right, at.half, q);
      }
      kernel_.add("end");
    } else {
      load(right_side(sweep.rights[0]), sweep.rights[0], at.column);
    }
    kernel_.add("end");
  }

  void multiply_blocks(const Sweep& sweep, const BlockProduct& product, const std::string& id,
                       const std::string& k) {
    const std::string m = kernel_.new_loop("m", matrix_step_.row_blocks, "unr_hint");
    std::string place = fmt::format("{}*{} + {}", padded_row_blocks(matrix_step_), k, row_block(m));
    kernel_.add("for {}", m);
    if (has_zero_blocks(product)) {
      place = fmt::format("{}[{}]", kernel_.table("places_" + m, int32, product.places), place);
      kernel_.add("if {} >= 0", place);
    }
    const std::string u = kernel_.new_loop("u", 2, product.is_staged ? "vec" : "unr_hint");
    kernel_.temporary("block_" + m, {2}, AddressSpace::Private).type = float64;
    const std::string block = fmt::format("block_{}[{}]", m, u);
    if (product.is_staged) {
      kernel_.add("{} = {}[{}, lane, {}]", block, product.name, place, u);
    } else {
      const BlockEntry entry(matrix_step_, sweep, product.product, row_block(m), k, u,
                             group_.is_plain);
      kernel_.add("{0} = {1}\n{0} = {2}", block, entry.read(group_), entry.trimmed(kernel_, block));
    }
    const std::string sums = fmt::format("{0}0, 0], {0}0, 1], {0}1, 0], {0}1, 1]",
                                         fmt::format("sums_{}[{}, ", pass_, m));
    kernel_.add(
        "{0} = mma_m16n8k8({1}[0, 0], {1}[1, 0], {1}[0, 1], {1}[1, 1], block_{2}[0], block_{2}[1], "
        "{0})",
        sums, fmt::format("right{}_{}", id, product.product.right), m);
    kernel_.add("end{}", has_zero_blocks(product) ? "\nend" : "");
  }

  void add_sweep(const Sweep& sweep) {
    const std::string id = kernel_.new_name("_sweep");
    if (sweep.source) load_weights(sweep, id);
    const int64_t steps = divide_up(sweep.inner.size(), block_side);
    const std::string k = kernel_.new_loop("k", steps, is_short(sweep) ? "unr_hint" : "unr_hint.1");
    kernel_.add("for {}", k);
    if (&sweep == &matrix_step_.sweeps.back() && reads_result()) {
      // Any sooner, and the cache would drop some of it again.
      kernel_.add("if {} == {}", k, std::max<int64_t>(steps - steps_to_prefetch_result, 0));
      prefetch_part(group_, step_, pass_, group_.problem.operation.result, step_.rows,
                    step_.columns);
      kernel_.add("end");
    }
    if (sweep.is_source_staged) {
      kernel_.add("if {} == {}", k, steps - 1);
      for (const size_t right : sweep.rights) {
        const Chain::Value& weights = group_.chain.values[group_.chain.values[right].product.right];
        if (weights.is_shared) continue;
        prefetch_part(group_, step_, pass_, *weights.factor, weights.rows, weights.columns,
                      "turn + 1");
      }
      kernel_.add("end");
    }
    load_rights(sweep, id, k);
    for (const BlockProduct& product : sweep.products) multiply_blocks(sweep, product, id, k);
    kernel_.add("end");
    if (sweep.is_source_staged) stage_source(group_, sweep, "turn + 1");
  }

  GroupKernel& group_;
  Builder& kernel_;
  const MatrixStep& matrix_step_;
  const Step& step_;
  std::string pass_;
  std::string band_;
};

}  // namespace

std::string open_passes(GroupKernel& group, const Step& step) {
  const GroupShape& shape = group.shape;
  const int64_t columns = shape.columns > 0 ? shape.columns : shape.elements * step.columns.size();
  std::string pass =
      group.kernel.new_loop("pass", divide_up(columns, tile_columns * shape.teams), "unr_hint.1");
  group.kernel.add("for {}", pass);
  return pass;
}

LaneColumn each_lane_column(GroupKernel& group, const Step& step, const std::string& pass,
                            const std::string& turn) {
  const bool is_folded = group.shape.columns > 0;
  const std::string half = group.kernel.new_loop("half", 2, "unr_hint");
  const std::string place =
      fmt::format("({} + {}*team + 8*{} + lane//4)",
                  is_folded ? group.start_of(turn)
                            : fmt::format("{}*{}", tile_columns * group.shape.teams, pass),
                  tile_columns, half);
  const int64_t width = step.columns.size();
  const std::string number = fmt::format("{}//{}", place, width);
  return {half, is_folded ? Element{number} : group.element(number),
          plus(fmt::format("{}%{}", place, width), step.columns.first)};
}

void prefetch_part(GroupKernel& group, const Step& step, const std::string& pass, Matrix matrix,
                   Range rows, Range columns, const std::string& turn) {
  if (matrix.is_packed()) return;
  if (matrix.transposed) std::swap(rows, columns);
  matrix.transposed = false;
  Builder& kernel = group.kernel;
  const LaneColumn at = each_lane_column(group, step, pass, turn);
  std::string column = plus(at.column, columns.first - step.columns.first);
  if (columns.size() != step.columns.size()) {
    const std::string hop =
        kernel.new_loop("hop", divide_up(columns.size(), step.columns.size()), "unr_hint.4");
    column = fmt::format("min({} + {}*{}, {})", column, step.columns.size(), hop, columns.end - 1);
  }
  const int64_t line = line_bytes / kernel.type().size();
  const std::string hop = kernel.new_loop("hop", divide_up(rows.size(), 4 * line), "unr_hint.4");
  const std::string row =
      fmt::format("min({}*(4*{} + lane%4) + {}, {})", line, hop, rows.first, rows.end - 1);
  kernel.add("prefetch({})", kernel.element(matrix, group.clamped(at.element).index, row, column));
}

void stage_source(GroupKernel& group, const Sweep& sweep, const std::string& turn) {
  Builder& kernel = group.kernel;
  const Matrix& source = *group.chain.values[*sweep.source].factor;
  const int64_t width = group.problem.operation.result.width();
  const std::string slot = kernel.new_name("slot");
  const std::string element = fmt::format("{} + {}", first_in_tile(group, turn), slot);
  kernel.domain(fmt::format(
      "{{[{0}]: 0 <= {0} < {1} and {2} < batch and {3}*({2}) < {4} + {5}*team + {5}}}", slot,
      elements_in_tile(width), element, width, group.start_of(turn), tile_columns));
  const std::string j = kernel.new_loop("j", source.columns);
  const std::string i = kernel.new_loop("i", source.rows);
  kernel.add("staged[team, {}, {}, {}] = {} {{transfer=bulk}}", slot, j, i,
             kernel.stored(source, element, i, j));
}

void prepare_matrix_step(GroupKernel& group, const MatrixStep& step) {
  Builder& kernel = group.kernel;
  const int64_t teams = group.shape.teams;
  for (const Sweep& sweep : step.sweeps) {
    if (sweep.is_source_staged) {
      const Matrix& source = *group.chain.values[*sweep.source].factor;
      kernel.temporary(
          "staged",
          {teams, elements_in_tile(step.step.columns.size()), source.columns, source.rows},
          AddressSpace::Local);
      stage_source(group, sweep, "0");
    }
    for (const BlockProduct& product : sweep.products) {
      if (!product.is_staged) continue;
      stage_blocks(group, step, sweep, product);
    }
  }
}

void add_matrix_step(GroupKernel& group, const MatrixStep& step) {
  MatrixStepWriter(group, step).add();
}

}  // namespace polyloom::gemm
