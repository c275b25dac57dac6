#pragma once

/// Batches of small matrix products: what to compute, and for which machine.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "polyloom/dtype.hpp"
#include "polyloom/error.hpp"
#include "polyloom/target.hpp"

namespace polyloom::gemm {

/// A request that describes no computation, or no known machine.
class GenerationError : public Error {
 public:
  explicit GenerationError(std::string message, std::string fix = {})
      : Error(ErrorKind::General, std::move(message), {.fix = std::move(fix)}) {}
};

/// Where the matrix of each element of the batch lies.
enum class Addressing : uint8_t {
  None,          ///< One matrix serves the whole batch.
  Strided,       ///< One after the other.
  PointerBased,  ///< Wherever a table of pointers says.
};

/// "none", "strided" or "pointer_based".
[[nodiscard]] std::string to_string(Addressing addressing);
[[nodiscard]] Addressing addressing_named(std::string_view name);

/// A rectangle of a stored matrix.
struct Box {
  int64_t first_row = 0;
  int64_t first_column = 0;
  int64_t rows = 0;
  int64_t columns = 0;

  [[nodiscard]] bool contains(const Box& inner) const {
    return inner.first_row >= first_row && inner.first_row + inner.rows <= first_row + rows &&
           inner.first_column >= first_column &&
           inner.first_column + inner.columns <= first_column + columns;
  }
  friend bool operator==(const Box&, const Box&) = default;
};

/// The entries of a stored matrix that may differ from zero.
struct Pattern {
  struct Entry {
    int64_t row = 0;
    int64_t column = 0;
    friend bool operator==(const Entry&, const Entry&) = default;
  };
  std::vector<Entry> entries = {};
  /// One for each entry, if they are known. The matrix is then never read, and may be null.
  std::vector<double> values = {};
  /// Memory holds only the entries, in their order. Otherwise it holds all rows and columns, with
  /// zeros outside the pattern.
  bool is_packed = true;
  friend bool operator==(const Pattern&, const Pattern&) = default;
};

/// One use of a column-major matrix. Uses with the same name are one argument.
struct Matrix {
  int64_t rows = 0;  ///< As stored.
  int64_t columns = 0;
  Addressing addressing = Addressing::Strided;
  std::optional<Box> box = {};  ///< The part that is used; by default all.
  bool transposed = false;
  std::optional<Pattern> pattern = {};
  Name name = {};

  [[nodiscard]] Box used() const { return box.value_or(Box{0, 0, rows, columns}); }
  /// The size of the box after any transposition.
  [[nodiscard]] int64_t height() const { return transposed ? used().columns : used().rows; }
  [[nodiscard]] int64_t width() const { return transposed ? used().rows : used().columns; }
  [[nodiscard]] bool is_packed() const { return pattern && pattern->is_packed; }
  [[nodiscard]] bool has_values() const { return pattern && !pattern->values.empty(); }
  /// How many numbers one matrix takes in memory.
  [[nodiscard]] int64_t volume() const {
    return pattern && is_packed() ? std::ssize(pattern->entries) : rows * columns;
  }
  friend bool operator==(const Matrix&, const Matrix&) = default;
};

/// A constant, or a number that each call gives.
struct Coefficient {
  Coefficient(double constant = 1) : value(constant) {}
  [[nodiscard]] static Coefficient at_run_time(Name parameter);

  [[nodiscard]] bool is_constant() const { return name.empty(); }
  [[nodiscard]] bool is(double constant) const { return is_constant() && value == constant; }
  friend bool operator==(const Coefficient&, const Coefficient&) = default;

