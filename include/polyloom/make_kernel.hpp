#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "polyloom/draft.hpp"
#include "polyloom/kernel.hpp"
#include "polyloom/parse.hpp"

namespace polyloom {

/// One text, or a list that mixes texts with ready-made values.
template <class... Ready>
struct Pieces {
  using Piece = std::variant<Text, Ready...>;
  std::vector<Piece> items;

  Pieces() = default;
  Pieces(const char* text) : items{Text(text)} {}
  Pieces(std::string text) : items{Text(std::move(text))} {}
  Pieces(Text text) : items{std::move(text)} {}
  Pieces(std::initializer_list<Piece> pieces) : items(pieces) {}
};

/// A text may hold several sets, one after the other.
using DomainPieces = Pieces<Domain>;

/// A block may open in one text and close in a later one; what lies between is inside it.
using StatementPieces = Pieces<Statement, StatementDraft, Rule>;

/// Arguments, in order, and temporaries. A text lists arguments that are to be guessed from their
/// use ("a, b"), and "..." asks for all the others. A `Variable` named "a,b" declares both.
/// A variable whose axes all have the default `AxisLayout` is laid out by its `order`.
using DataPieces = Pieces<Variable>;

struct MakeKernelOptions {
  enum class Layout : uint8_t { C, Fortran, AutoStride };

  Name name = "loopy_kernel";
  Text assumptions = {};
  bool seq_dependencies = false;  ///< Each statement depends on the one before it.
  Layout default_order = Layout::C;
  bool default_auto_offset = false;  ///< Guessed arrays get `auto_offset`.
  std::vector<std::pair<Name, Expr>> fixed_parameters = {};
  /// Words to replace in all texts, written bare or as `${word}`. A statement that uses a word
  /// with several values is repeated for each.
  std::vector<std::pair<Name, std::vector<std::string>>> defines = {};

  DType index_type = int32;
  Target target = {};
  Options options = {};
  std::vector<std::string> silenced_warnings = {};
  std::vector<Preamble> preambles = {};
  std::vector<std::shared_ptr<const Extension>> extensions = {};
  std::vector<std::vector<Name>> loop_priorities = {};
  Tags tags = {};
};

/// Builds a kernel, and infers what the text leaves open: arguments, shapes, the loops of each
/// statement, and dependencies on the only writer of a variable.
///
///     make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]")
///     make_kernel({"{[i]: 0<=i<n}", "{[j]: 0<=j<i}"}, "y[i] = sum(j, a[i,j])",
///                 {array_argument("a", float32, "n, n"), "..."}, {.name = "row_sums"})
[[nodiscard]] Kernel make_kernel(const DomainPieces& domains, const StatementPieces& statements,
                                 const DataPieces& data = "...",
                                 const MakeKernelOptions& options = {});

/// A kernel for others to call: a program with no entrypoint, ready for `merge`.
[[nodiscard]] Program make_function(const DomainPieces& domains, const StatementPieces& statements,
                                    const DataPieces& data = "...",
                                    const MakeKernelOptions& options = {});

/// A kernel that computes `out` as NumPy's `einsum` would: `make_einsum("ij,j->i", {"a", "x"})`.
[[nodiscard]] Kernel make_einsum(const std::string& spec, const std::vector<Name>& operands,
                                 const MakeKernelOptions& options = {});

/// A kernel that copies `input`, laid out as `old_tags` (C order if empty), to `output`.
[[nodiscard]] Kernel make_copy_kernel(const std::string& new_tags,
                                      const std::string& old_tags = "");

/// Declarations for `make_kernel`. A shape is "auto", "None" or what `parse_shape` reads.
[[nodiscard]] Variable array_argument(Name name, const DType& type = {}, const Text& shape = "auto",
                                      const Text& axis_tags = {});
[[nodiscard]] Variable value_argument(Name name, const DType& type = {});
[[nodiscard]] Variable temporary(Name name, const DType& type = {}, const Text& shape = "auto",
                                 AddressSpace space = AddressSpace::Auto);

}  // namespace polyloom
