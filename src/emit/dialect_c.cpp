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
      {"store_streaming", NativeVector, R"(void $F($E *p, $T value) {
#if __x86_64__
#if __AVX__
  typedef float Wide __attribute__((vector_size(32), may_alias, aligned(1)));
  if (sizeof value >= 32 && (__SIZE_TYPE__)p % 32 == 0) {
    for (int i = 0; i < (int)sizeof value / 32; ++i)
      __asm__("vmovntps %1, %0" : "=m"(((Wide *)p)[i]) : "x"(((Wide *)&value)[i]));
    return;
  }
#endif
  typedef float Narrow __attribute__((vector_size(16), may_alias, aligned(1)));
  if (sizeof value >= 16 && (__SIZE_TYPE__)p % 16 == 0) {
    for (int i = 0; i < (int)sizeof value / 16; ++i)
#if __AVX__
      __asm__("vmovntps %1, %0" : "=m"(((Narrow *)p)[i]) : "x"(((Narrow *)&value)[i]));
#else
      __asm__("movntps %1, %0" : "=m"(((Narrow *)p)[i]) : "x"(((Narrow *)&value)[i]));
#endif
    return;
  }
#endif
  *($T *)p = value;
})"},
      {"finish_streaming", Untyped, R"(void $F(void) {
#if __x86_64__
  __asm__ volatile("sfence" ::: "memory");
#endif
})"},
      {"prefetch", Untyped, "__builtin_prefetch($0)"},
      {"pick", NativeVector, "pl_pick($I, ($0), ($1), $2)", 0, R"(#if __clang__
#define pl_pick(mask, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define pl_pick(mask, a, b, ...) __builtin_shuffle(a, b, (mask){__VA_ARGS__})
#endif)"},
      {"rsqrt", Real, "$T $F($T x) { return 1 / $(sqrt)(x); }"},
      {"bessel_jn", Real, "($T)jn($0, $1)", 0, "double jn(int, double);"},
      {"bessel_yn", Real, "($T)yn($0, $1)", 0, "double yn(int, double);"},
      // Only recent compilers have _Float16.
      {"to_half", Real, R"(unsigned short $F($T x) {
  const int sign = __builtin_signbit(x) ? 0x8000 : 0;
  const double size = __builtin_fabs(x);
  if (!(size < 65520)) return x != x ? 0x7e00 : sign | 0x7c00;
  union { double value; long long bits; } scale = {size};
  const int exponent = size < 0x1p-14 ? -14 : (int)(scale.bits >> 52) - 1023;
  scale.bits = (1023LL + 10 - exponent) << 52;
  return sign | ((exponent + 14) * 1024 + (int)__builtin_rint(size * scale.value));
})"},
      {"from_half", Real, R"($T $F(unsigned short bits) {
  union { unsigned bits; float value; } size = {(bits & 0x7fffu) << 13};
  if ((bits & 0x7c00) == 0x7c00) size.bits |= 0x7f800000;
  size.value *= 0x1p112f;
  return bits & 0x8000 ? -size.value : size.value;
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
      .simd_functions =
          "exp exp2 expm1 log log2 log10 log1p pow cbrt hypot sin cos tan asin acos "
          "atan atan2 sinh cosh tanh asinh acosh atanh erf erfc",
      .simd_needs = R"(#if __x86_64__ && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235 && !__clang__
__attribute__((simd("notinbranch"))) {0} {1}({2});
#endif)",
      .simd_call =
          R"(#if __x86_64__ && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235 && __clang__ && {needs}
  {type} {function}({parameters});
  return {function}({arguments});
#endif
)",
      .foreign_needs = "#include <math.h>\n#include <stdbool.h>\n#include <stdint.h>",
      .print_needs = "int printf(const char *, ...);",
      .kernel = "{0} {2}",
      .entry = "int {name}_entry(void **pl_arguments) {{\n  {run}\n}}\n",
      .table_storage = "static const ",
      .unaliased = "__restrict__ ",
      .aligned = " __attribute__((aligned({})))",
      .heap_needs = "void *aligned_alloc(__SIZE_TYPE__, __SIZE_TYPE__);\nvoid free(void *);",
      .most_lanes = 64,
      // Aligned like a lane, so that it may cover any elements of an array.
      .vector_typedef = "typedef {0} {1} __attribute__((vector_size({2}), aligned({3})));",
      // Another compiler may ignore the attribute, and compute one lane.
      .vector_needs = "#ifndef __GNUC__\n#error \"vector types need GCC or Clang\"\n#endif",
      .vector_literal = "({0}){{{1}}}",
      .vector_cast = "__builtin_convertvector({1}, {0})",
      .lane_loop = R"(  {0} result = {{0}};
  #pragma omp simd
  for (int i = 0; i < {1}; ++i) result[i] = {2};
  return result;)",
      .indexes_vectors = true,
      .unroll_by = "#pragma GCC unroll {}",
      .independent_loop = "#pragma omp simd",
      .recipes = recipes,
  };
  return dialect;
}

}  // namespace polyloom
