#include <algorithm>
#include <mutex>
#include <shared_mutex>

#include "ir/evaluate.hpp"
#include "polyloom/autotune.hpp"
#include "polyloom/trial.hpp"
#include "polyloom/verify.hpp"
#include "runtime/memory.hpp"
#include "runtime/scalars.hpp"
#include "tune/search/workload.hpp"

namespace polyloom {
namespace {

constexpr double seconds_of_timing = 0.05;

bool meets_requirements(const std::vector<Requirement>& requirements, const SizeHints& sizes) {
  return std::all_of(requirements.begin(), requirements.end(), [&](const Requirement& each) {
    return evaluate(each.condition, sizes).value_or(0) != 0;
  });
}

/// The call, at sizes that the plain kernel gets through in about a second. Given arrays fix them.
NamedArguments arguments_to_check(const tune::Workload& workload) {
  constexpr double most_work = 4e8;
  NamedArguments arguments = workload.arguments;
  const auto is_array = [](const auto& entry) {
    const auto* array = std::get_if<ArrayView>(&entry.second);
    return array != nullptr && array->shape.size() > 0;
  };
  if (std::any_of(arguments.begin(), arguments.end(), is_array)) return arguments;
  const Executor plain(workload.program);
  const std::vector<Requirement> requirements = verify(workload.program).requirements;
  SizeHints sizes = workload.sizes;
  NameSet open;
  for (const Slot& slot : plain.slots()) {
    if (slot.is_size && sizes.contains(slot.name)) open.insert(slot.name);
  }
  while (!open.empty() && workload.work_at(sizes) > most_work) {
    const Name largest = *std::max_element(open.begin(), open.end(),
                                           [&](Name a, Name b) { return sizes[a] < sizes[b]; });
    const int64_t size = sizes[largest];
    // About half, with the same remainder, so that the same tiles are ragged.
    const int64_t unit = size >= 128 ? 32 : 4;
    const int64_t smaller = size - size / (2 * unit) * unit;
    sizes[largest] = smaller;
    if (smaller == size || !meets_requirements(requirements, sizes)) {
      sizes[largest] = size;
      open.erase(largest);
      continue;
    }
    std::erase_if(arguments, [&](const auto& entry) { return entry.first == largest; });
    arguments.emplace_back(largest, Scalar(smaller));
  }
  return arguments;
}

Array converted(const ArrayView& array, const DType& type) {
  Array result = Array::zeros(type, array.shape);
  runtime::ElementCursor from(array);
  runtime::ElementCursor to(result);
  for (int64_t left = array.size(); left > 0; --left) {
    runtime::store_scalar({}, runtime::load_scalar(array.type, from.next()), type, to.next());
  }
  return result;
}

/// What the plain kernel gives if its single precision is made double.
NameMap<Array> precise_outputs(const Program& program, const Trial& trial) {
  Program wide = program;
  for (Kernel kernel : program.kernels) {
    for (const Table<Variable>& variables : {kernel.arguments, kernel.temporaries}) {
      for (Variable variable : variables) {
        if (variable.type == float32) variable.type = float64;
        kernel.put_variable(std::move(variable));
      }
    }
    wide.kernels.put(std::move(kernel));
  }
  NamedArguments inputs = trial.inputs();
  std::vector<Array> held;
  NameSet widened;
  for (auto& [name, argument] : inputs) {
    const auto* array = std::get_if<ArrayView>(&argument);
    if (array == nullptr || array->type != float32) continue;
    argument = held.emplace_back(converted(*array, float64));
    widened.insert(name);
  }
  NameMap<Array> outputs = trial.run_reference(Executor(wide), inputs);
  for (auto& [name, array] : outputs) {
    if (widened.contains(name)) array = converted(array, float32);
  }
  return outputs;
}

std::string difference_between(const NameMap<Array>& results, const NameMap<Array>& expected) {
  NameSet names;
  for (const auto& entry : expected) names.insert(entry.first);
  for (const Name name : names) {
    std::string difference = first_difference(name, results.at(name), expected.at(name));
    if (!difference.empty()) return difference;
  }
  return {};
}

}  // namespace

class Examiner::State {
 public:
  explicit State(tune::Workload workload) : workload_(std::move(workload)) {}

  Measurement measure(const std::string& steps) {
    prepare();
    try {
      std::shared_lock building(timing_);
      const Executor candidate(workload_.after(steps));
      const std::string difference = difference_in(checked_->with(candidate).run());
      if (!difference.empty()) return {0, "it gives another result: " + difference};
      building.unlock();
      const std::lock_guard alone(timing_);
      return {timed_->with(candidate).time(seconds_of_timing), {}};
    } catch (const Error& error) {
      return {0, "it fails: " + error.message()};
    }
  }

 private:
  void prepare() {
    const std::lock_guard lock(preparing_);
    if (timed_) return;
    const Executor plain(workload_.program);
    checked_.emplace(plain, arguments_to_check(workload_), workload_.device);
    expected_ = checked_->run_reference(plain, checked_->inputs());
    timed_.emplace(plain, workload_.arguments, workload_.device);
  }

  std::string difference_in(const NameMap<Array>& results) {
    std::string difference = difference_between(results, expected_);
    if (difference.empty()) return difference;
    // In a long sum, it is the plain kernel that loses digits.
    const std::lock_guard lock(preparing_);
    if (!precise_) precise_ = precise_outputs(workload_.program, *checked_);
    return difference_between(results, *precise_).empty() ? "" : difference;
  }

  tune::Workload workload_;
  std::mutex preparing_;
  std::shared_mutex timing_;  ///< Nothing else runs beside a timing.
  std::optional<Trial> checked_;
  std::optional<Trial> timed_;
  NameMap<Array> expected_;
  std::optional<NameMap<Array>> precise_;
};

Examiner::Examiner(const Program& program, NamedArguments arguments, const Device& device)
    : state_(std::make_shared<State>(tune::Workload(program, std::move(arguments), device))) {}

Measurement Examiner::measure(const std::string& steps) const { return state_->measure(steps); }

}  // namespace polyloom
