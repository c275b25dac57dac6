#include "polyloom/trial.hpp"

#include <algorithm>
#include <chrono>

#include "analysis/elements.hpp"
#include "analysis/rules.hpp"
#include "analysis/sizes.hpp"
#include "ir/walk.hpp"
#include "runtime/elements.hpp"
#include "runtime/memory.hpp"
#include "runtime/scalars.hpp"
#include "runtime/signature.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

bool is_separate(const Variable& variable, size_t axis) {
  return axis < variable.axes.size() &&
         variable.axes[axis].layout.kind == AxisLayout::Kind::Separate;
}

/// The shape of the whole array that `slot` is a part of.
Dims whole_shape(const Variable& variable, const Slot& slot, const Dims& part_shape) {
  Dims shape;
  for (size_t separate = 0, kept = 0; separate + kept < slot.part.size() + part_shape.size();) {
    shape.push_back(is_separate(variable, separate + kept) ? slot.part_counts[separate++]
                                                           : part_shape[kept++]);
  }
  return shape;
}

ArrayView part_of(const Variable& variable, const Slot& slot, const ArrayView& whole) {
  ArrayView part = {.data = whole.data, .offset = whole.offset, .type = whole.type};
  for (size_t axis = 0, separate = 0; axis < whole.shape.size(); ++axis) {
    if (is_separate(variable, axis)) {
      part.offset += slot.part[separate++] * whole.strides[axis];
    } else {
      part.shape.push_back(whole.shape[axis]);
      part.strides.push_back(whole.strides[axis]);
    }
  }
  return part;
}

/// Whether data may decide which elements are touched.
bool is_indirect(const Kernel& original) {
  const Kernel kernel = expand_rules(original);
  const auto is_data = [&](Name name) {
    const Variable* variable = kernel.find_variable(name);
    return variable != nullptr && variable->role != Variable::Role::Value;
  };
  const auto reads_data = [&](const Expr& node) { return node.is_access() && is_data(node->name); };
  const auto has_data_index = [&](const Expr& node) {
    return node.is_access() &&
           std::any_of(node->operands.begin(), node->operands.end(),
                       [&](const Expr& index) { return any_node(index, reads_data); });
  };
  const NameSet sizes = size_names(kernel);
  bool found = std::any_of(sizes.begin(), sizes.end(), is_data);
  for (const Statement& statement : kernel.statements) {
    for_each_expr(statement,
                  [&](const Expr& expr) { found = found || any_node(expr, has_data_index); });
  }
  return found;
}

/// Random integers that may be indices stay below every extent. Others avoid 0, as divisors must.
std::pair<int64_t, int64_t> integer_range(const Kernel& kernel,
                                          const std::vector<CallArgument>& arguments) {
  int64_t last = 99;
  if (!is_indirect(kernel)) return {1, last};
  for (const CallArgument& argument : arguments) {
    const auto* array = std::get_if<ArrayView>(&argument);
    if (array == nullptr) continue;
    for (const int64_t extent : array->shape) last = std::clamp<int64_t>(extent - 1, 0, last);
  }
  return {0, last};
}

Executor on_cpu(const Executor& executor) {
  Program program = executor.program();
  program.kernels.edit(executor.kernel().name, [](Kernel& kernel) {
    if (kernel.target.language == Target::Language::C) return;
    kernel.target = Target::c();
    kernel.options.build_options.clear();
  });
  return Executor(std::move(program), executor.kernel().name);
}

/// With its own positions, so that no two entries are equal.
void fill_backwards(const ArrayView& array) {
  runtime::ElementCursor cursor(array);
  for (int64_t left = array.size(); left-- > 0;) {
    runtime::store_scalar({}, Scalar(left), array.type, cursor.next());
  }
}

const CallArgument* find_given(const NamedArguments& given, Name name) {
  for (const auto& [key, argument] : given) {
    if (key == name && argument.index() != 0) return &argument;
  }
  return nullptr;
}

}  // namespace

Trial::Trial(Executor executor, NamedArguments given, const Device& device, uint64_t seed)
    : Trial(std::move(executor), std::move(given), device, seed, false) {}

