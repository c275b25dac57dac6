#include <algorithm>
#include <mutex>

#include "gemm/arguments.hpp"
#include "ir/evaluate.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda_api.hpp"
#include "runtime/memory.hpp"
#include "support/text.hpp"

namespace polyloom::gemm {
namespace {

Machine machine_of(const Device& device) {
  using namespace runtime::cuda;
  if (device.language() == Target::Language::C) return machine_named("host");
  if (device.language() != Target::Language::Cuda) return {};
  int handle = 0;
  runtime::cuda::check(api().device(&handle, device.backend().ordinal()), "open the device");
  const auto attribute = [&](int which) {
    int value = 0;
    runtime::cuda::check(api().device_attribute(&value, which, handle), "describe the device");
    return value;
  };
  try {
    Machine machine =
        machine_named(fmt::format("sm_{}{}", attribute(device_compute_capability_major),
                                  attribute(device_compute_capability_minor)));
    constexpr int multiprocessor_count = 16;
    machine.multiprocessors = attribute(multiprocessor_count);
    return machine;
  } catch (const GenerationError&) {
    return {};  // A GPU that is newer than the list.
  }
}

Device device_of(const Arguments& arguments) {
  const ArrayView& result = arguments.arrays.back().view;
  return result.memory == Memory::Cuda ? Device::cuda(result.device) : Device::cpu();
}

bool applies(const Plan& plan, const Arguments& arguments, int64_t done) {
  if (arguments.flags && !plan.kernel.arguments.contains("flags")) return false;
  return std::ranges::all_of(arguments.arrays, [&](const Arguments::Operand& operand) {
    const int64_t alignment = plan.kernel.arguments.at(operand.name).alignment;
    const ArrayView& view = operand.view;
    const intptr_t base =
        runtime::is_pointer(view.memory) ? reinterpret_cast<intptr_t>(view.data) : 0;
    return alignment == 0 || (base + view.offset + done * operand.step) % alignment == 0;
  });
}

/// The part of a flat array that starts `bytes` further on, in this shape.
ArrayView part_of(ArrayView view, int64_t bytes, const Dims& shape) {
  view.offset += bytes;
  view.shape = shape;
  view.strides = dense_strides(view.type, shape);
  return view;
}

}  // namespace

/// A plan, and the code that runs it.
struct Runnable {
  Plan plan;
  polyloom::Executor executor;

  Event launch(const Arguments& arguments, int64_t done, int64_t count, const Device& device,
               const Event& before) const {
    std::vector<CallArgument> slots(executor.slots().size());
    const auto pass = [&](Name name, const CallArgument& value) {
      if (const std::optional<size_t> slot = executor.find_slot(name)) slots[*slot] = value;
    };
    pass("batch", count);
    for (const auto& [name, value] : arguments.coefficients) pass(name, value);
    const NameMap<int64_t> sizes = {{"batch", count}};
    for (const Arguments::Operand& operand : arguments.arrays) {
      Dims shape;
      for (const Axis& axis : plan.kernel.arguments.at(operand.name).axes) {
        shape.push_back(evaluate(axis.extent, sizes).value_or(0));
      }
      if (operand.pointer_offset) {
        shape = {count};
        pass(offset_of(operand.name), *operand.pointer_offset);
      }
      pass(operand.name, part_of(operand.view, done * operand.step, shape));
    }
    pass("flags", arguments.flags ? part_of(*arguments.flags, done * uint32.size(), {count})
                                  : part_of({.type = uint32}, 0, {0}));
    NoAllocator allocator;
    void* const awaited = before.get();
    return executor.run(slots, device, allocator, {&awaited, before ? 1U : 0U});
  }
};

class Executor::State {
 public:
  State(Operation for_operation, const std::string& architecture, Settings settings)
      : operation(std::move(for_operation)), settings_(std::move(settings)) {
    check(operation);
    if (!architecture.empty()) machine_ = machine_named(architecture);
    parameters = parameters_of(operation);
  }

  const std::vector<Runnable>& plans_for(const Device& device) {
    const std::lock_guard lock(mutex_);
    std::vector<Runnable>& runnables = plans_[{device.language(), device.backend().ordinal()}];
    if (!runnables.empty()) return runnables;
    Machine machine = machine_ ? *machine_ : machine_of(device);
    machine.language = device.language();
    Decisions decisions(settings_);
    std::vector<Runnable> made;
    for (Plan& plan : choose_plans(problem_of(operation, machine, "gemm"), decisions)) {
      // A GPU's plan runs on the CPU only to be checked, and its unrolled loops take long to
      // optimize.
      if (!machine.is_cpu() && machine.language == Target::Language::C)
        plan.kernel.target.flags = {"-O0"};
      made.push_back({plan, polyloom::Executor(plan.kernel)});
    }
    return runnables = std::move(made);
  }

  Operation operation;
  Parameters parameters;

 private:
  std::optional<Machine> machine_;
  Settings settings_;
  std::mutex mutex_;
  std::map<std::pair<Target::Language, int>, std::vector<Runnable>> plans_;
};

Executor::Executor(Operation operation, const std::string& architecture, Settings settings)
    : state_(std::make_shared<State>(std::move(operation), architecture, std::move(settings))) {}

const Operation& Executor::operation() const { return state_->operation; }

void Executor::operator()(const NamedArguments& arguments, const Device& device) const {
  const Arguments checked = check_arguments(state_->parameters, arguments);
  const Device chosen = device ? device : device_of(checked);
  const std::vector<Runnable>& runnables = state_->plans_for(chosen);
  Event last;
  for (int64_t done = 0; done < checked.batch;) {
    const Runnable& runnable = *std::ranges::find_if(
        runnables, [&](const Runnable& each) { return applies(each.plan, checked, done); });
    const int64_t count =
        std::min(checked.batch - done, largest_launch(state_->parameters, runnable.plan));
    last = runnable.launch(checked, done, count, chosen, last);
    done += count;
  }
}

}  // namespace polyloom::gemm
