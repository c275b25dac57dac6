#include <mutex>

#include "gemm/arguments.hpp"
#include "support/text.hpp"

namespace polyloom::gemm {
namespace {

/// The matrix that `view` holds. One that is stored by rows is a transposed one, and `view` then
/// gets its last two axes swapped.
Matrix matrix_in(ArrayView& view, Name name) {
  const size_t rank = view.shape.size();
  if (rank != 2 && rank != 3) {
    throw Error(ErrorKind::ArgumentValue,
                fmt::format("'{}' has the shape {}, but must have two or three axes", name,
                            to_string(view.shape)));
  }
  const Dims given = view.strides;
  const int64_t size = view.type.size();
  for (const bool transposed : {false, true}) {
    const int64_t rows = view.shape[rank - 2];
    const int64_t columns = view.shape[rank - 1];
    if (has_strides(view, rank == 2 ? Dims{size, rows * size}
                                    : Dims{rows * columns * size, size, rows * size})) {
      return {.rows = rows,
              .columns = columns,
              .addressing = rank == 2 ? Addressing::None : Addressing::Strided,
              .transposed = transposed,
              .name = name};
    }
    std::swap(view.shape[rank - 2], view.shape[rank - 1]);
    std::swap(view.strides[rank - 2], view.strides[rank - 1]);
  }
  throw Error(
      ErrorKind::ArgumentValue,
      fmt::format("'{}' has the strides {}, so its matrices are not dense", name, to_string(given)),
      {.fix = "pass a contiguous copy, or describe it as a box to an Executor"});
}

Executor remembered_executor(const Operation& operation) {
  constexpr size_t most_remembered = 256;
  static std::mutex mutex;
  // Never freed: at exit, the drivers that hold their code may be gone.
  static auto& executors = *new std::vector<Executor>;
  const std::lock_guard lock(mutex);
  for (const Executor& executor : executors) {
    if (executor.operation() == operation) return executor;
  }
  if (executors.size() == most_remembered) executors.erase(executors.begin());
  return executors.emplace_back(operation);
}

}  // namespace

void multiply(const ArrayView& a, const ArrayView& b, const ArrayView& c, double alpha, double beta,
              const Device& device) {
  NamedArguments arguments = {{"a", a}, {"b", b}, {"c", c}};
  std::vector<Matrix> matrices;
  for (auto& [name, view] : arguments)
    matrices.push_back(matrix_in(std::get<ArrayView>(view), name));
  // Other values share one kernel.
  const auto coefficient = [&](Name name, double value, bool is_constant) {
    if (is_constant) return Coefficient(value);
    arguments.emplace_back(name, value);
    return Coefficient::at_run_time(name);
  };
  const Coefficient scale = coefficient("alpha", alpha, alpha == 1);
  remembered_executor({.type = c.type,
                       .terms = {{scale, {matrices[0], matrices[1]}}},
                       .result = matrices[2],
                       .beta = coefficient("beta", beta, beta == 0 || beta == 1)})(arguments,
                                                                                   device);
}

}  // namespace polyloom::gemm
