// ISPC. A group is a task, and its lanes are the program instances of a gang.

#include "emit/dialect.hpp"

namespace polyloom {

const Dialect& ispc_dialect() {
  static constexpr Dialect dialect = {
      .name = "ISPC",
      .signed_types = {"int8", "int16", "int32", "int64"},
      .unsigned_types = {"uint8", "uint16", "uint32", "uint64"},
      .long_suffix = "ll",
      .double_suffix = "d",
      .infinity = "floatbits(0x7f800000)",
      .nan = "floatbits(0x7fc00000)",
      .helper = "static inline ",
      .kernel = "task {0} {2}",
      .value_parameter = "uniform ",
      .global_pointer = "uniform ",
      .constant_pointer = "uniform ",
      .local_pointer = "uniform ",
      .local_storage = "uniform ",
      .table_storage = "static const uniform ",
      .unaliased = "uniform ",
      .aligned = "",
      .group_index = {"taskIndex0", "taskIndex1", "taskIndex2"},
      .lane_index = {"programIndex", "0", "0"},
      .unroll_wholly = "#pragma unroll",
      .unroll_by = "#pragma unroll {}",
      .recipes = {},
  };
  return dialect;
}

}  // namespace polyloom
