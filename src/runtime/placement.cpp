#include "runtime/placement.hpp"

#include <algorithm>

#include "analysis/in_place.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

/// The addresses from an array's lowest byte to past its highest.
struct Footprint {
  uintptr_t space = 0;
  int64_t begin = 0;
  int64_t end = 0;
  int64_t origin = 0;  ///< Of the element whose indices are all 0.
  const ArrayPlan* array = nullptr;
  const ArrayView* view = nullptr;
};

Footprint footprint_of(const ArrayPlan& array, const ArrayView& view, const Backend& backend) {
  const Place place = view.memory == Memory::Host
                          ? Place{nullptr, reinterpret_cast<intptr_t>(view.data)}
                          : backend.locate(array.name(), view);
  const ByteRange range = byte_range(view);
  return {reinterpret_cast<uintptr_t>(place.space),
          place.address + range.begin,
          place.address + range.end,
          place.address + view.offset,
          &array,
          &view};
}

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
  constraints.push_back(equal_to(in_a + (a.origin - b.origin), in_b));
  return !poly::is_empty(constraints);
}

bool is_same_array(const Footprint& a, const Footprint& b) {
  return a.origin == b.origin && a.view->type == b.view->type && a.view->shape == b.view->shape &&
         a.view->strides == b.view->strides;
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

ArenaVector<char> place_arrays(const Binding& binding, size_t slot_count, const Backend& backend,
                               InPlaceVerdicts& verdicts, Needs& needs, Arena& arena) {
  const Plan& plan = binding.plan();
  ArenaVector<char> is_copied(slot_count, 0, &arena);
  ArenaVector<Footprint> footprints(&arena);
  footprints.reserve(plan.arrays.size());
  for (const ArrayPlan& array : plan.arrays) {
    const ArrayView* view = binding.given(array);
    if (view == nullptr || view->size() == 0) continue;
    footprints.push_back(footprint_of(array, *view, backend));
    is_copied[array.slot] = needs_staging(array, *view, backend) ? 1 : 0;
  }
  std::sort(footprints.begin(), footprints.end(), [](const Footprint& a, const Footprint& b) {
    return std::pair(a.space, a.begin) < std::pair(b.space, b.begin);
  });

  const auto resolve = [&](const Footprint& written, const Footprint& other) {
    if (other.array->is_written) {
      if (!share_a_byte(written, other)) return;
      throw Error(ErrorKind::ArgumentValue,
                  fmt::format("'{}' and '{}' share memory, and the kernel writes to both",
                              written.array->name(), other.array->name()),
                  {.fix = "pass separate arrays"});
    }
    if (is_copied[written.array->slot] != 0 || is_copied[other.array->slot] != 0) return;
    if (is_same_array(written, other) &&
        verdicts.allows(plan.code.kernel, *written.array, *other.array)) {
      needs.promises.disjoint_arrays = false;
    } else {
      is_copied[other.array->slot] = 1;
    }
  };
  for (auto a = footprints.begin(); a != footprints.end(); ++a) {
    for (auto b = a + 1; b != footprints.end() && b->space == a->space && b->begin < a->end; ++b) {
      if (a->array->is_written) {
        resolve(*a, *b);
      } else if (b->array->is_written) {
        resolve(*b, *a);
      }
    }
  }

  for (const ArrayPlan& array : plan.arrays) {
    const ArrayView* view = binding.given(array);
    int64_t start = array.offset ? array.offset(binding.values()) * array.unit : 0;
    if (view != nullptr && is_copied[array.slot] == 0) {
      start += static_cast<int64_t>(address_passed(array, *view));
    } else if (view != nullptr && !array.offset) {
      start += view->offset;
    }
    if (start % 16 != 0) needs.promises.aligned_arrays = false;
  }
  return is_copied;
}

}  // namespace polyloom::runtime
