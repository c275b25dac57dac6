// ISPC. A group is a task, and its lanes are the program instances of a gang.

#include "emit/dialect.hpp"

namespace polyloom {

const Dialect& ispc_dialect() {
  using enum Recipe::Types;
  static constexpr Recipe recipes[] = {
      {"fabs", Real, "$T $F($T x) { return abs(x); }"},
      {"rint", Real, "round($0)"},
      {"rsqrt", Real, "$T $F($T x) { return 1 / sqrt(x); }"},
      {"fma", Real, "$T $F($T a, $T b, $T c) { return a * b + c; }"},
      {"fmin", Real, "$T $F($T a, $T b) { return a < b || isnan(b) ? a : b; }"},
      {"fmax", Real, "$T $F($T a, $T b) { return a > b || isnan(b) ? a : b; }"},
      {"copysign", Real, "$T $F($T a, $T b) { return ($I)intbits(b) < 0 ? -abs(a) : abs(a); }"},
      {"mul_hi", Unsigned, "(uint32)((uint64)($0) * ($1) >> 32)", 32},
      {"atomic_add", Integer, "atomic_add_global($0, ($T)($1))", 32},
      {"atomic_add", Integer, "atomic_add_global($0, ($T)($1))", 64},
  };
  static constexpr Dialect dialect = {
      .name = "ISPC",
      .signed_types = {"int8", "int16", "int32", "int64"},
      .unsigned_types = {"uint8", "uint16", "uint32", "uint64"},
      .long_suffix = "ll",
      .double_suffix = "d",
      .record = "struct {1}{0} {{{2}}};",
      .infinity = "(1.0f / 0.0f)",
      .nan = "(0.0f / 0.0f)",
      .helper = "static inline ",
      .math_functions = "sqrt exp log sin cos tan asin acos atan atan2 pow floor ceil trunc",
      .has_printf = false,
      .kernel = "static task {0} pl_group_{2}",
      .value_parameter = "uniform ",
      .launcher = R"(export void {0}({1}) {{
  assert({6} <= programCount);
  const uniform int32 pl_groups[3] = {{extract({3}, 0), extract({4}, 0), extract({5}, 0)}};
  if (pl_groups[0] < 1 || pl_groups[1] < 1 || pl_groups[2] < 1) return;
  launch[pl_groups[0], pl_groups[1], pl_groups[2]] pl_group_{0}({2});
}}
)",
      .lane_guard = "programIndex < {}",
      .global_pointer = "uniform ",
      .constant_pointer = "uniform ",
      .local_pointer = "uniform ",
      .local_storage = "uniform ",
      .table_storage = "static const uniform ",
      .unaliased = "uniform ",
      .aliasing_typedef = "typedef {} {};",
      .packed = "",
      .aligned = "",
      .shared_place = "({})[(varying int32)0]",
      .group_index = {"taskIndex0", "taskIndex1", "taskIndex2"},
      .lane_index = {"programIndex"},
      .unroll_wholly = "#pragma unroll",
      .unroll_by = "#pragma unroll {}",
      .recipes = recipes,
  };
  return dialect;
}

}  // namespace polyloom
