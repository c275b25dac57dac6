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
  // By the descriptor's code.
  static constexpr auto numbers = [] {
    static_assert(sizeof(long) == 8);
    std::array<std::pair<DType::Kind, uint8_t>, 256> table = {};
    table['?'] = {Bool, 8};
    for (const auto& [code, bits] :
         {std::pair('b', 8), {'h', 16}, {'i', 32}, {'l', 64}, {'q', 64}}) {
      table[code] = {Int, bits};
      table[code - 'a' + 'A'] = {UInt, bits};
    }
    table['e'] = {Float, 16};
    table['f'] = {Float, 32};
    table['d'] = {Float, 64};
    table['F'] = {Complex, 64};
    table['D'] = {Complex, 128};
    return table;
  }();
  if (const auto [kind, bits] = numbers[static_cast<uint8_t>(descriptor.code)]; kind != Unknown) {
    type = {kind, bits};
  } else {
    from_python(dtype, type);
  }
}

void take_dims(const nb::object& sequence, Dims& dims) {
  const nb::object tuple = PyTuple_Check(sequence.ptr()) ? sequence : nb::tuple(sequence);
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple.ptr()); ++i) {
    dims.push_back(to_integer(PyTuple_GET_ITEM(tuple.ptr(), i)));
  }
}

nb::list events_of(nb::handle array) {
  static Attribute events = {"events"};
  nb::object list = events(array);
  if (!PyList_Check(list.ptr())) reject(list, "a list of events");
  return nb::steal<nb::list>(list.release());
}

/// Views the number in a NumPy scalar, which follows its head. Returns false for other values.
bool view_numpy_number(nb::handle scalar, ArrayView& view) {
  static Attribute dtype = {"dtype"};
  take_dtype(dtype(scalar), view.type);
  view.data = scalar.ptr() + 1;
  return view.type.is_number() && !view.type.is_vector();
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

void require_no_mask(nb::handle array) {
  static Global masked_array = {"numpy.ma", "MaskedArray"};
  static Global is_masked = {"numpy.ma", "is_masked"};
  if (!masked_array.has_instance(array) || !nb::cast<bool>(is_masked(array))) return;
  throw Error(ErrorKind::ArgumentValue, "a kernel would ignore the mask of this array",
              {.fix = "pass its filled(...) or its data"});
}

}  // namespace

ArrayView& blank_view(CallArgument& argument) {
  auto* view = std::get_if<ArrayView>(&argument);
  if (view == nullptr) return argument.emplace<ArrayView>();
  view->memory = Memory::Host;
  view->data = nullptr;
  view->offset = 0;
  view->shape.clear();
  view->strides.clear();
  view->read_only = false;
  view->device = 0;
  return *view;
}

int64_t to_integer(nb::handle object) {
  const int64_t value = PyLong_AsLong(object.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

void* to_address(nb::handle integer) {
  void* address = PyLong_AsVoidPtr(integer.ptr());
  if (address == nullptr && PyErr_Occurred() != nullptr) throw nb::python_error();
  return address;
}

void take_layout(nb::handle array, ArrayView& view, bool is_dense) {
  static Attribute dtype = {"dtype"};
  static Attribute shape = {"shape"};
  static Attribute strides = {"strides"};
  take_dtype(dtype(array), view.type);
  take_dims(shape(array), view.shape);
  if (is_dense) {
    view.strides = dense_strides(view.type, view.shape);
  } else {
    take_dims(strides(array), view.strides);
  }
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
  view.offset = to_integer(offset(array));
  take_layout(array, view);
}

void take_events(nb::handle array, std::vector<nb::object>& events) {
  const nb::list pending = events_of(array);
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(pending.ptr()); ++i) {
    events.push_back(nb::borrow(PyList_GET_ITEM(pending.ptr(), i)));
  }
}

nb::object wrap_event(void* event) {
  static nb::handle from_int_ptr;
  if (!from_int_ptr) from_int_ptr = nb::getattr(opencl_event.get(), "from_int_ptr").release();
  return from_int_ptr(reinterpret_cast<intptr_t>(event));
}

void add_event(nb::handle array, nb::handle event, std::span<const nb::object> awaited) {
  nb::list pending = events_of(array);
  pending.append(event);  // First, since a list that becomes empty frees its memory.
  for (size_t i = pending.size() - 1; i-- > 0;) {
    const nb::handle old = PyList_GET_ITEM(pending.ptr(), i);
    const auto is_old = [&](const nb::object& other) { return other.is(old); };
    // Freeing the subclass that guards a host buffer would block.
    if (old.type().is(opencl_event.get()) && std::any_of(awaited.begin(), awaited.end(), is_old)) {
      nb::del(pending[i]);
    }
  }
}

bool take_host_argument(nb::object& object, CallArgument& argument, Variable::Role role) {
  static Global numpy_array = {"numpy", "ndarray"};
  static Global numpy_scalar = {"numpy", "generic"};
  static Global as_array = {"numpy", "asarray"};
  PyObject* raw = object.ptr();
  if (!PyLong_CheckExact(raw) && !PyFloat_CheckExact(raw)) {
    const bool is_array = numpy_array.has_instance(object);
    if (is_array) require_no_mask(object);
    if (is_array || numpy_scalar.has_instance(object)) {
      if (!is_array) {
        if (role == Variable::Role::Value && view_numpy_number(object, blank_view(argument))) {
          return true;
        }
        object = as_array(object);
      }
      view_numpy(object, blank_view(argument));
      return true;
    }
    static Global real = {"builtins", "float"};
    static Global complex = {"builtins", "complex"};
    if (!PyLong_Check(raw) && !real.has_instance(raw) && !complex.has_instance(raw)) return false;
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

NewArray describe_new_array(const ArrayView& layout, int64_t bytes) {
  return {to_tuple(layout.shape), to_python(layout.type),
          nb::make_tuple(to_tuple(layout.strides), layout.offset, bytes),
          bytes == layout.size() * layout.type.size() &&
              layout.strides == dense_strides(layout.type, layout.shape)};
}

nb::object empty_numpy(const NewArray& array) {
  static Global plain = {"numpy", "empty"};
  static Global strided = {helpers, "empty_numpy"};
  return array.is_plain ? plain(array.shape, array.dtype)
                        : strided(array.shape, array.dtype, array.memory);
}

nb::object empty_opencl(const NewArray& array, nb::handle context, nb::handle queue,
                        nb::handle allocator) {
  static Global empty = {helpers, "empty_opencl"};
  return empty(array.shape, array.dtype, array.memory, context, queue,
               allocator ? allocator : Py_None);
}

}  // namespace polyloom::python
