#include "gemm/arguments.hpp"

#include <algorithm>
#include <bit>

#include "runtime/scalars.hpp"
#include "support/text.hpp"

namespace polyloom::gemm {
namespace {

[[noreturn]] void refuse_value(std::string message, std::string fix = {}) {
  throw Error(ErrorKind::ArgumentValue, std::move(message), {.fix = std::move(fix)});
}

class ArgumentChecker {
 public:
  ArgumentChecker(const Parameters& parameters, const NamedArguments& given)
      : parameters_(parameters), given_(given) {}

  Arguments check() {
    check_names();
    Arguments arguments;
    const std::optional<int64_t> batch = integer("batch");
    if (batch && *batch < 0) refuse_value(fmt::format("'batch' is {}, which is negative", *batch));
    arguments.batch = batch ? *batch : elements_in(parameters_.operands.back());

    for (const auto& [name, planned] : parameters_.coefficients) {
      arguments.coefficients.emplace_back(planned, number(name));
    }
    for (const Parameters::Operand& operand : parameters_.operands) {
      if (!is_in_memory(operand.matrix)) continue;
      arguments.arrays.push_back(bind(operand, arguments.batch, !batch));
    }
    if (array(parameters_.operands.back().matrix.name).read_only) {
      refuse_value(fmt::format("'{}' is read-only", parameters_.operands.back().matrix.name));
    }
    if (find("flags") != nullptr) arguments.flags = flags(arguments.batch);
    return arguments;
  }

 private:
  void check_names() const {
    static const std::vector<Name> common = {"batch", "flags"};
    std::vector<Name> known = common;
    for (const Parameters::Number& number : parameters_.coefficients) known.push_back(number.name);
    for (const Parameters::Operand& operand : parameters_.operands) {
      known.insert(known.end(), {operand.matrix.name, operand.offset});
    }
    for (const auto& [name, value] : given_) {
      if (std::ranges::count(known, name) == 0) {
        throw Error(ErrorKind::ArgumentType,
                    fmt::format("the operation has no argument '{}'", name),
                    {.fix = suggest(name, known)});
      }
      if (std::ranges::count(given_, name, &NamedArguments::value_type::first) > 1) {
        throw Error(ErrorKind::ArgumentType, fmt::format("the argument '{}' is given twice", name));
      }
    }
  }

  [[nodiscard]] const CallArgument* find(Name name) const {
    const auto found = std::ranges::find(given_, name, &NamedArguments::value_type::first);
    return found == given_.end() || found->second.index() == 0 ? nullptr : &found->second;
  }

  template <class Kind>
  [[nodiscard]] const Kind& required(Name name, std::string_view kind) const {
    const CallArgument* argument = find(name);
    if (const Kind* value = std::get_if<Kind>(argument)) return *value;
    throw Error(ErrorKind::ArgumentType, argument == nullptr
                                             ? fmt::format("the argument '{}' is missing", name)
                                             : fmt::format("'{}' must be {}", name, kind));
  }

  [[nodiscard]] const ArrayView& array(Name name) const {
    return required<ArrayView>(name, "an array");
  }

  [[nodiscard]] Scalar number(Name name) const {
    const auto& scalar = required<Scalar>(name, "a number");
    double converted = 0;
    runtime::store_scalar(name, scalar, parameters_.type, &converted);
    return scalar;
  }

  [[nodiscard]] std::optional<int64_t> integer(Name name) const {
    if (find(name) == nullptr) return std::nullopt;
    int64_t value = 0;
    runtime::store_scalar(name, required<Scalar>(name, "an integer"), int64, &value);
    return value;
  }

  /// A dense run of integers with this many bits.
  [[nodiscard]] ArrayView list(Name name, int bits, std::string_view what) const {
    const ArrayView& view = array(name);
    if (!view.type.is_integer() || view.type.bits != bits) {
      throw Error(ErrorKind::ArgumentType,
                  fmt::format("'{}' must hold {} as {}-bit integers, not {}", name, what, bits,
                              to_string(view.type)));
    }
    if (view.shape.size() != 1 || !has_strides(view, {view.type.size()})) {
      refuse_value(fmt::format("'{}' must be one contiguous axis of {}", name, what));
    }
    return view;
  }

  [[nodiscard]] ArrayView flags(int64_t batch) const {
    ArrayView view = list("flags", 32, "flags");
    if (view.size() < batch) {
      refuse_value(fmt::format("'flags' has {} entries for {} elements", view.size(), batch));
    }
    view.type = uint32;
    return view;
  }

