// A thread keeps one row of C in registers. It reads its row of A, while all threads of a product
// read the same entry of B, which shared memory broadcasts.

#include <algorithm>

#include "gemm/loader.hpp"

namespace polyloom::gemm {
namespace {

class PortablePlan {
 public:
  explicit PortablePlan(const Problem& problem)
      : machine_(problem.machine),
        operation_(problem.operation),
        a_(operation_.terms[0].factors[0]),
        b_(operation_.terms[0].factors[1]),
        c_(operation_.result),
        threads_(std::min(round_up(c_.height(), machine_.warp_size), machine_.threads_per_group)),
        columns_(columns_in_registers()),
        right_(b_, loader_if_room(b_, false, 0)),
        left_(a_, a_.transposed && !a_.pattern && a_.name != b_.name
                      ? loader_if_room(a_, true, right_.shared_size())
                      : std::nullopt),
        products_(products_per_group()),
        kernel_(problem, "portable") {}

  Plan build() {
    kernel_.domain(
        fmt::format("{{[g, p]: 0 <= p < {0} and g >= 0 and {0}*g + p < batch}}", products_),
        "g:g.0, p:l.1");
    kernel_.loop("t", threads_, "l.0");
    kernel_.add("e := {}*g + p", products_);
    kernel_.add("for g, p, t\n<> is_wanted = {}\nif is_wanted", kernel_.wanted("e"));
    right_.load(kernel_, threads_, products_);
    left_.load(kernel_, threads_, products_);
    compute_rows();
    kernel_.add("end\nend");

    Plan plan = kernel_.finish();
    plan.threads_per_product = threads_;
    plan.products_per_group = products_;
    return plan;
  }

 private:
  /// What a thread needs beside its row: addresses, counters and loads that are under way.
  static constexpr int64_t other_values = 32;

  [[nodiscard]] int64_t registers_per_value() const { return operation_.type.size() / 4; }

  /// A wider row is computed in equal blocks.
  [[nodiscard]] int64_t columns_in_registers() const {
    constexpr int64_t fewest = 8;
    constexpr int64_t most = 32;
    const int64_t room = machine_.registers / threads_ / registers_per_value() - other_values;
    return divide_up(c_.width(), divide_up(c_.width(), std::clamp(room, fewest, most)));
  }

  /// Without room in shared memory, the matrix is read through the caches.
  [[nodiscard]] std::optional<Loader> loader_if_room(const Matrix& matrix, bool transposes,
                                                     int64_t taken) const {
    if (!is_in_memory(matrix)) return std::nullopt;
    const Loader loader = loader_for(matrix, threads_, transposes);
    const int64_t bytes = (taken + loader.size) * operation_.type.size();
    return bytes <= machine_.static_shared_bytes ? std::optional(loader) : std::nullopt;
  }

  /// Enough that the limit on resident groups leaves no room on a multiprocessor unused.
  [[nodiscard]] int64_t products_per_group() const {
    const int64_t registers = threads_ * registers_per_value() * (other_values + columns_);
    const int64_t bytes =
        std::max<int64_t>(1, (left_.shared_size() + right_.shared_size()) * operation_.type.size());
    const int64_t resident =
        std::min(machine_.registers / registers, machine_.shared_bytes / bytes);
    const int64_t most =
        std::min(machine_.threads_per_group / threads_, machine_.static_shared_bytes / bytes);
    return std::clamp<int64_t>(divide_up(resident, machine_.resident_groups), 1, most);
  }

  /// Opens a loop through tiles of this `size`. Returns what to put before an index within a tile.
  std::string open_tiles(Name outer, int64_t size, int64_t extent) {
    kernel_.loop(outer, divide_up(extent, size));
    kernel_.add("for {}", outer);
    return size >= extent ? "" : fmt::format("{}*{} + ", size, outer);
  }

  /// The attribute that keeps a statement out of the columns past the last.
  [[nodiscard]] std::string only_inside(const std::string& column) const {
    return c_.width() % columns_ == 0 ? "" : fmt::format("{{if={} < {}}}", column, c_.width());
  }

