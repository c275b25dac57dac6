#include "polyloom/executor.hpp"

#include <algorithm>

#include "runtime/call.hpp"
#include "runtime/scalars.hpp"
#include "runtime/variants.hpp"
#include "support/text.hpp"

namespace polyloom {

class Executor::State : public runtime::Variants {
  using Variants::Variants;
};

namespace runtime {
namespace {

const ArrayView* first_device_array(std::span<const CallArgument> arguments) {
  for (const CallArgument& argument : arguments) {
    const auto* array = std::get_if<ArrayView>(&argument);
    if (array != nullptr && array->memory != Memory::Host) return array;
  }
  return nullptr;
}

Device default_device(Target::Language language, std::span<const CallArgument> arguments) {
  const ArrayView* array = first_device_array(arguments);
  const bool is_on_cuda = array != nullptr && array->memory == Memory::Cuda;
  if (language == Target::Language::Default && array != nullptr) {
    language = is_on_cuda ? Target::Language::Cuda : Target::Language::OpenCL;
  }
  if (language == Target::Language::Cuda && is_on_cuda) return Device::cuda(array->device);
  return Device::open(language);
}

void check_target(const Kernel& kernel, Target::Language language) {
  if (kernel.target.language == Target::Language::Default || kernel.target.language == language) {
    return;
  }
  throw Error(ErrorKind::ArgumentType,
              fmt::format("kernel '{}' has the target '{}', but was called on '{}'", kernel.name,
                          to_string(kernel.target.language), to_string(language)),
              {.fix = "leave out the queue or device, or change the kernel's target"});
}

/// Turns a number in an array into a `Scalar`, and points `data` at an array's lowest byte, so that
/// only negative strides and OpenCL's buffers leave an offset.
void normalize(const std::vector<Slot>& slots, std::span<CallArgument> arguments) {
  for (size_t i = 0; i < slots.size(); ++i) {
    auto* view = std::get_if<ArrayView>(&arguments[i]);
    if (view == nullptr) continue;
    if (slots[i].role == Variable::Role::Value) {
      if (!view->type.is_number() || view->type.is_vector()) continue;
      arguments[i] = load_scalar(view->type, byte_at(*view, view->offset));
    } else if (is_pointer(view->memory) && view->data != nullptr) {
      const int64_t lowest = byte_range(*view).begin;
      view->data = byte_at(*view, lowest);
      view->offset -= lowest;
    }
  }
}

class OutputKeeper final : public Allocator {
 public:
  explicit OutputKeeper(Device device, size_t slot_count)
      : device_(std::move(device)), arrays_(slot_count) {}

  ArrayView output(size_t slot, const ArrayView& layout, int64_t bytes) override {
    Array& array = arrays_[slot].emplace(Array{layout});
    array.memory = device_.backend().memory();
    array.device = device_.backend().ordinal();
    array.owner = device_.backend().allocate(std::max<int64_t>(bytes, 1));
    array.data = array.owner.get();
    return array;
  }
  [[nodiscard]] const std::optional<Array>& at(size_t slot) const { return arrays_[slot]; }

