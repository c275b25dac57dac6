#include "runtime/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "support/strides.hpp"
#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

/// The widest vector: 16 lanes of 8 bytes.
constexpr int64_t widest_vector = 128;

}  // namespace

std::shared_ptr<void> allocate_on_host(int64_t bytes, int64_t alignment) {
  void* data = nullptr;
  const auto boundary = static_cast<size_t>(std::max(alignment, widest_vector));
  if (posix_memalign(&data, boundary, static_cast<size_t>(std::max<int64_t>(bytes, 1))) != 0) {
    throw Error(ErrorKind::Limit, fmt::format("there is not enough memory for {} bytes", bytes));
  }
  // So large a block is mapped anew each time, and small pages would take longer than its use.
  constexpr size_t huge_page = size_t{2} << 20U;
  void* first = data;
  auto room = static_cast<size_t>(std::max<int64_t>(bytes, 0));
  if (room >= 2 * huge_page && std::align(huge_page, huge_page, first, room) != nullptr)
    madvise(first, room, MADV_HUGEPAGE);
  return {data, std::free};
}

ArrayView at_start(ArrayView layout) {
  layout.data = nullptr;
  layout.read_only = false;
  layout.offset -= byte_range(layout).begin;
  return layout;
}

int64_t buffer_size(const ArrayView& view) {
  return (byte_range(view).end / widest_vector + 1) * widest_vector;
}

bool has_distinct_elements(const ArrayView& view) {
  return view.size() == 0 || are_strides_apart(view.shape, view.strides, view.type.size());
}

}  // namespace polyloom::runtime