  void compute_rows() {
    kernel_.add("i := {}t", open_tiles("pass", threads_, c_.height()));
    const std::string first_column = open_tiles("block", columns_, c_.width());
    kernel_.add("if i < {}", c_.height());

    kernel_.temporary("total", {columns_}, AddressSpace::Private);
    kernel_.loop("j_zero", columns_, "unr_hint");
    kernel_.add("total[j_zero] = 0");
    if (b_.pattern) {
      add_sparse_columns();
    } else {
      add_dense_rows(first_column + "j");
    }
    const std::string column = first_column + "j_store";
    const std::string target = kernel_.element(c_, "e", "i", column);
    const std::string product = kernel_.scaled(operation_.terms[0].alpha, "total[j_store]");
    kernel_.loop("j_store", columns_, "unr_hint");
    kernel_.add("{} = {} {}", target, kernel_.updated(product, target), only_inside(column));
    kernel_.add("end\nend\nend");
  }

  struct RowEntry {
    std::string column;
    std::string value;
  };

  /// Opens a loop through row `i` of A.
  RowEntry open_row_of_a() {
    if (!a_.pattern) {
      constexpr int64_t most_unrolled = 1024;
      kernel_.loop("k", a_.width(),
                   a_.width() * columns_ <= most_unrolled ? "unr_hint" : "unr_hint.8");
      kernel_.add("for k");
      return {"k", left_.element(kernel_, "i", "k")};
    }
    // Rows differ between threads, so tables list their entries.
    std::vector<Nonzero> nonzeros = nonzeros_of(a_);
    std::ranges::stable_sort(nonzeros, {}, &Nonzero::row);
    std::vector<double> starts;
    for (int64_t row = 0; row <= a_.height(); ++row) {
      starts.push_back(std::ranges::lower_bound(nonzeros, row, {}, &Nonzero::row) -
                       nonzeros.begin());
    }
    if (nonzeros.empty()) nonzeros.emplace_back();  // C has no empty arrays.
    std::vector<double> columns;
    std::vector<double> entries;
    for (const Nonzero& nonzero : nonzeros) {
      columns.push_back(nonzero.column);
      entries.push_back(nonzero.value.value_or(nonzero.position));
    }
    const bool is_known = !is_in_memory(a_);
    kernel_.table("row_starts", int32, starts);
    kernel_.table("entry_columns", int32, columns);
    kernel_.table("entries", is_known ? operation_.type : int32, entries);
    if (!is_known) kernel_.view(a_, Builder::View::Flat);
    kernel_.domain("{[s]: first <= s < last}");
    kernel_.add("<int32> first = row_starts[i]\n<int32> last = row_starts[i + 1]");
    kernel_.add("for s");
    return {"entry_columns[s]", is_known ? "entries[s]" : kernel_.at(a_, "e", "entries[s]")};
  }

  void add_dense_rows(const std::string& column) {
    const RowEntry entry = open_row_of_a();
    kernel_.loop("j", columns_, "unr_hint");
    kernel_.add("total[j] += {}*{} {}\nend", entry.value,
                right_.element(kernel_, entry.column, column), only_inside(column));
  }

  /// The pattern is the same for all threads, so it is spelled out.
  void add_sparse_columns() {
    if (a_.pattern) {
      kernel_.temporary("row", {a_.width()}, AddressSpace::Private);
      kernel_.loop("k_zero", a_.width());
      kernel_.add("row[k_zero] = 0");
      const RowEntry entry = open_row_of_a();
      kernel_.add("row[{}] = {}\nend", entry.column, entry.value);
    }
    std::vector<std::vector<std::string>> summands(c_.width());
    for (const Nonzero& nonzero : nonzeros_of(b_)) {
      const std::string k = std::to_string(nonzero.row);
      summands[nonzero.column].push_back(
          fmt::format("{}*{}", a_.pattern ? "row[" + k + "]" : left_.element(kernel_, "i", k),
                      right_.entry(kernel_, nonzero)));
    }
    for (int64_t j = 0; j < c_.width(); ++j) {
      if (summands[j].empty()) continue;
      kernel_.add("total[{}] = {} {}", j % columns_, join(summands[j], " + "),
                  columns_ < c_.width() ? fmt::format("{{if=block == {}}}", j / columns_) : "");
    }
  }

  const Machine& machine_;
  const Operation& operation_;
  const Matrix& a_;
  const Matrix& b_;
  const Matrix& c_;
  int64_t threads_;
  int64_t columns_;
  Staged right_;
  Staged left_;
  int64_t products_;
  Builder kernel_;
};

}  // namespace

Plan portable_plan(const Problem& problem) { return PortablePlan(problem).build(); }

}  // namespace polyloom::gemm