  double value;
  Name name;
};

/// `alpha` times the product of the factors.
struct Term {
  Coefficient alpha = 1;
  std::vector<Matrix> factors = {};
  friend bool operator==(const Term&, const Term&) = default;
};

/// `result = beta*result + terms[0] + terms[1] + ...` for each element of a batch.
/// Where `beta` is 0 the result is not read. It must not overlap a factor.
struct Operation {
  DType type = float64;
  std::vector<Term> terms = {};
  Matrix result = {};
  Coefficient beta = 0;
  /// For a copy only: a box around the result's, the rest of which is multiplied by
  /// `beta` too.
  std::optional<Box> frame = {};

  /// One term of two factors.
  [[nodiscard]] bool is_product() const;
  /// One term of one factor.
  [[nodiscard]] bool is_copy() const;
  /// The first use of each argument, in order, and the result last.
  [[nodiscard]] std::vector<Matrix> operands() const;
  /// The names of those given at run time, in order, and `beta` last.
  [[nodiscard]] std::vector<Name> coefficients() const;
  friend bool operator==(const Operation&, const Operation&) = default;
};

/// `c = alpha*a*b + beta*c`. Matrices without a name become A, B and C.
[[nodiscard]] Operation product(const DType& type, Matrix a, Matrix b, Matrix c,
                                Coefficient alpha = 1, Coefficient beta = 0);

/// `b = alpha*a + beta*b`. Matrices without a name become A and B. If `a` has a smaller box, that
/// must lie inside the box of `b`, and `a` counts as zero around it.
[[nodiscard]] Operation copy_scale_add(const DType& type, Matrix a, Matrix b, Coefficient alpha = 1,
                                       Coefficient beta = 0);

/// Reads a sum of products such as "Q += K*I*S.T" or "C = -2*A*B + beta*C". A name that no matrix
/// has is a coefficient that each call gives; it starts in lower case.
[[nodiscard]] Operation parse_operation(std::string_view formula, const DType& type,
                                        const std::vector<Matrix>& matrices);

/// Throw a `GenerationError` that names the operand and the numbers, unless all sizes fit.
void check(const Matrix& matrix);
void check(const Operation& operation);

/// What plans know about a GPU or CPU. The defaults are what any OpenCL device can do.
struct Machine {
  std::string architecture = "generic";
  Target::Language language = Target::Language::OpenCL;
  int compute_capability = 0;  ///< 90 for "sm_90"; 0 unless it is NVIDIA's.

  int64_t warp_size = 32;
  int64_t threads_per_group = 256;
  int64_t static_shared_bytes = 32 << 10;  ///< What a group can declare without asking for more.
  int64_t shared_bytes_per_group = 32 << 10;
  /// Of the usual card, or of the device at hand. A wrong number costs only time.
  int64_t multiprocessors = 128;
  /// Of one multiprocessor.
  int64_t shared_bytes = 32 << 10;
  int64_t registers = 64 << 10;  ///< Of 32 bits.
  int64_t resident_groups = 32;
  int64_t resident_threads = 2048;

  /// Of a CPU; 0 for a GPU.
  int64_t vector_bytes = 0;
  int64_t vector_registers = 0;

  [[nodiscard]] bool is_cpu() const { return vector_bytes > 0; }
  friend bool operator==(const Machine&, const Machine&) = default;
};

/// The machine of an architecture such as "sm_90", "gfx90a", "pvc", "avx2" or "host". By default
/// it is programmed in its maker's language.
[[nodiscard]] Machine machine_named(std::string_view architecture,
                                    Target::Language language = Target::Language::Default);

/// How the portable plan copies the box of a matrix to shared memory.
struct Loader {
  /// Reads the box column by column. An extended loader reads one run of memory, with whatever lies
  /// between the columns.
  bool is_exact = false;
  bool transposes = false;
  int64_t pitch = 0;  ///< From one column of the copy to the next.
  int64_t size = 0;   ///< The numbers that the copy takes.
};

/// Exact if a stored column is longer than the box's rows, rounded up to a multiple of `threads`.
[[nodiscard]] Loader loader_for(const Matrix& matrix, int64_t threads, bool transposes);

}  // namespace polyloom::gemm
