// SYCL 2020 with unified shared memory. Its last dimension is the fastest, so that is axis 0.

#include "emit/dialect.hpp"

namespace polyloom {

const Dialect& sycl_dialect() {
  using enum Recipe::Types;
  constexpr std::string_view atomic = R"(#define pl_atomic(type, place) \
  sycl::atomic_ref<type, sycl::memory_order::relaxed, sycl::memory_scope::device>(*(place)))";
  constexpr std::string_view compare_swap = R"($T $F($T *p, $T expected, $T desired) {
  pl_atomic($T, p).compare_exchange_strong(expected, desired);
  return expected;
})";
  static constexpr Recipe recipes[] = {
      {"to_half", Real,
       "unsigned short $F($T x) { return sycl::bit_cast<unsigned short>(sycl::half(x)); }", 32},
      // Rounds to a float with an odd last bit first, so that rounding twice does no harm.
      {"to_half", Real, R"(unsigned short $F($T x) {
  const float near = (float)x;
  unsigned bits = sycl::bit_cast<unsigned>(near);
  if (near != x && x == x) bits = (bits - (sycl::fabs(near) > sycl::fabs(x) ? 1 : 0)) | 1;
  return sycl::bit_cast<unsigned short>(sycl::half(sycl::bit_cast<float>(bits)));
})"},
      {"from_half", Real,
       "$T $F(unsigned short bits) { return (float)sycl::bit_cast<sycl::half>(bits); }"},
      {"mul_hi", Unsigned, "sycl::mul_hi(($T)($0), ($T)($1))"},
      {"atomic_read", Unsigned, "pl_atomic($T, $0).load()", 32, atomic},
      {"atomic_read", Unsigned, "pl_atomic($T, $0).load()", 64, atomic},
      {"compare_swap", Unsigned, compare_swap, 32, atomic},
      {"compare_swap", Unsigned, compare_swap, 64, atomic},
      {"atomic_add", Integer | Real, "pl_atomic($T, $0).fetch_add($1)", 32, atomic},
      {"atomic_add", Integer | Real, "pl_atomic($T, $0).fetch_add($1)", 64, atomic},
      {"atomic_min", Integer, "pl_atomic($T, $0).fetch_min($1)", 32, atomic},
      {"atomic_min", Integer, "pl_atomic($T, $0).fetch_min($1)", 64, atomic},
      {"atomic_max", Integer, "pl_atomic($T, $0).fetch_max($1)", 32, atomic},
      {"atomic_max", Integer, "pl_atomic($T, $0).fetch_max($1)", 64, atomic},
      {"atomic_and", Integer, "pl_atomic($T, $0).fetch_and($1)", 32, atomic},
      {"atomic_or", Integer, "pl_atomic($T, $0).fetch_or($1)", 32, atomic},
      {"atomic_xor", Integer, "pl_atomic($T, $0).fetch_xor($1)", 32, atomic},
  };
  static const Dialect dialect = {
      .name = "SYCL",
      .file_needs = R"(#include <sycl/sycl.hpp>
#ifdef __INTEL_LLVM_COMPILER
#pragma clang fp reassociate(off) reciprocal(off)  // Its default is to allow both.
#endif)",
      .signed_types = c_dialect().signed_types,
      .unsigned_types = c_dialect().unsigned_types,
      .long_suffix = "LL",
      .record = cuda_dialect().record,
      .records_may_alias = true,
      .infinity = c_dialect().infinity,
      .nan = c_dialect().nan,
      .helper = "static inline ",
      .math_prefix = "sycl::",
      .has_printf = false,
      .kernel = "static inline {0} pl_group_{2}",
      .first_parameters = "sycl::nd_item<3> pl_item, unsigned char *pl_local",
      .starter =
          R"(sycl::event {name}(sycl::queue &pl_queue, sycl::nd_range<3> pl_range{comma}{parameters}) {{
  struct alignas(128) pl_line {{ unsigned char bytes[128]; }};
  return pl_queue.submit([&](sycl::handler &pl_handler) {{
    sycl::local_accessor<pl_line> pl_lines(({local_bytes} + 127) / 128, pl_handler);
    pl_handler.parallel_for(pl_range, [=](sycl::nd_item<3> pl_item) {{
      pl_line *pl_first = pl_lines.get_multi_ptr<sycl::access::decorated::no>().get();
      pl_group_{name}(pl_item, (unsigned char *)pl_first{comma}{arguments});
    }});
  }});
}}
)",
      .entry =
          R"(sycl::event {name}_entry(sycl::queue &pl_queue, sycl::nd_range<3> pl_range, void **pl_arguments) {{
  return {name}(pl_queue, pl_range{comma}{arguments});
}}
)",
      .dynamic_storage = "unsigned char *const {0} = pl_local;",
      .table_storage = "static constexpr ",
      .unaliased = "__restrict__ ",
      .aligned = " __attribute__((aligned({})))",
      .group_index = {"pl_item.get_group(2)", "pl_item.get_group(1)", "pl_item.get_group(0)"},
      .lane_index = {"pl_item.get_local_id(2)", "pl_item.get_local_id(1)",
                     "pl_item.get_local_id(0)"},
      .local_barrier = "sycl::group_barrier(pl_item.get_group());",
      .global_barrier = "sycl::group_barrier(pl_item.get_group());",
      .unroll_wholly = "#pragma unroll",
      .unroll_by = "#pragma unroll {}",
      .recipes = recipes,
      .family_recipes = {wide_access_recipes()},
  };
  return dialect;
}

}  // namespace polyloom
