#pragma once

#include "polyloom/auto_schedule.hpp"
#include "polyloom/executor.hpp"

namespace polyloom::tune {

/// A plain kernel, and the call that it is tuned for.
struct Workload {
  /// Throws if the arguments do not fit the kernel, or leave a size open.
  Workload(const Program& program, NamedArguments given, const Device& chosen);

  Program program;  ///< With the types of the given arrays, and the target of the device.
  NamedArguments arguments;
  Device device;
  SizeHints sizes;

  /// The operations and accesses of the plain kernel at these sizes.
  [[nodiscard]] double work_at(const SizeHints& at) const;
  /// Throws if a step is refused, or if verification proves less of the result than before.
  [[nodiscard]] Program after(const std::string& steps) const;
};

}  // namespace polyloom::tune
