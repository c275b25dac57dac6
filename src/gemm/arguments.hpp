#pragma once

#include "gemm/plan.hpp"

namespace polyloom::gemm {

/// What a call takes, by the user's names and by those in the kernels.
struct Parameters {
  struct Operand {
    Matrix matrix;
    Name planned;
    Name offset;
  };
  struct Number {
    Name name;
    Name planned;
  };
  DType type;
  std::vector<Number> coefficients;
  std::vector<Operand> operands;  ///< The result last.
};

[[nodiscard]] Parameters parameters_of(const Operation& operation);

/// The most elements that one launch may cover with 32-bit indices.
[[nodiscard]] int64_t largest_launch(const Parameters& parameters, const Plan& plan);

/// A call that has passed its checks, by the names in the kernels.
struct Arguments {
  struct Operand {
    Name name;
    ArrayView view;    ///< It starts at the first matrix or pointer.
    int64_t step = 0;  ///< In bytes, from one element to the next.
    std::optional<int64_t> pointer_offset = {};
  };
  int64_t batch = 0;
  std::vector<std::pair<Name, CallArgument>> coefficients;
  std::vector<Operand> arrays;  ///< Those in memory, the result last.
  std::optional<ArrayView> flags;
};

[[nodiscard]] Arguments check_arguments(const Parameters& parameters, const NamedArguments& given);

/// Whether the strides are these wherever they matter.
[[nodiscard]] bool has_strides(const ArrayView& view, const Dims& strides);

}  // namespace polyloom::gemm
