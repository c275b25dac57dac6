#include "polyloom/array.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/memory.hpp"
#include "support/text.hpp"

namespace polyloom {

void Dims::throw_too_many() {
  throw Error(ErrorKind::Limit,
              fmt::format("an array that is passed to a kernel has at most {} axes", max_size));
}

std::string to_string(const Dims& dims) {
  std::vector<std::string> parts;
  for (const int64_t value : dims) parts.push_back(std::to_string(value));
  return fmt::format("({}{})", join(parts, ", "), parts.size() == 1 ? "," : "");
}

Dims dense_strides(const DType& type, const Dims& shape) {
  Dims strides = shape;
  int64_t stride = type.size();
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    if (shape[axis] < 0 ||
        __builtin_mul_overflow(stride, std::max<int64_t>(shape[axis], 1), &stride)) {
      throw Error(ErrorKind::ArgumentValue, "no array can have the shape " + to_string(shape));
    }
  }
  return strides;
}

ByteRange byte_range(const ArrayView& view) {
  ByteRange range = {view.offset, view.offset + view.type.size()};
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] == 0) return {view.offset, view.offset};
    const int64_t reach = (view.shape[axis] - 1) * view.strides[axis];
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

bool ArrayView::is_dense() const {
  const ByteRange range = byte_range(*this);
  return range.begin == offset && range.end - range.begin == size() * type.size() &&
         runtime::has_distinct_elements(*this);
}

void* ArrayView::dense_data(const DType& expected) const {
  if (type != expected) {
    throw Error(ErrorKind::ArgumentType,
                fmt::format("the array holds {}, not {}", to_string(type), to_string(expected)));
  }
  if (memory != Memory::Host || !is_dense()) {
    throw Error(ErrorKind::ArgumentValue, "only a dense host array has a run of values");
  }
  return runtime::byte_at(*this, offset);
}

Array Array::zeros(const DType& type, const Dims& shape) {
  return zeros_like({.type = type, .shape = shape, .strides = dense_strides(type, shape)});
}

Array Array::zeros_like(const ArrayView& layout) {
  Array array = {runtime::at_start(layout)};
  const int64_t bytes = runtime::buffer_size(array);
  array.memory = Memory::Host;
  array.owner = runtime::allocate_on_host(bytes);
  array.data = std::memset(array.owner.get(), 0, static_cast<size_t>(bytes));
  return array;
}

void copy_elements(const ArrayView& to, const ArrayView& from) {
  if (to.type != from.type || to.memory != Memory::Host || from.memory != Memory::Host) {
    throw Error(ErrorKind::ArgumentType, "elements are copied between host arrays of one type");
  }
  runtime::ElementCursor target(to);
  runtime::ElementCursor source(from);
  const auto bytes = static_cast<size_t>(to.type.size());
  for (int64_t left = std::min(to.size(), from.size()); left > 0; --left) {
    std::memcpy(target.next(), source.next(), bytes);
  }
}

}  // namespace polyloom
