#pragma once

#include <vector>

#include "bindings.hpp"
#include "polyloom/executor.hpp"

/// Views of NumPy and pyopencl arrays. None copies an element or keeps the array alive.
namespace polyloom::python {

inline constexpr const char* helpers = "polyloom._arrays";

/// Runs `take`, whose errors say "it", and names the argument in them.
template <class Take>
bool naming(Name argument, const Take& take) {
  try {
    return take();
  } catch (const Error& error) {
    throw Error(error.kind(), "cannot pass '" + argument.str() + "': " + error.message(),
                error.details());
  }
}

[[nodiscard]] void* to_address(nb::handle integer);
void take_dims(nb::handle sequence, Dims& dims);
/// From the attributes `dtype`, `shape` and `strides`, which mean what they do in NumPy.
void take_layout(nb::handle array, ArrayView& view);

[[nodiscard]] bool is_opencl_array(nb::handle object);

void view_numpy(nb::handle array, ArrayView& view);
void view_opencl(nb::handle array, ArrayView& view);
/// Sets `memory` and `data` from a pyopencl buffer or pointer to shared memory.
void view_opencl_memory(nb::handle memory, ArrayView& view);

/// Takes a Python number, or a NumPy array or scalar. A scalar becomes an array, which `object`
/// then holds. Returns false for anything else.
[[nodiscard]] bool take_host_argument(nb::object& object, CallArgument& argument);

/// Numbers and NumPy arrays by name, and the objects that hold their memory.
struct HostArguments {
  NamedArguments values;
  std::vector<nb::object> held;
};
[[nodiscard]] HostArguments take_host_arguments(const nb::dict& parameters);

/// The `int_ptr` of a pyopencl object.
[[nodiscard]] void* opencl_handle(nb::handle object);
/// The pending events of a pyopencl array.
[[nodiscard]] nb::list events_of(nb::handle array);
/// `event` takes the place of those that it has `awaited`. pyopencl's own method would let the list
/// grow, and then block.
void add_event(nb::handle array, nb::handle event, std::span<const nb::object> awaited);
/// A `pyopencl.Event` with a reference of its own to a `cl_event`.
[[nodiscard]] nb::object wrap_event(void* event);
[[nodiscard]] Device device_of_queue(nb::handle queue);

[[nodiscard]] nb::tuple to_tuple(const Dims& dims);
/// A NumPy array for `Allocator::output`.
[[nodiscard]] nb::object empty_numpy(nb::handle dtype, const ArrayView& layout, int64_t bytes);

}  // namespace polyloom::python
