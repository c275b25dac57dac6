#pragma once

#include <string>
#include <vector>

#include "polyloom/executor.hpp"

namespace polyloom {

/// One output of a kernel, beside a reference kernel's.
struct ComparedOutput {
  Name name;
  Array result;
  Array reference;
  std::string difference;  ///< The first element that differs; empty if they agree.
};

/// A kernel with a value for every argument, to be run, checked and timed:
///
///     const Trial trial(Executor(tiled), {{"n", 512}});
///     for (const auto& output : trial.compare(Executor(plain))) assert(output.difference.empty());
///     const double seconds = trial.time();
///
/// Arrays and floating-point values that are not given are random, and so is the first content of
/// the outputs. Arrays are given and returned on the host, whole, in any layout. Each run works on
/// copies.
class Trial {
 public:
  /// Names that the kernel lacks are kept for the reference.
  Trial(Executor executor, NamedArguments given, const Device& device = {}, uint64_t seed = 0);

  [[nodiscard]] const Device& device() const { return device_; }

  /// What `Executor::describe` gives for these arguments. No array is made.
  [[nodiscard]] static std::vector<CallArgument> describe(const Executor& executor,
                                                          const NamedArguments& given,
                                                          const Device& device);

  /// The same inputs, for a kernel that has the same arguments.
  [[nodiscard]] Trial with(Executor other) const;

  /// The value of every argument, before any run. The arrays belong to this.
  [[nodiscard]] NamedArguments inputs() const;

  /// The outputs of `reference`, as `compare` runs it.
  [[nodiscard]] NameMap<Array> run_reference(const Executor& reference,
                                             const NamedArguments& inputs) const;

  /// The outputs by name.
  [[nodiscard]] NameMap<Array> run() const;

  /// Runs both kernels on the same inputs. The reference runs on the CPU if it can, and takes from
  /// this kernel the types and sizes that it leaves open. Where shapes differ, elements pair up in
  /// C order.
  [[nodiscard]] std::vector<ComparedOutput> compare(const Executor& reference) const;

  /// The least wall time of a call, in seconds, with the arrays already on the device. Calls repeat
  /// for about `budget` seconds.
  [[nodiscard]] double time(double budget = 0.2, int warmup_calls = 1) const;

 private:
  /// With `adapts`, a given array of another shape is cut or padded rather than refused.
  Trial(Executor executor, NamedArguments given, const Device& device, uint64_t seed, bool adapts);

  [[nodiscard]] bool take_given(Name name, const Array& array, bool adapts) const;
  /// Host copies with the strides that the kernel wants, by slot.
  [[nodiscard]] std::vector<Array> lay_out_arrays() const;
  [[nodiscard]] std::vector<CallArgument> arguments_with(const std::vector<Array>& arrays) const;

  Executor executor_;
  NamedArguments given_;
  Device device_;
  uint64_t seed_;
  std::vector<CallArgument> arguments_;  ///< By slot; arrays are layouts without data.
  NameMap<Array> arrays_;                ///< By variable, dense.
};

/// Describes the first element in which two host arrays differ; empty if there is none. Integers
/// must be equal, and NaN and infinities too. Other numbers may differ by a share of their own and
/// the average magnitude: 1e-6 for double precision, 1e-3 for single and 2e-2 for half.
[[nodiscard]] std::string first_difference(Name name, const ArrayView& result,
                                           const ArrayView& reference);

}  // namespace polyloom
