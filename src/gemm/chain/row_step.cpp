#include "gemm/chain/row_step.hpp"

#include <algorithm>

namespace polyloom::gemm {
namespace {

constexpr int64_t most_sums_per_lane = 36;
constexpr int64_t most_columns_per_lane = 16;
constexpr int64_t most_unrolled_multiplications = 1536;

class RowStep {
 public:
  RowStep(GroupKernel& group, const Step& step, std::string first_column)
      : group_(group),
        kernel_(group.kernel),
        step_(step),
        lanes_(group.shape.lanes),
        rows_(even_part(divide_up(step.rows.size(), lanes_), most_rows_per_lane)),
        columns_(even_part(step.columns.size(),
                           std::min(most_sums_per_lane / rows_, most_columns_per_lane))),
        first_column_(std::move(first_column)) {}

  void add() {
    const int64_t teams = group_.shape.teams;
    const int64_t blocks = divide_up(step_.columns.size(), columns_);
    const bool is_shared = group_.is_shared(step_);
    const std::string pass =
        kernel_.new_loop("pass", divide_up(is_shared ? blocks : group_.shape.elements, teams));
    const std::string place = fmt::format("{}*{} + team", teams, pass);
    kernel_.add("for {}", pass);
    if (!is_shared) element_ = group_.element(place);
    kernel_.add("if {}",
                is_shared ? fmt::format("{} < {}", place, blocks) : group_.is_wanted(element_));
    band_ = kernel_.new_loop("band", divide_up(step_.rows.size(), rows_ * lanes_));
    const std::string block = kernel_.new_loop("block", is_shared ? 1 : blocks);
    block_ = is_shared ? "(" + place + ")" : block;
    kernel_.add("for {}, {}", band_, block);

    sums_ = "sums_" + pass;
    kernel_.temporary(sums_, {columns_, rows_}, AddressSpace::Private);
    kernel_.add("{} = 0", each_entry().sum);
    for (const Chain::Product& product : step_.products) {
      if (product.left) {
        add_product(product);
        continue;
      }
      const Entry at = each_entry();
      kernel_.add("{} += {} {{if={}}}", at.sum,
                  kernel_.scaled(product.alpha, entry(product.right, at.row, at.column)),
                  exists(at));
    }
    const Entry at = each_entry();
    const std::string target = group_.target(step_, element_, at.row, at.column);
    kernel_.add("{} = {} {{if={}}}", target,
                step_.target ? at.sum : kernel_.updated(at.sum, target), exists(at));
    kernel_.add("end\nend\nend");
  }

 private:
  /// An entry of a lane's tile, in loops of its own.
  struct Entry {
    std::string r;
    std::string sum;
    std::string row;
    std::string column;
  };

  [[nodiscard]] std::string row(const std::string& r) const {
    return plus(fmt::format("{}*{} + {}*{} + lane", rows_ * lanes_, band_, lanes_, r),
                step_.rows.first);
  }

  Entry each_entry() {
    const std::string j = kernel_.new_loop("j", columns_, "unr_hint");
    const std::string r = kernel_.new_loop("r", rows_, "unr_hint");
    return {r, fmt::format("{}[{}, {}]", sums_, j, r), row(r),
            plus(fmt::format("{} + {}*{} + {}", first_column_, columns_, block_, j),
                 step_.columns.first)};
  }

  [[nodiscard]] std::string has_column(const Entry& at) const {
    const std::string in_step =
        fmt::format("{} < {} + {}", at.column, first_column_, step_.columns.end);
    if (first_column_ == "0") return in_step;
    return fmt::format("{} and {} < {}", in_step, at.column,
                       group_.problem.operation.result.width());
  }

  [[nodiscard]] std::string exists(const Entry& at) const {
    return fmt::format("{} < {} and {}", at.row, step_.rows.end, has_column(at));
  }

  std::string entry(size_t position, const std::string& row, const std::string& column) {
    return group_.places.entry(position, element_, row, column);
  }

  /// For a test that is the same in all lanes, and that folds in an unrolled loop. The entry
  /// `(index, k)` of the table says whether `k` is in `sets[index]`. Empty if few are not.
  std::string worthwhile_test(const std::string& name, const std::vector<IndexSet>& sets,
                              Range inner, const std::string& index, const std::string& k) {
    std::vector<double> table;
    for (const IndexSet& set : sets) {
      for (int64_t i = inner.first; i < inner.end; ++i) table.push_back(set.contains(i) ? 1 : 0);
    }
    if (4 * std::ranges::count(table, 1.0) > 3 * std::ssize(table)) return {};
    return fmt::format(" and {}[{}*({}) + {}] != 0", kernel_.table(name + k, int8, table),
                       inner.size(), index, k);
  }

  void add_product(const Chain::Product& product) {
    const bool is_unrolled =
        product.inner.size() * rows_ * columns_ <= most_unrolled_multiplications;
    const std::string k =
        kernel_.new_loop("k", product.inner.size(), is_unrolled ? "unr_hint" : "unr_hint.4");
    const std::string inner = plus(k, product.inner.first);
    const std::string lefts = "lefts_" + k;
    kernel_.temporary(lefts, {rows_}, AddressSpace::Private);
    const std::string r = kernel_.new_loop("r", rows_, "unr_hint");
    kernel_.add("for {}\n{}[{}] = {} if {} < {} else {}", k, lefts, r,
                kernel_.scaled(product.alpha, entry(*product.left, row(r), inner)), row(r),
                step_.rows.end, kernel_.number(0));

    const Entry at = each_entry();
    std::string condition = has_column(at);
    std::vector<IndexSet> sets;
    for (int64_t row = 0; row < round_up(step_.rows.size(), rows_ * lanes_); row += lanes_) {
      sets.push_back(
          group_.chain.values[*product.left].nonzeros.columns_in(step_.rows.part(row, lanes_)));
    }
    condition += worthwhile_test("left_has_", sets, product.inner,
                                 fmt::format("{}*{} + {}", rows_, band_, at.r), k);
    if (is_unrolled && step_.columns.size() == columns_ && first_column_ == "0") {
      sets.clear();
      for (int64_t column = step_.columns.first; column < step_.columns.end; ++column) {
        sets.push_back(group_.chain.values[product.right].nonzeros.column(column));
      }
      condition += worthwhile_test("right_has_", sets, product.inner,
                                   plus(at.column, -step_.columns.first), k);
    }
    kernel_.add("{} += {}[{}]*{} {{if={}}}\nend", at.sum, lefts, at.r,
                entry(product.right, inner, at.column), condition);
  }

  GroupKernel& group_;
  Builder& kernel_;
  const Step& step_;
  int64_t lanes_;
  int64_t rows_;     ///< Of a lane's tile. They are a team's width apart.
  int64_t columns_;  ///< Of a lane's tile.
  std::string first_column_;
  Element element_;
  std::string band_;
  std::string block_;
  std::string sums_;
};

}  // namespace

void add_row_step(GroupKernel& group, const Step& step, const std::string& first_column) {
  RowStep(group, step, first_column).add();
}

}  // namespace polyloom::gemm
