#pragma once

#include <optional>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// A function of the kernel language.
struct Builtin {
  enum class Family : uint8_t {
    Analytic,  ///< Of a real or complex number; integers are converted.
    Real,      ///< Of real numbers; integers are converted.
    Rounding,  ///< Leaves an integer as it is.
    Classify,  ///< Gives a bool.
    Abs,
    Sign,
    RealPart,
    ImaginaryPart,
    Conjugate,
    Complex,  ///< From its two parts.
    Minimum,
    Maximum,
    Clamp,
    Power,
    Dot,
    Bessel,  ///< Of an integer order and a real number.
    Tuple,
    Index,         ///< `indexof` and `indexof_vec`, of a subscript that is not read.
    Vector,        ///< `make_float4` and its like, which give `type`.
    Random,        ///< Of a counter of `type` and a key; gives numbers and the next counter.
    Shuffle,       ///< A value of another lane. Lowering adds the width of the sub-group.
    Matrix,        ///< A lane's share of A, B and C; gives its share of `A*B + C`.
    Misalignment,  ///< How many elements an element lies past a multiple of 16 bytes.
    Prefetch,      ///< Of an element that is not read, and need not exist. Gives nothing.
  };
  static constexpr int any_arity = -1;

  Name name;  ///< The first of its spellings, such as "asin" for "arcsin".
  Family family = Family::Real;
  int arity = 1;
  double (*fold)(const double* arguments) = nullptr;

  DType type = {};
  DType key = {};
  DType result = {};
};

[[nodiscard]] const Builtin* find_builtin(Name name);
[[nodiscard]] std::vector<Name> builtin_names();

/// The literal that a name such as `M_PI`, `INT_MAX` or `inf` stands for, or null. A variable of
/// the kernel hides it.
[[nodiscard]] Expr find_builtin_symbol(Name name);

/// What the first of the kernel's extensions to know the name says about it.
[[nodiscard]] std::optional<Extension::Symbol> find_extension_symbol(const Kernel& kernel,
                                                                     Name name);
[[nodiscard]] std::optional<Extension::Function> find_extension_function(
    const Kernel& kernel, Name name, const std::vector<DType>& arguments);

/// Whether an annotated call goes to an extension.
[[nodiscard]] inline bool calls_extension(const Expr& call) {
  return call.is(ExprKind::Call) && call->integer != 0;
}

[[nodiscard]] inline bool is_prefetch(const Statement& statement) {
  return statement.targets.empty() && statement.value.is(ExprKind::Call) &&
         statement.value->name == "prefetch" && statement.value->operands.size() == 1 &&
         statement.value[0].is(ExprKind::Subscript);
}

/// Whether `expr` is `real(...)` or `imag(...)`.
[[nodiscard]] bool is_complex_part(const Expr& expr);

/// OpenCL's name for an integer or real type, such as "uint" or "float4"; else empty.
[[nodiscard]] std::string short_name(const DType& type);

/// Replaces each `indexof(a[...])` by the offset of that element, counted in vectors if `a` has a
/// vector axis, and each `indexof_vec(a[...])` by its offset in lanes.
[[nodiscard]] Expr expand_indexof(const Expr& expr, const Kernel& kernel);
/// The same for just the elements of `arrays`, which are about to become parts of larger ones.
[[nodiscard]] Expr expand_indexof(const Expr& expr, const Kernel& kernel, const NameSet& arrays);

}  // namespace polyloom
