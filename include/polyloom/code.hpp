#pragma once

#include <array>
#include <string>
#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// What the caller of the generated code promises. The defaults are right for any call in which
/// the arrays do not overlap; an executor promises whatever holds for the call at hand.
struct CallPromises {
  /// Each array spans fewer than 2^30 elements and each size parameter is below 10^9 in
  /// magnitude, so 32-bit offsets cannot overflow.
  bool small_arrays = false;
  bool aligned_arrays = false;  ///< Each array, with its offset, starts on a multiple of 16 bytes.
  bool disjoint_arrays = true;  ///< No written array shares memory with another argument.
  friend bool operator==(const CallPromises&, const CallPromises&) = default;
};

/// Something that the host does: one launch, or a loop of launches.
/// Expressions are over integer value arguments and the inames of enclosing steps.
struct HostStep {
  Name function = {};                ///< Empty for a loop.
  std::vector<Name> arguments = {};  ///< Arguments, global temporaries and host inames, in order.
  std::array<Expr, 3> groups = {};   ///< Skip the launch if any of these six is below 1.
  std::array<Expr, 3> lanes = {};
  /// Local memory that the launch has to ask for, since the function cannot declare so much.
  int64_t dynamic_local_bytes = 0;

  Name iname = {};  ///< Of the kernel's `index_type`; runs from `first` to `last` inclusive.
  Expr first = {};
  Expr last = {};
  std::vector<HostStep> body = {};
};

/// A condition on the integer value arguments that each call must meet.
struct Requirement {
  Expr condition;
  std::string description;  ///< Such as "the assumption 'n mod 16 = 0'".
  Span span = {};
  /// If there are any, `condition` is sufficient but not necessary. A call that misses it is still
  /// legal if these have no point once each of `sizes` has its value.
  Set violations = {};
  NameMap<Expr> sizes = {};
};

struct GeneratedCode {
  struct DeviceFunction {
    Name name;
    std::string declaration;  ///< Without a semicolon.
    std::string body;         ///< With its braces.
  };

  /// As lowered. Its arguments are what a call binds: automatic offsets and strides have become
  /// value arguments that the arrays name. The caller allocates its global temporaries.
  Kernel kernel;
  CallPromises promises;
  NameSet written;  ///< The arguments and global temporaries that some function writes.
  std::string device_code;
  /// To be appended. For C and ISPC: for each function `f`, an `int f_entry(void** arguments)` that
  /// takes a pointer to each argument's value, runs all groups and returns 0, or 1 if memory ran
  /// out. SYCL's takes a queue and a range first, and returns an event.
  std::string entry_code;
  std::vector<HostStep> host;
  std::vector<Requirement> requirements;
  std::vector<DeviceFunction> functions;  ///< Those in `device_code` that `host` launches.
};

/// Preprocesses, schedules, verifies and prints a kernel for its target.
[[nodiscard]] GeneratedCode generate_code(const Program& program, Name entrypoint = {},
                                          const CallPromises& promises = {});

}  // namespace polyloom