  /// An array that is flat, or has the shape and layout of the matrices.
  [[nodiscard]] const ArrayView& matrices(const Matrix& matrix) const {
    const ArrayView& view = array(matrix.name);
    if (view.type != parameters_.type) {
      throw Error(ErrorKind::ArgumentType,
                  fmt::format("'{}' must be {}, not {}", matrix.name, to_string(parameters_.type),
                              to_string(view.type)));
    }
    const int64_t size = view.type.size();
    Dims shape;
    Dims strides;
    const auto add_axis = [&](int64_t extent, int64_t stride) {
      shape.push_back(extent);
      strides.push_back(stride * size);
    };
    if (view.shape.size() == 1) {
      add_axis(view.shape[0], 1);
    } else {
      if (matrix.addressing == Addressing::Strided) add_axis(view.shape[0], matrix.volume());
      add_axis(matrix.is_packed() ? matrix.volume() : matrix.rows, 1);
      if (!matrix.is_packed()) add_axis(matrix.columns, matrix.rows);
    }
    if (view.shape != shape) {
      refuse_value(fmt::format("'{}' has the shape {}, but must be flat or have the shape {}",
                               matrix.name, to_string(view.shape), to_string(shape)));
    }
    if (!has_strides(view, strides)) {
      refuse_value(fmt::format("'{}' has the strides {}, but its column-major matrices need {}",
                               matrix.name, to_string(view.strides), to_string(strides)),
                   "make it with the shape (batch, columns, rows), and swap its last two axes");
    }
    return view;
  }

  /// How many matrices or pointers the array holds past its offset.
  [[nodiscard]] int64_t elements_in(const Parameters::Operand& operand) const {
    const Matrix& matrix = operand.matrix;
    if (matrix.addressing == Addressing::PointerBased) {
      return list(matrix.name, 64, "addresses").size();
    }
    const int64_t size = matrices(matrix).size();
    const int64_t offset = integer(operand.offset).value_or(0);
    if (offset < 0 || offset > size) {
      refuse_value(fmt::format("'{}' is {}, which is outside the {} numbers of '{}'",
                               operand.offset, offset, size, matrix.name));
    }
    return (size - offset) / matrix.volume();
  }

  [[nodiscard]] Arguments::Operand bind(const Parameters::Operand& operand, int64_t batch,
                                        bool is_inferred) const {
    const Matrix& matrix = operand.matrix;
    const bool is_shared = matrix.addressing == Addressing::None;
    const int64_t held = elements_in(operand);
    const int64_t needed = is_shared ? 1 : batch;
    ArrayView view = array(matrix.name);
    // A flat array may go on with other data.
    if (held < needed || (is_inferred && held > needed && view.shape.size() > 1)) {
      refuse_value(
          fmt::format("'{}' holds {} matrices, but the call takes {}", matrix.name, held, needed));
    }
    const int64_t offset = integer(operand.offset).value_or(0);
    const int64_t size = view.type.size();
    if (matrix.addressing == Addressing::PointerBased) return {operand.planned, view, size, offset};
    view.offset += offset * size;
    return {operand.planned, view, is_shared ? 0 : matrix.volume() * size};
  }

  const Parameters& parameters_;
  const NamedArguments& given_;
};

}  // namespace

Parameters parameters_of(const Operation& operation) {
  Parameters parameters;
  parameters.type = operation.type;
  for (const Name name : operation.coefficients()) {
    parameters.coefficients.push_back({name, planned_name(operation, name)});
  }
  for (const Matrix& matrix : operation.operands()) {
    parameters.operands.push_back(
        {matrix, planned_name(operation, matrix.name), offset_of(matrix.name)});
  }
  return parameters;
}

int64_t largest_launch(const Parameters& parameters, const Plan& plan) {
  // Even with the smallest matrices, the threads of a launch can be counted in 32 bits.
  int64_t volume = 2 * plan.threads_per_product;
  for (const Parameters::Operand& operand : parameters.operands) {
    if (operand.matrix.addressing == Addressing::None) continue;
    volume = std::max(volume, operand.matrix.volume());
  }
  // A power of two, so that the next launch is aligned like this one.
  return std::bit_floor(static_cast<uint64_t>(((int64_t{1} << 30) - 1) / volume));
}

Arguments check_arguments(const Parameters& parameters, const NamedArguments& given) {
  return ArgumentChecker(parameters, given).check();
}

bool has_strides(const ArrayView& view, const Dims& strides) {
  for (size_t axis = 0; axis < view.shape.size() && view.size() > 0; ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != strides[axis]) return false;
  }
  return true;
}

}  // namespace polyloom::gemm
