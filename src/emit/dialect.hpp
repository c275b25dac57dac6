#pragma once

#include <array>
#include <bit>
#include <span>
#include <string_view>

#include "emit/recipe.hpp"
#include "polyloom/dtype.hpp"
#include "polyloom/target.hpp"

namespace polyloom {

/// All that differs between the languages. Text with braces is a pattern for `fmt`; a qualifier
/// ends in a space.
struct Dialect {
  using Text = std::string_view;

  Text name;
  Text file_needs = {};  ///< Lines for the top of every file.

  // Types and literals
  std::array<Text, 4> signed_types;  ///< Of 8, 16, 32 and 64 bits.
  std::array<Text, 4> unsigned_types;
  Text long_suffix;
  Text double_suffix = {};
  Text double_needs = {};                          ///< A line for the top of the file.
  Text record = "typedef struct {1}{{{2}}} {0};";  ///< Of a name, attributes and fields.
  bool records_may_alias = false;  ///< As defined, since no typedef can say so later.
  Text infinity;
  Text nan;

  // Functions
  Text helper;  ///< The qualifiers of a function that only this file calls.
  Text math_prefix = {};
  Text single_suffix = {};   ///< Of the math library's functions of float32.
  Text math_functions = {};  ///< If it has only these, the recipes "math_of_N" call C's.
  Text math_needs = {};      ///< A line for the top of the file.
  Text simd_functions = {};  ///< Those that a compiler may call on vectors, once told so.
  Text simd_needs = {};      ///< Of a type, a function and its parameters: what tells it.
  Text simd_call = {};  ///< For a compiler that cannot be told: returns the result of such a call.
  Text foreign_needs = {};  ///< What users' own code may count on.
  Text print_needs = {};
  bool has_printf = true;
  Text kernel;                    ///< A function's header, of its result, attributes and name.
  Text group_size = {};           ///< An attribute, of the three sizes and their product.
  Text resident_group_size = {};  ///< The same, also of how many groups share a multiprocessor.
  Text first_parameters = {};     ///< Those that tell a function its place in the grid.
  /// The function that starts it, if the language has to do that itself. `Printer::starter` lists
  /// the fields.
  Text starter = {};
  Text entry = {};  ///< The function that takes all arguments by address; see `entry_point`.
  Text entry_argument = "*({} *)pl_arguments[{}]";  ///< Of a type and a position.
  Text uniform = {};  ///< The qualifier of what all lanes share, if values vary by default.

  // Memory
  Text global_pointer = {};
  Text constant_pointer = {};
  Text local_pointer = {};
  Text local_storage = {};
  Text dynamic_storage = {};  ///< Of a name and an alignment: local bytes that the launch asks for.
  Text table_storage;
  Text pointer_table = "{0} *const *";  ///< Of the type of the elements.
  Text table_entry = "{1}";             ///< Of that type and an entry: a pointer to them.
  Text unaliased;                       ///< Follows the `*` of a pointer.
  Text aliasing_typedef = "typedef {} __attribute__((may_alias)) {};";
  Text packed = "__attribute__((packed)) ";
  Text aligned;  ///< An attribute that follows a declarator.
  /// Of two types: a body that returns the bits of `x`, which has the second, as the first.
  Text reinterpret = "  union {{ {1} from; {0} to; }} both;\n  both.from = x;\n  return both.to;";
  Text heap_needs = {};

  // Vectors. Without a native type, one is a struct that holds an array `s`.
  int64_t most_lanes = 1;
  Text vector_typedef = {};  ///< Of a lane's type, a name, and both sizes. Else it is built in.
  Text vector_needs = {};
  Text vector_literal = {};  ///< Of the type and the lanes.
  Text vector_cast = {};     ///< Of the type and the value.
  /// Of the type, its lanes and the value of lane `i`: a body that makes a vector, if a loop is
  /// the best way to compute it.
  Text lane_loop = {};
  bool has_vector_math = false;
  bool indexes_vectors = false;  ///< `v[i]` is a lane.

  // Loops and the grid
  std::array<Text, 3> group_index = {};
  std::array<Text, 3> lane_index = {};
  Text local_barrier = {};
  Text global_barrier = {};
  Text sub_group_barrier = {};
  Text unroll_wholly = {};  ///< If empty, `unroll_by` is given the loop's length.
  Text unroll_by = {};
  Text independent_loop = {};

  std::span<const Recipe> recipes;
  std::array<std::span<const Recipe>, 3> family_recipes = {};  ///< Where it has none of its own.
  std::span<const Recipe> hardware_recipes = {};
};

[[nodiscard]] const Dialect& c_dialect();
[[nodiscard]] const Dialect& opencl_dialect();
[[nodiscard]] const Dialect& cuda_dialect();
[[nodiscard]] const Dialect& ispc_dialect();
[[nodiscard]] const Dialect& hip_dialect();
[[nodiscard]] const Dialect& sycl_dialect();

/// C that runs the tasks of ISPC source.
[[nodiscard]] std::string_view ispc_task_system();

[[nodiscard]] inline const Dialect& dialect_of(Target::Language language) {
  if (language == Target::Language::C) return c_dialect();
  if (language == Target::Language::Cuda) return cuda_dialect();
  if (language == Target::Language::Hip) return hip_dialect();
  if (language == Target::Language::Sycl) return sycl_dialect();
  return language == Target::Language::Ispc ? ispc_dialect() : opencl_dialect();
}

/// Whether the language has this vector type, with operators.
[[nodiscard]] inline bool is_native_vector(const Dialect& dialect, const DType& type) {
  const bool has_lanes = type.is_integer() || type.is_bool() || (type.is_float() && type.bits > 16);
  return has_lanes && type.is_vector() && type.lanes <= dialect.most_lanes &&
         (type.lanes == 3 || std::has_single_bit(type.lanes));
}

}  // namespace polyloom