Trial::Trial(Executor executor, NamedArguments given, const Device& device, uint64_t seed,
             bool adapts)
    : executor_(std::move(executor)),
      given_(std::move(given)),
      device_(device ? device : Device::open(executor_.kernel().target.language)),
      seed_(seed),
      arguments_(describe(executor_, given_, device_)) {
  const auto [first, last] = integer_range(executor_.kernel(), arguments_);
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const Slot& slot = executor_.slots()[i];
    const uint64_t own_seed = hash_combine(seed_, slot.variable.hash());
    if (slot.role == Variable::Role::Value) {
      if (arguments_[i].index() != 0) continue;
      if (adapts || !(slot.type.is_float() || slot.type.is_complex())) {
        runtime::throw_missing(slot.name);
      }
      const Array value = arrays_[slot.name] = Array::zeros(slot.type, {});
      runtime::fill_randomly(value, own_seed, first, last);
      arguments_[i] = value;
    } else if (!arrays_.contains(slot.variable)) {
      const Variable& variable = executor_.kernel().arguments.at(slot.variable);
      if (variable.is_pointer_table()) {
        throw Error(
            ErrorKind::Unsupported,
            fmt::format("'{}' is a table of pointers, so no trial can make up or copy its data",
                        variable.name),
            {.fix = "try the kernel with a plain array in its place"});
      }
      const auto& layout = std::get<ArrayView>(arguments_[i]);
      const Array array = arrays_[slot.variable] =
          Array::zeros(layout.type, whole_shape(variable, slot, layout.shape));
      if (take_given(slot.variable, array, adapts)) continue;
      if (std::count(variable.tags.begin(), variable.tags.end(), Tag{distinct_tag}) > 0) {
        fill_backwards(array);
      } else {
        runtime::fill_randomly(array, own_seed, first, last);
      }
    }
  }
}

std::vector<CallArgument> Trial::describe(const Executor& executor, const NamedArguments& arguments,
                                          const Device& device) {
  NamedArguments hints;
  for (const Slot& slot : executor.slots()) {
    const Variable& variable = executor.kernel().arguments.at(slot.variable);
    const CallArgument* given = find_given(arguments, slot.variable);
    const auto* array = std::get_if<ArrayView>(given);
    if (slot.role == Variable::Role::Value) {
      if (given != nullptr) hints.emplace_back(slot.name, *given);
    } else if (array != nullptr) {
      ArrayView part = part_of(variable, slot, *array);
      part.strides = dense_strides(part.type, part.shape);
      hints.emplace_back(slot.name, part);
    } else if (given != nullptr) {
      throw Error(ErrorKind::ArgumentType,
                  fmt::format("'{}' must be an array, not a number", slot.variable));
    } else if (variable.shape == Variable::Shape::Unknown) {
      runtime::throw_missing(slot.variable, "it has no shape, so it cannot be made up");
    }
  }
  return executor.describe(hints, device);
}

Trial Trial::with(Executor other) const {
  const auto is_alike = [](const Slot& a, const Slot& b) { return a.name == b.name; };
  if (!std::ranges::equal(executor_.slots(), other.slots(), is_alike)) {
    throw Error(ErrorKind::ArgumentType, "the two kernels have different arguments");
  }
  Trial trial = *this;
  trial.executor_ = std::move(other);
  return trial;
}

bool Trial::take_given(Name name, const Array& array, bool adapts) const {
  const auto* given = std::get_if<ArrayView>(find_given(given_, name));
  if (given == nullptr) return false;
  if (given->type != array.type) {
    throw Error(ErrorKind::ArgumentType,
                fmt::format("dtype mismatch on argument '{}': got {}, expected {}", name,
                            to_string(given->type), to_string(array.type)));
  }
  if (given->shape != array.shape && !adapts) {
    throw Error(ErrorKind::ArgumentValue,
                fmt::format("shape mismatch on argument '{}': got {}, expected {}", name,
                            to_string(given->shape), to_string(array.shape)));
  }
  copy_elements(array, *given);
  return true;
}

