#include "runtime/placement.hpp"

#include <algorithm>

#include "analysis/in_place.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

/// Exact, so that two blocks of columns of one matrix do not count.
bool share_a_byte(const Footprint& a, const Footprint& b) {
  Conjunction constraints;
  size_t variable_count = 0;
  const auto any_below = [&](int64_t count) {
    Affine index(Name(fmt::format("i{}", variable_count++)));
    constraints.insert(constraints.end(), {at_least(index, 0), less_than(index, count)});
    return index;
  };
  const auto any_byte = [&](const ArrayView& view) {
    Affine byte = any_below(view.type.size());
    for (size_t axis = 0; axis < view.shape.size(); ++axis) {
      byte += any_below(view.shape[axis]) * view.strides[axis];
    }
    return byte;
  };
  const Affine in_a = any_byte(*a.view);
  const Affine in_b = any_byte(*b.view);
  constraints.push_back(equal_to(in_a + (a.origin() - b.origin()), in_b));
  return !poly::is_empty(constraints);
}

bool is_same_array(const Footprint& a, const Footprint& b) {
  return a.origin() == b.origin() && a.view->type == b.view->type &&
         a.view->shape == b.view->shape && a.view->strides == b.view->strides;
}

/// The address that the kernel gets. OpenCL's buffers are aligned for every type.
uintptr_t address_passed(const ArrayPlan& array, const ArrayView& view) {
  if (!is_pointer(view.memory)) return 0;
  return reinterpret_cast<uintptr_t>(view.data) + (array.offset ? 0 : view.offset);
}

}  // namespace

bool InPlaceVerdicts::allows(const Kernel& kernel, const ArrayPlan& written,
                             const ArrayPlan& read) {
  const std::lock_guard lock(mutex_);
  const std::pair key(written.slot, read.slot);
  if (const auto found = verdicts_.find(key); found != verdicts_.end()) return found->second;
  return verdicts_[key] = is_safe_in_place(kernel, written.name(), read.name());
}

bool needs_staging(const ArrayPlan& array, const ArrayView& view, const Backend& backend) {
  const bool is_aligned = (address_passed(array, view) & (array.alignment - 1)) == 0;
  if (view.memory == Memory::Host) {
    // A whole vector is stored at once, and its padding is not the caller's to lose.
    const bool has_padding =
        array.unit != array.element_size && byte_range(view).end % array.unit != 0;
    return !is_aligned || has_padding || backend.memory() != Memory::Host;
  }
  if (is_aligned) return false;
  throw Error(
      ErrorKind::ArgumentValue,
      fmt::format("'{}' must start on a multiple of {} bytes", array.name(), array.alignment),
      {.fix = "pass a copy"});
}

void Placement::measure(const Binding& binding, size_t slot_count) {
  is_copied_.resize(slot_count);
  footprints_.clear();
  for (const ArrayPlan& array : binding.plan().arrays) {
    const ArrayView* view = binding.given(array);
    if (view != nullptr && view->size() != 0) {
      footprints_.push_back({&array, view, byte_range(*view)});
    } else {
      is_copied_[array.slot] = 0;
    }
  }
}

void Placement::place(const Binding& binding, const Backend& backend, InPlaceVerdicts& verdicts,
                      Needs& needs) {
  for (Footprint& footprint : footprints_) {
    const ArrayView& view = *footprint.view;
    const Place place = view.memory == Memory::Host
                            ? Place{nullptr, reinterpret_cast<intptr_t>(view.data)}
                            : backend.locate(footprint.array->name(), view);
    if (place.is_read_only && footprint.array->is_written) throw_read_only(footprint.array->name());
    footprint.space = reinterpret_cast<uintptr_t>(place.space);
    footprint.data = place.address;
    is_copied_[footprint.array->slot] = needs_staging(*footprint.array, view, backend) ? 1 : 0;
  }
  const auto is_lower = [](const Footprint& a, const Footprint& b) {
    return a.space != b.space ? a.space < b.space : a.begin() < b.begin();
  };
  // The last call's order is likely to hold.
  if (!std::is_sorted(footprints_.begin(), footprints_.end(), is_lower)) {
    std::sort(footprints_.begin(), footprints_.end(), is_lower);
  }
  const Plan& plan = binding.plan();
  for (auto a = footprints_.begin(), end = footprints_.end(); a != end; ++a) {
    for (auto b = a + 1; b != end && b->space == a->space && b->begin() < a->end(); ++b) {
      const auto [written, other] = a->array->is_written ? std::pair(a, b) : std::pair(b, a);
      if (written->array->is_written &&
          resolve_overlap(*written, *other, plan.code.kernel, verdicts)) {
        needs.promises.disjoint_arrays = false;
      }
    }
  }

  for (const ArrayPlan& array : plan.arrays) {
    const ArrayView* view = binding.given(array);
    int64_t start = array.offset ? array.offset(binding.values()) * array.unit : 0;
    if (view != nullptr && !is_copied(array)) {
      start += static_cast<int64_t>(address_passed(array, *view));
    } else if (view != nullptr && !array.offset) {
      start += view->offset;
    }
    if (start % 16 != 0) needs.promises.aligned_arrays = false;
  }
}

bool Placement::resolve_overlap(const Footprint& written, const Footprint& other,
                                const Kernel& kernel, InPlaceVerdicts& verdicts) {
  if (other.array->is_written) {
    if (!share_a_byte(written, other)) return false;
    throw Error(ErrorKind::ArgumentValue,
                fmt::format("'{}' and '{}' share memory, and the kernel writes to both",
                            written.array->name(), other.array->name()),
                {.fix = "pass separate arrays"});
  }
  if (is_copied(*written.array) || is_copied(*other.array)) return false;
  if (is_same_array(written, other) && verdicts.allows(kernel, *written.array, *other.array)) {
    return true;
  }
  is_copied_[other.array->slot] = 1;
  return false;
}

}  // namespace polyloom::runtime
