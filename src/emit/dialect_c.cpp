// C11 with OpenMP, and with the vector types and builtins that GCC and clang share.

#include "emit/dialect.hpp"

namespace polyloom {

const Dialect& c_dialect() {
  using enum Recipe::Types;
  static constexpr Recipe recipes[] = {
      {"load", NativeVector, "*(const $T *)($0)"},
      {"store", NativeVector, "*($T *)($0) = $1"},
      {"select", NativeVector,
       "$T $F($T no, $T yes, $I mask) { return ($T)((mask & ($I)yes) | (~mask & ($I)no)); }"},
      {"rsqrt", Real, "$T $F($T x) { return 1 / $(sqrt)(x); }"},
      {"bessel_jn", Real, "($T)jn($0, $1)", 0, "double jn(int, double);"},
      {"bessel_yn", Real, "($T)yn($0, $1)", 0, "double yn(int, double);"},
      {"to_half", Real, R"(unsigned short $F($T x) {
  const union { _Float16 value; unsigned short bits; } half = {(_Float16)x};
  return half.bits;
})"},
      {"from_half", Real, R"($T $F(unsigned short bits) {
  const union { unsigned short bits; _Float16 value; } half = {bits};
  return half.value;
})"},
      {"mul_hi", Unsigned, "($T)((unsigned __int128)($0) * ($1) >> $B)"},
      {"atomic_read", Unsigned, "__atomic_load_n($0, __ATOMIC_RELAXED)"},
      {"compare_swap", Unsigned, "__sync_val_compare_and_swap($0, $1, $2)"},
      {"atomic_add", Integer, "__atomic_fetch_add($0, $1, __ATOMIC_RELAXED)"},
      {"atomic_and", Integer, "__atomic_fetch_and($0, $1, __ATOMIC_RELAXED)"},
      {"atomic_or", Integer, "__atomic_fetch_or($0, $1, __ATOMIC_RELAXED)"},
      {"atomic_xor", Integer, "__atomic_fetch_xor($0, $1, __ATOMIC_RELAXED)"},
  };
  static constexpr Dialect dialect = {
      .name = "C",
      .signed_types = {"signed char", "short", "int", "long long"},
      .unsigned_types = {"unsigned char", "unsigned short", "unsigned", "unsigned long long"},
      .long_suffix = "LL",
      .infinity = "__builtin_inff()",
      .nan = "__builtin_nanf(\"\")",
      .helper = "static inline ",
      .single_suffix = "f",
      .math_needs = "#include <math.h>",
      .foreign_needs = "#include <math.h>\n#include <stdbool.h>\n#include <stdint.h>",
      .print_needs = "int printf(const char *, ...);",
      .kernel = "{0} {2}",
      .table_storage = "static const ",
      .unaliased = "__restrict__ ",
      .aligned = " __attribute__((aligned({})))",
      .most_lanes = 64,
      // Aligned like a lane, so that it may cover any elements of an array.
      .vector_typedef = "typedef {0} {1} __attribute__((vector_size({2}), aligned({3})));",
      .vector_literal = "({0}){{{1}}}",
      .vector_cast = "__builtin_convertvector({1}, {0})",
      .indexes_vectors = true,
      .unroll_by = "#pragma GCC unroll {}",
      .independent_loop = "#pragma omp simd",
      .recipes = recipes,
  };
  return dialect;
}

}  // namespace polyloom
