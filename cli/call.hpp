#pragma once

#include "command.hpp"
#include "polyloom/executor.hpp"

namespace polyloom::cli {

/// The arguments of a call, from words such as "n=1024" or "a=a.npy" and from the kernel file.
struct Call {
  Call(const std::vector<std::string>& settings, const KernelFile& file, const Executor& executor);

  NamedArguments given;
  std::vector<Array> arrays;  ///< The files' elements.
};

/// The first, if the array has separate axes.
[[nodiscard]] const Slot& slot_for(const Executor& executor, Name variable);

}  // namespace polyloom::cli
