// ISPC. A group is a task. Its lanes are loops as in C, and a gang runs the innermost of them.

#include "emit/dialect.hpp"

namespace polyloom {

const Dialect& ispc_dialect() {
  using enum Recipe::Types;
  // By the names of C23, since `extern "C"` cannot overload a function that ISPC has or may get.
  constexpr std::string_view bessel = R"($T $F(int32 n, $T x) {
  $T y;
  foreach_active (lane) y = $Of$B(extract(n, lane), extract(x, lane));
  return y;
})";
  constexpr std::string_view bessel_needs =
      R"(extern "C" uniform $T $Of$B(uniform int32, uniform $T);)";
  constexpr std::string_view unary_needs = R"(extern "C" uniform $T $Of$B(uniform $T);)";
  constexpr std::string_view compare_swap = R"($T $F($S$T *p, $T expected, $T desired) {
  return atomic_compare_exchange_global(p, expected, desired);
})";
  static constexpr Recipe recipes[] = {
      {"math_of_1", Real, R"($T $F($T x) {
  $T y;
  foreach_active (lane) y = $Of$B(extract(x, lane));
  return y;
})",
       0, unary_needs},
      {"math_of_2", Real, R"($T $F($T a, $T b) {
  $T y;
  foreach_active (lane) y = $Of$B(extract(a, lane), extract(b, lane));
  return y;
})",
       0, R"(extern "C" uniform $T $Of$B(uniform $T, uniform $T);)"},
      // Of ISPC's own functions only this one is accurate, and only for moderate arguments.
      {"exp", Real, R"($T $F($T x) {
  $T y = exp(x);
  if (!(abs(x) < 80)) foreach_active (lane) y = expf32(extract(x, lane));
  return y;
})",
       32, unary_needs},
      {"jn", Real, bessel, 0, bessel_needs},
      {"yn", Real, bessel, 0, bessel_needs},
      {"bessel_jn", Real, "$(jn)($0, $1)"},
      {"bessel_yn", Real, "$(yn)($0, $1)"},
      {"prefetch", Untyped, "prefetch_l1((const void *varying)($0))"},
      {"fabs", Real, "$T $F($T x) { return abs(x); }"},
      {"rint", Real, "$T $F($T x) { return round(x); }"},
      {"rsqrt", Real, "$T $F($T x) { return 1 / sqrt(x); }"},
      {"fma", Real, "$T $F($T a, $T b, $T c) { return a * b + c; }"},
      {"fmin", Real, "$T $F($T a, $T b) { return a < b || isnan(b) ? a : b; }"},
      {"fmax", Real, "$T $F($T a, $T b) { return a > b || isnan(b) ? a : b; }"},
      {"copysign", Real, "$T $F($T a, $T b) { return ($I)intbits(b) < 0 ? -abs(a) : abs(a); }"},
      {"to_half", Real, R"(uint16 $F($T x) {
  const int32 sign = ($I)intbits(x) < 0 ? 0x8000 : 0;
  const double size = abs(x);
  if (!(size < 65520)) return isnan(x) ? 0x7e00 : sign | 0x7c00;
  const int32 exponent = max((int32)(intbits(size) >> 52) - 1023, -14);
  const double scale = doublebits((uint64)(1023 + 10 - exponent) << 52);
  return sign | ((exponent + 14) * 1024 + (int32)round(size * scale));
})"},
      {"from_half", Real, "$T $F(uint16 bits) { return half_to_float(bits); }"},
      {"mul_hi", Unsigned, "(uint32)((uint64)($0) * ($1) >> 32)", 32},
      {"mul_hi", Unsigned, R"($T $F($T a, $T b) {
  const $T a0 = (uint32)a, a1 = a >> 32, b0 = (uint32)b, b1 = b >> 32;
  const $T middle = a1 * b0 + (a0 * b0 >> 32);
  return a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint32)middle) >> 32);
})",
       64},
      {"compare_swap", Unsigned, compare_swap, 32},
      {"compare_swap", Unsigned, compare_swap, 64},
      {"atomic_add", Integer, "atomic_add_global((uniform $T *varying)($0), (varying $T)($1))", 32},
      {"atomic_add", Integer, "atomic_add_global((uniform $T *varying)($0), (varying $T)($1))", 64},
  };
  static constexpr Dialect dialect = {
      .name = "ISPC",
      .file_needs = "// Arrays of 2 GiB or more need ispc's option --addressing=64.",
      .signed_types = {"int8", "int16", "int32", "int64"},
      .unsigned_types = {"uint8", "uint16", "uint32", "uint64"},
      .long_suffix = "ll",
      .double_suffix = "d",
      .record = "struct {1}{0} {{{2}}};",
      .infinity = "(1.0f / 0.0f)",
      .nan = "(0.0f / 0.0f)",
      .helper = "static inline ",
      .math_functions = "sqrt floor ceil trunc",
      .has_printf = false,
      .kernel = "static task void pl_group_{2}",
      .first_parameters = "uniform int32 pl_status[]",
      .starter = R"(export {result} {name}({parameters}) {{
  uniform int32 pl_status[1] = {{0}};
  const uniform int32 pl_groups[3] = {{{groups}}};
  if (pl_groups[0] > 0 && pl_groups[1] > 0 && pl_groups[2] > 0) {{
    launch[pl_groups[0], pl_groups[1], pl_groups[2]] pl_group_{name}(pl_status{comma}{arguments});
    sync;
  }}
{return}}}
)",
      .entry = "export uniform int {name}_entry(void *uniform pl_arguments[]) {{\n  {run}\n}}\n",
      .entry_argument = "(({} *uniform)pl_arguments[{}])[0]",
      .uniform = "uniform ",
      .global_pointer = "uniform ",
      .constant_pointer = "uniform ",
      .local_pointer = "uniform ",
      .table_storage = "static const uniform ",
      .pointer_table = "uniform {0} *const uniform *uniform ",
      .unaliased = "",
      .aliasing_typedef = "typedef {} {};",
      .packed = "",
      .aligned = "",
      .reinterpret = R"(  uniform {1} lanes[programCount];
  lanes[programIndex] = x;
  return ((uniform {0} *uniform)&lanes[0])[programIndex];)",
      .heap_needs = R"(extern "C" void *uniform aligned_alloc(uniform uint64, uniform uint64);
