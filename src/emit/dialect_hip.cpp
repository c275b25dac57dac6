// HIP for AMD's GPUs. It is CUDA without PTX, and with a header.

#include "emit/dialect.hpp"

namespace polyloom {

const Dialect& hip_dialect() {
  using enum Recipe::Types;
  static constexpr Recipe recipes[] = {
      {"to_half", Real,
       "unsigned short $F($T x) { return __builtin_bit_cast(unsigned short, (_Float16)x); }"},
      {"from_half", Real,
       "$T $F(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }"},
      // Only recent releases have atomicMin and atomicMax of `long long`.
      {"atomic_min", Signed,
       "__hip_atomic_fetch_min($0, $1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)", 64},
      {"atomic_max", Signed,
       "__hip_atomic_fetch_max($0, $1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)", 64},
      {"store_streaming", Integer | Real, "__builtin_nontemporal_store(($T)($1), $0)"},
      // A sub-group is half of a wavefront of 64 lanes, or all of one of 32.
      {"shuffle", Bool | Integer | Real,
       "$T $F($T x, int lane, int width) { return ($T)__shfl(x, lane & (width - 1), width); }"},
  };
  static const Dialect dialect = [] {
    Dialect hip = cuda_dialect();
    hip.name = "HIP";
    hip.file_needs = "#include <hip/hip_runtime.h>";
    hip.infinity = c_dialect().infinity;
    hip.nan = c_dialect().nan;
    hip.resident_group_size = {};  // Its second argument counts waves.
    hip.table_entry = c_dialect().table_entry;
    // The lanes of a wavefront run in step, so only their accesses need an order.
    hip.sub_group_barrier =
        "__builtin_amdgcn_fence(__ATOMIC_ACQ_REL, \"wavefront\"); __builtin_amdgcn_wave_barrier();";
    hip.recipes = recipes;
    hip.hardware_recipes = {};
    return hip;
  }();
  return dialect;
}

}  // namespace polyloom
