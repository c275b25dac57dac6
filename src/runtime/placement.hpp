#pragma once

#include <map>
#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/binding.hpp"

namespace polyloom::runtime {

/// Remembers which pairs of arguments may be the same array.
class InPlaceVerdicts {
 public:
  [[nodiscard]] bool allows(const Kernel& kernel, const ArrayPlan& written, const ArrayPlan& read);

 private:
  std::mutex mutex_;
  std::map<std::pair<size_t, size_t>, bool> verdicts_;
};

/// Whether the device cannot use `view` where it is: it is a host array, and either the device is
/// not the CPU or the array is misaligned or padded. Throws for a misaligned device array.
[[nodiscard]] bool needs_staging(const ArrayPlan& array, const ArrayView& view,
                                 const Backend& backend);

/// Decides which arrays the kernel gets a copy of, and sets `aligned_arrays` and `disjoint_arrays`.
///
/// As in NumPy, an input that overlaps an output is read as it was before the call. So it is
/// copied, unless the kernel provably gives that result in place. Outputs that share an element
/// are an error. The result has one flag per slot.
[[nodiscard]] ArenaVector<char> place_arrays(const Binding& binding, size_t slot_count,
                                             const Backend& backend, InPlaceVerdicts& verdicts,
                                             Needs& needs, Arena& arena);

}  // namespace polyloom::runtime