extern "C" void free(void *uniform);)",
      .group_index = {"taskIndex0", "taskIndex1", "taskIndex2"},
      .unroll_wholly = "#pragma unroll",
      .unroll_by = "#pragma unroll {}",
      .recipes = recipes,
  };
  return dialect;
}

std::string_view ispc_task_system() {
  return R"(// ISPC's tasks, on OpenMP's threads. A task system of the program's own takes their place.
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) void *ISPCAlloc(void **handle, long long bytes, int alignment) {
  if (posix_memalign(handle, alignment < 64 ? 64 : alignment, bytes)) abort();
  return *handle;
}

__attribute__((weak)) void ISPCLaunch(void **handle, void *task, void *data, int x, int y, int z) {
  typedef void Task(void *, int, int, int, int, int, int, int, int, int, int);
  int thread = 0, threads = 1;
  (void)handle;
#ifdef _OPENMP
#pragma omp parallel for schedule(static) private(thread, threads) if (x * y * z > 1)
#endif
  for (int i = 0; i < x * y * z; ++i) {
#ifdef _OPENMP
    thread = omp_get_thread_num(), threads = omp_get_num_threads();
#endif
    ((Task *)task)(data, thread, threads, i, x * y * z, i % x, i / x % y, i / x / y, x, y, z);
  }
}

__attribute__((weak)) void ISPCSync(void *handle) { free(handle); }
#ifdef __cplusplus
}
#endif
)";
}

}  // namespace polyloom
