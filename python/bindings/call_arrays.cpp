#include "call_arrays.hpp"

#include <algorithm>

#include "lookup.hpp"

namespace polyloom::python {
namespace {

/// The leading fields of NumPy's structs, which its ABI fixes. Reading them costs a tenth of the
/// buffer protocol.
struct NumpyDescriptor {
  PyObject head;
  PyObject* scalar_type;
  char kind;
  char code;
  char byte_order;
};

struct NumpyArray {
  PyObject head;
  char* data;
  int rank;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  PyObject* base;
  PyObject* descriptor;
  unsigned flags;
};

constexpr unsigned numpy_writeable = 0x400;

Global opencl_event = {"pyopencl", "Event"};

void take_dtype(nb::handle dtype, DType& type) {
  using enum DType::Kind;
  const auto& descriptor = *reinterpret_cast<const NumpyDescriptor*>(dtype.ptr());
  if (descriptor.byte_order == '>') {
    throw Error(ErrorKind::ArgumentType, "it is big-endian", {.fix = "convert it with astype"});
  }
  static constexpr std::string_view codes = "dfilqhbILQHBe?FD";
  static constexpr std::array<uint8_t, codes.size()> bits = {64, 32, 32, 64, 64, 16, 8,  32,
                                                             64, 64, 16, 8,  16, 8,  64, 128};
  static constexpr std::array<DType::Kind, codes.size()> kinds = {
      Float, Float, Int,  Int,  Int,   Int,  Int,     UInt,
      UInt,  UInt,  UInt, UInt, Float, Bool, Complex, Complex};
  static_assert(sizeof(long) == 8);
  if (const size_t at = codes.find(descriptor.code); at != std::string_view::npos) {
    type = {kinds[at], bits[at]};
  } else {
    from_python(dtype, type);
  }
}

void take_integer(nb::handle object, Scalar& scalar) {
  int overflow = 0;
  scalar.integer = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return;
  scalar.type = uint64;
  scalar.integer = static_cast<int64_t>(PyLong_AsUnsignedLongLong(object.ptr()));
  if (PyErr_Occurred() == nullptr) return;
  PyErr_Clear();
  throw Error(ErrorKind::ArgumentValue, "it does not fit 64 bits");
}

}  // namespace

void* to_address(nb::handle integer) {
  void* address = PyLong_AsVoidPtr(integer.ptr());
  if (address == nullptr && PyErr_Occurred() != nullptr) throw nb::python_error();
  return address;
}

void take_dims(nb::handle sequence, Dims& dims) {
  for (const nb::handle item :
       PyTuple_Check(sequence.ptr()) ? nb::borrow<nb::tuple>(sequence) : nb::tuple(sequence)) {
    int64_t value = 0;
    from_python(item, value);
    dims.push_back(value);
  }
}

void take_layout(nb::handle array, ArrayView& view) {
  static Attribute dtype = {"dtype"};
  static Attribute shape = {"shape"};
  static Attribute strides = {"strides"};
  take_dtype(dtype(array), view.type);
  take_dims(shape(array), view.shape);
  take_dims(strides(array), view.strides);
}

bool is_opencl_array(nb::handle object) {
  static Global opencl_array = {"pyopencl.array", "Array"};
  return opencl_array.has_instance(object);
}

void view_numpy(nb::handle array, ArrayView& view) {
  const auto& fields = *reinterpret_cast<const NumpyArray*>(array.ptr());
  view.data = fields.data;
  view.read_only = (fields.flags & numpy_writeable) == 0;
  take_dtype(fields.descriptor, view.type);
  for (int axis = 0; axis < fields.rank; ++axis) {
    view.shape.push_back(fields.shape[axis]);
    view.strides.push_back(fields.strides[axis]);
  }
}

HostArguments take_host_arguments(const nb::dict& parameters) {
  HostArguments arguments;
  for (const auto [name, value] : parameters) {
    auto& entry = arguments.values.emplace_back(nb::cast<Name>(name), CallArgument());
    nb::object& object = arguments.held.emplace_back(nb::borrow(value));
    if (!naming(entry.first, [&] { return take_host_argument(object, entry.second); })) {
      reject(value, "a number or a NumPy array");
    }
  }
  return arguments;
}

void* opencl_handle(nb::handle object) {
  static Attribute int_ptr = {"int_ptr"};
  return to_address(int_ptr(object));
}

void view_opencl_memory(nb::handle memory, ArrayView& view) {
  static Global buffer = {"pyopencl", "MemoryObjectHolder"};
  view.memory = Memory::OpenCL;
  if (buffer.has_instance(memory)) {
    view.data = opencl_handle(memory);
  } else if (!memory.is_none()) {
    view.memory = Memory::OpenCLShared;
    view.data = to_address(nb::getattr(memory, "svm_ptr"));
  }
}

void view_opencl(nb::handle array, ArrayView& view) {
  static Attribute base_data = {"base_data"};
  static Attribute offset = {"offset"};
  view_opencl_memory(base_data(array), view);
  from_python(offset(array), view.offset);
  take_layout(array, view);
}

nb::list events_of(nb::handle array) {
  static Attribute events = {"events"};
  return nb::cast<nb::list>(events(array));
}

nb::object wrap_event(void* event) {
  static Attribute from_int_ptr = {"from_int_ptr"};
  return from_int_ptr(opencl_event.get())(reinterpret_cast<intptr_t>(event));
}

void add_event(nb::handle array, nb::handle event, std::span<const nb::object> awaited) {
  nb::list pending = events_of(array);
  for (size_t i = pending.size(); i-- > 0;) {
    const nb::handle old = PyList_GET_ITEM(pending.ptr(), i);
    const auto is_old = [&](const nb::object& other) { return other.is(old); };
    // Freeing the subclass that guards a host buffer would block.
    if (old.type().is(opencl_event.get()) && std::any_of(awaited.begin(), awaited.end(), is_old)) {
      nb::del(pending[i]);
    }
  }
  pending.append(event);
}

bool take_host_argument(nb::object& object, CallArgument& argument) {
  static Global numpy_array = {"numpy", "ndarray"};
  static Global numpy_scalar = {"numpy", "generic"};
  static Global as_array = {"numpy", "asarray"};
  PyObject* raw = object.ptr();
  if (!PyLong_CheckExact(raw) && !PyFloat_CheckExact(raw)) {
    const bool is_array = numpy_array.has_instance(object);
    if (is_array || numpy_scalar.has_instance(object)) {
      if (!is_array) object = as_array(object);
      view_numpy(object, argument.emplace<ArrayView>());
      return true;
    }
    if (!PyLong_Check(raw) && !PyFloat_Check(raw) && !PyComplex_Check(raw)) return false;
  }
  Scalar& scalar = argument.emplace<Scalar>();
  scalar.is_weak = true;
  if (PyLong_Check(raw)) {
    take_integer(object, scalar);
    if (PyBool_Check(raw)) scalar.type = boolean;
  } else if (PyFloat_Check(raw)) {
    scalar.type = float64;
    scalar.real = PyFloat_AS_DOUBLE(raw);
  } else {
    scalar.type = complex128;
    scalar.real = PyComplex_RealAsDouble(raw);
    scalar.imaginary = PyComplex_ImagAsDouble(raw);
  }
  return true;
}

Device device_of_queue(nb::handle queue) {
  static Global opencl_library = {helpers, "opencl_library"};
  std::string library;
  from_python(opencl_library(queue), library);
  prefer_opencl_library(library);
  return Device::opencl_queue(opencl_handle(queue));
}

nb::tuple to_tuple(const Dims& dims) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(dims.size())));
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    PyTuple_SET_ITEM(tuple.ptr(), axis, to_python(dims[axis]).release().ptr());
  }
  return tuple;
}

nb::object empty_numpy(nb::handle dtype, const ArrayView& layout, int64_t bytes) {
  static Global empty = {"numpy", "empty"};
  static Global empty_strided = {helpers, "empty_numpy"};
  if (bytes == layout.size() * layout.type.size() &&
      layout.strides == dense_strides(layout.type, layout.shape)) {
    return empty(to_tuple(layout.shape), dtype);
  }
  return empty_strided(to_tuple(layout.shape), dtype, to_tuple(layout.strides), layout.offset,
                       bytes);
}

}  // namespace polyloom::python