std::vector<Array> Trial::lay_out_arrays() const {
  std::vector<Array> arrays(arguments_.size());
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const Slot& slot = executor_.slots()[i];
    if (slot.role == Variable::Role::Value) continue;
    arrays[i] = Array::zeros_like(std::get<ArrayView>(arguments_[i]));
    copy_elements(arrays[i], part_of(executor_.kernel().arguments.at(slot.variable), slot,
                                     arrays_.at(slot.variable)));
  }
  return arrays;
}

std::vector<CallArgument> Trial::arguments_with(const std::vector<Array>& arrays) const {
  std::vector<CallArgument> arguments = arguments_;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arrays[i].owner) arguments[i] = arrays[i];
  }
  return arguments;
}

NameMap<Array> Trial::run() const {
  const std::vector<Array> arrays = lay_out_arrays();
  std::vector<CallArgument> arguments = arguments_with(arrays);
  NoAllocator allocator;
  executor_.run(arguments, device_, allocator);

  NameMap<Array> outputs;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Slot& slot = executor_.slots()[i];
    if (!slot.is_output) continue;
    Array& whole = outputs[slot.variable];
    if (!whole.owner) whole = Array::zeros_like(arrays_.at(slot.variable));
    copy_elements(part_of(executor_.kernel().arguments.at(slot.variable), slot, whole), arrays[i]);
  }
  return outputs;
}

NamedArguments Trial::inputs() const {
  NamedArguments shared;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const Slot& slot = executor_.slots()[i];
    shared.emplace_back(slot.variable, slot.role == Variable::Role::Value
                                           ? arguments_[i]
                                           : CallArgument(arrays_.at(slot.variable)));
  }
  shared.insert(shared.end(), given_.begin(), given_.end());
  return shared;
}

NameMap<Array> Trial::run_reference(const Executor& reference, const NamedArguments& inputs) const {
  const Target::Language own = reference.kernel().target.language;
  try {
    return Trial(on_cpu(reference), inputs, Device::cpu(), seed_, true).run();
  } catch (const Error&) {
    // It may use what only its own target has, such as a preamble in OpenCL C.
    const bool fits_device = own == Target::Language::Default || own == device_.language();
    if (fits_device ? device_.language() == Target::Language::C : own == Target::Language::C) throw;
    return Trial(reference, inputs, fits_device ? device_ : Device(), seed_, true).run();
  }
}

std::vector<ComparedOutput> Trial::compare(const Executor& reference) const {
  const NameMap<Array> results = run();
  const NameMap<Array> expected = run_reference(reference, inputs());
  std::vector<ComparedOutput> compared;
  for (const Variable& variable : reference.kernel().arguments) {
    const Name name = variable.name;
    if (!expected.contains(name)) continue;
    if (!results.contains(name)) {
      throw Error(ErrorKind::ArgumentType,
                  fmt::format("'{}' is an output of the reference, but not of the kernel", name));
    }
    compared.push_back({name, results.at(name), expected.at(name),
                        first_difference(name, results.at(name), expected.at(name))});
  }
  return compared;
}

double Trial::time(double budget, int warmup_calls) const {
  std::vector<Array> arrays = lay_out_arrays();
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (executor_.slots()[i].role == Variable::Role::Array) arrays[i] = device_.upload(arrays[i]);
  }
  std::vector<CallArgument> arguments = arguments_with(arrays);
  NoAllocator allocator;
  const auto seconds_for = [&](int64_t calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < calls; ++i) executor_.run(arguments, device_, allocator);
    device_.finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  seconds_for(std::max(warmup_calls, 1));

  // Short calls are timed in batches, which hide the wait for the device.
  constexpr double shortest_batch = 2e-3;
  double least = std::numeric_limits<double>::infinity();
  int64_t calls = 1;
  double spent = 0;
  do {
    const double seconds = seconds_for(calls);
    least = std::min(least, seconds / static_cast<double>(calls));
    spent += seconds;
    if (seconds < shortest_batch) calls *= 2;
  } while (spent < budget);
  return least;
}

}  // namespace polyloom
