#pragma once

#include "runtime/backend.hpp"
#include "runtime/binding.hpp"

namespace polyloom::runtime {

/// Carries out a call that has passed its checks.
class Call {
 public:
  /// Converts the values, and throws if one does not fit or a launch exceeds the device's limits.
  Call(Binding& binding, std::span<CallArgument> arguments, Backend& backend, Module& module,
       Arena& arena);

  /// Allocates what is missing, copies the arrays that `is_copied` flags, and launches.
  Event run(std::span<const char> is_copied, Allocator& allocator, std::span<void* const> wait_for);

 private:
  /// What a launch passes for one argument.
  struct Cell {
    alignas(16) std::byte bytes[16] = {};
    void* address = nullptr;  ///< Of the value: `bytes`, unless it is a struct or vector.
    Passing passing = {};
  };

  void set_value(const ValuePlan& value);
  void set_memory(size_t cell, void* data, Memory memory);
  void set_array(const ArrayPlan& array, bool is_copied, Allocator& allocator);
  void set_temporary(const TemporaryPlan& temporary, Allocator& allocator);
  void* keep(const std::shared_ptr<void>& memory);
  ArrayView stage(const ArrayPlan& array, const ArrayView& view);
  void copy_back(const ArrayView& to, const ArrayView& staged);

  template <class Visit>
  void for_each_launch(const std::vector<StepPlan>& steps, const Visit& visit);
  void check_limits(const StepPlan& step, const Grid& grid) const;
  void launch(const StepPlan& step, const Grid& grid);

  const Plan& plan_;
  Binding& binding_;
  std::span<CallArgument> arguments_;
  Backend& backend_;
  Module& module_;
  Order order_;
  ArenaVector<Cell> cells_;
  ArenaVector<void*> launch_values_;
  ArenaVector<Passing> launch_passing_;
  ArenaVector<std::shared_ptr<void>> kept_;
  std::vector<std::pair<size_t, ArrayView>> staged_outputs_;
};

}  // namespace polyloom::runtime