 private:
  Device device_;
  std::vector<std::optional<Array>> arrays_;
};

std::vector<CallArgument> in_slots(const Executor& executor, const NamedArguments& named) {
  std::vector<CallArgument> arguments(executor.slots().size());
  for (const auto& [name, argument] : named) {
    CallArgument& slot = arguments[executor.slot_of(name)];
    if (!std::holds_alternative<std::monostate>(slot))
      throw Error(ErrorKind::ArgumentType, fmt::format("the argument '{}' is given twice", name));
    slot = argument;
  }
  return arguments;
}

}  // namespace
}  // namespace runtime

Executor::Executor(Program program, Name entrypoint)
    : state_(std::make_shared<State>(std::move(program), entrypoint)) {}

const Program& Executor::program() const { return state_->program(); }
const Kernel& Executor::kernel() const { return state_->kernel(); }
const std::vector<Slot>& Executor::slots() const { return state_->signature().slots(); }
std::optional<size_t> Executor::find_slot(Name name) const {
  return state_->signature().find(name);
}

size_t Executor::slot_of(Name name) const {
  if (const std::optional<size_t> slot = find_slot(name)) return *slot;
  std::vector<Name> names;
  for (const Slot& slot : slots()) names.push_back(slot.name);
  throw Error(ErrorKind::ArgumentType,
              fmt::format("kernel '{}' has no argument '{}'", kernel().name, name),
              {.fix = suggest(name, names)});
}

Event Executor::run(std::span<CallArgument> arguments, const Device& device, Allocator& allocator,
                    std::span<void* const> wait_for) const {
  using namespace runtime;
  if (arguments.size() != slots().size()) {
    throw Error(ErrorKind::ArgumentType, "a call takes one argument for each slot");
  }
  if (!device) {
    return run(arguments, default_device(kernel().target.language, arguments), allocator, wait_for);
  }
  Backend& backend = device.backend();
  check_target(kernel(), backend.language());
  state_->signature().check_kinds(arguments);
  normalize(slots(), arguments);

  Arena arena;
  Variant* variant = &state_->find(arguments, device);
  std::optional<Binding> binding(std::in_place, variant->plan, arguments, arena);
  binding->check();
  Needs needs;
  binding->measure(needs);
  const ArenaVector<char> is_copied =
      place_arrays(*binding, arguments.size(), backend, variant->verdicts, needs, arena);
  if (needs != variant->needs) {
    variant = &state_->find(arguments, device, &needs);
    binding.emplace(variant->plan, arguments, arena).check();
  }
  Call call(*binding, arguments, backend, state_->module_of(*variant), arena);
  return call.run(is_copied, allocator, wait_for);
}

NameMap<Array> Executor::operator()(const NamedArguments& arguments, const Device& device) const {
  using namespace runtime;
  std::vector<CallArgument> bound = in_slots(*this, arguments);
  const Device chosen = device ? device : default_device(kernel().target.language, bound);
  OutputKeeper keeper(first_device_array(bound) != nullptr ? chosen : Device::cpu(), bound.size());
  run(bound, chosen, keeper);

  NameMap<Array> outputs;
  for (size_t i = 0; i < bound.size(); ++i) {
    if (!slots()[i].is_output) continue;
    outputs[slots()[i].name] = keeper.at(i).value_or(Array{std::get<ArrayView>(bound[i])});
  }
  return outputs;
}

std::vector<CallArgument> Executor::describe(const NamedArguments& arguments,
                                             const Device& device) const {
  using namespace runtime;
  std::vector<CallArgument> bound = in_slots(*this, arguments);
  const Device chosen = device ? device : default_device(kernel().target.language, bound);
  check_target(kernel(), chosen.language());
  for (size_t i = 0; i < bound.size(); ++i) {
    auto* view = std::get_if<ArrayView>(&bound[i]);
    if (view != nullptr && slots()[i].role != Variable::Role::Value) *view = at_start(*view);
  }
  Arena arena;
  const Plan& plan = state_->find(bound, chosen).plan;
  const Binding binding(plan, bound, arena);

  std::vector<CallArgument> described = bound;
  for (const ValuePlan& value : plan.values) {
    if (value.slot == no_slot || !value.is_size) continue;
    Scalar size = binding.values()[value.cell];
    size.is_weak = true;
    if (bound[value.slot].index() == 0) described[value.slot] = size;
  }
  for (const ArrayPlan& array : plan.arrays) {
    const bool is_open = array.is_shapeless || array.variable->shape != Variable::Shape::Known ||
                         std::any_of(array.axes.begin(), array.axes.end(),
                                     [](const AxisPlan& axis) { return !axis.extent; });
    if (!is_open || binding.given(array) == nullptr) described[array.slot] = binding.layout(array);
  }
  return described;
}

}  // namespace polyloom
