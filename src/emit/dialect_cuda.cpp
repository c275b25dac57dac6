// CUDA without any header, so that NVRTC compiles it as it is.

#include "emit/dialect.hpp"

namespace polyloom {

const Dialect& cuda_dialect() {
  using enum Recipe::Types;
  constexpr std::string_view compare_swap =
      "$T $F($T *p, $T expected, $T desired) { return atomicCAS(p, expected, desired); }";
  static constexpr Recipe recipes[] = {
      {"load_aligned", StructVector, R"($T $F(const $E *p) {
  struct __align__($A) Aligned { $T value; };
  const Aligned loaded = *(const Aligned *)p;
  return loaded.value;
})"},
      {"store_aligned", StructVector, R"(void $F($E *p, $T value) {
  struct __align__($A) Aligned { $T value; };
  const Aligned stored = {value};
  *(Aligned *)p = stored;
})"},
      {"bessel_jn", Real, "$T $F(int n, $T x) { return n < 0 ? $(jn)(-n, -x) : $(jn)(n, x); }"},
      {"bessel_yn", Real, R"($T $F(int n, $T x) {
  return n < 0 ? (n % 2 == 0 ? 1 : -1) * $(yn)(-n, x) : $(yn)(n, x);
})"},
      {"to_half", Real, R"(unsigned short $F($T x) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
})",
       64},
      {"to_half", Real, R"(unsigned short $F($T x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
})"},
      {"from_half", Real, R"($T $F(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
})"},
      {"mul_hi", Unsigned, "__umulhi($0, $1)", 32},
      {"mul_hi", Unsigned, "__umul64hi($0, $1)", 64},
      {"atomic_read", Unsigned, "*(volatile $T *)($0)"},
      {"compare_swap", Unsigned, compare_swap, 32},
      {"compare_swap", Unsigned, compare_swap, 64},
      {"atomic_add", Real, "atomicAdd($0, $1)", 32},
      {"atomic_add", Real, "atomicAdd($0, $1)", 64},
      {"atomic_add", Integer, "atomicAdd($0, $1)", 32},
      {"atomic_add", Integer, "atomicAdd(($U *)($0), ($U)($1))", 64},
      {"atomic_min", Integer, "atomicMin($0, $1)", 32},
      {"atomic_min", Integer, "atomicMin($0, $1)", 64},
      {"atomic_max", Integer, "atomicMax($0, $1)", 32},
      {"atomic_max", Integer, "atomicMax($0, $1)", 64},
      {"atomic_and", Integer, "atomicAnd($0, $1)", 32},
      {"atomic_or", Integer, "atomicOr($0, $1)", 32},
      {"atomic_xor", Integer, "atomicXor($0, $1)", 32},
  };
  static constexpr Dialect dialect = {
      .name = "CUDA",
      .signed_types = {"signed char", "short", "int", "long long"},
      .unsigned_types = {"unsigned char", "unsigned short", "unsigned", "unsigned long long"},
      .long_suffix = "LL",
      .record = "typedef struct __attribute__((may_alias)) {1}{{{2}}} {0};",
      .records_may_alias = true,

      .infinity = "(1.0f / 0.0f)",
      .nan = "(0.0f / 0.0f)",
      .helper = "static __device__ __forceinline__ ",
      .single_suffix = "f",
      .kernel = "extern \"C\" __global__ {0} {1}{2}",
      .group_size = "__launch_bounds__({3}) ",
      .local_storage = "__shared__ ",
      .table_storage = "static __device__ const ",
      .unaliased = "__restrict__ ",
      .aligned = " __attribute__((aligned({})))",
      .group_index = {"blockIdx.x", "blockIdx.y", "blockIdx.z"},
      .lane_index = {"threadIdx.x", "threadIdx.y", "threadIdx.z"},
      .local_barrier = "__syncthreads();",
      .global_barrier = "__syncthreads();",
      .unroll_wholly = "#pragma unroll",
      .unroll_by = "#pragma unroll {}",
      .recipes = recipes,
  };
  return dialect;
}

}  // namespace polyloom
