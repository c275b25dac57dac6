#include "tune/cpu/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

namespace polyloom::tune {
namespace {

int64_t widest_vector_bytes() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return 64;
  if (__builtin_cpu_supports("avx")) return 32;
#endif
  return 16;
}

int64_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Virtual machines may not tell.
double cache_bytes(int level, double usual) {
  const auto bytes = static_cast<double>(sysconf(level));
  return bytes > 0 ? bytes : usual;
}

}  // namespace

CpuModel cpu_model(Plan& plan) {
  constexpr double kib = 1024;
  CpuModel cpu{.vector_bytes = plan.choose("vector_bytes", widest_vector_bytes(), {}),
               .threads = plan.choose("threads", usable_cores(), {}),
               .first_cache = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 * kib),
               .second_cache = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 512 * kib)};
  // Beyond this, a last cache comes in slices that other cores fill.
  cpu.last_cache = std::min(cache_bytes(_SC_LEVEL3_CACHE_SIZE, 8 * kib * kib), 32 * kib * kib);
#if defined(__x86_64__)
  cpu.registers = cpu.vector_bytes == 64 ? 32 : 16;
#else
  cpu.registers = 32;
#endif
  return cpu;
}

}  // namespace polyloom::tune
