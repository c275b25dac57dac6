#include "call_tensors.hpp"

#include <dlpack/dlpack.h>

#include "lookup.hpp"

namespace polyloom::python {
namespace {

/// Newer than some DLPack headers in use.
constexpr uint8_t dlpack_bool = 6;

DType tensor_type_named(const std::string& name) {
  if (const std::optional<DType> type = find_dtype(name)) return *type;
  throw Error(ErrorKind::ArgumentType, "kernels have no type " + name);
}

DType dlpack_type(const DLDataType& type) {
  std::string kind = "of DLPack's code " + std::to_string(type.code) + " and width ";
  if (type.code == dlpack_bool) return boolean;
  if (type.code == kDLInt) kind = "int";
  if (type.code == kDLUInt) kind = "uint";
  if (type.code == kDLFloat) kind = "float";
  if (type.code == kDLComplex) kind = "complex";
  return tensor_type_named(kind + std::to_string(type.bits)).with_lanes(type.lanes);
}

ArrayView dlpack_view(nb::handle capsule) {
  const auto* managed =
      static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (managed == nullptr) throw nb::python_error();
  const DLTensor& tensor = managed->dl_tensor;
  ArrayView view = {.data = static_cast<char*>(tensor.data) + tensor.byte_offset,
                    .type = dlpack_type(tensor.dtype)};
  const DLDeviceType where = tensor.device.device_type;
  if (where == kDLCUDA || where == kDLCUDAManaged) {
    view.memory = Memory::Cuda;
    view.device = tensor.device.device_id;
  } else if (where != kDLCPU && where != kDLCUDAHost) {
    throw Error(ErrorKind::Unsupported, "a DLPack array must be on the CPU or on a CUDA device");
  }
  for (int axis = 0; axis < tensor.ndim; ++axis) view.shape.push_back(tensor.shape[axis]);
  view.strides = dense_strides(view.type, view.shape);
  for (int axis = 0; tensor.strides != nullptr && axis < tensor.ndim; ++axis) {
    view.strides[axis] = tensor.strides[axis] * view.type.size();
  }
  return view;
}

DType torch_type(const nb::object& dtype) {
  static std::vector<std::pair<nb::handle, DType>> known;  // PyTorch's dtypes are never freed.
  for (const auto& [handle, type] : known) {
    if (handle.is(dtype)) return type;
  }
  const std::string name = nb::str(nb::handle(dtype)).c_str();
  return known.emplace_back(dtype, tensor_type_named(name.substr(name.find('.') + 1))).second;
}

/// Attributes cost a tenth of PyTorch's own DLPack export.
void view_torch(nb::handle tensor, ArrayView& view) {
  static Attribute requires_grad = {"requires_grad"};
  static Attribute is_neg = {"is_neg"};
  static Attribute is_conj = {"is_conj"};
  static Attribute is_cuda = {"is_cuda"};
  static Attribute is_cpu = {"is_cpu"};
  static Attribute get_device = {"get_device"};
  static Attribute data_ptr = {"data_ptr"};
  static Attribute dtype = {"dtype"};
  static Attribute shape = {"shape"};
  static Attribute stride = {"stride"};
  view.type = torch_type(dtype(tensor));
  if (requires_grad(tensor).is(Py_True)) {
    throw Error(ErrorKind::ArgumentValue, "it requires a gradient, which a kernel does not compute",
                {.fix = "pass its detach()"});
  }
  if (is_neg.call(tensor).is(Py_True) ||
      (view.type.is_complex() && is_conj.call(tensor).is(Py_True))) {
    throw Error(ErrorKind::ArgumentValue, "it is a conjugated or negated view",
                {.fix = "pass its clone()"});
  }
  if (is_cuda(tensor).is(Py_True)) {
    view.memory = Memory::Cuda;
    view.device = nb::cast<int>(get_device.call(tensor));
  } else if (!is_cpu(tensor).is(Py_True)) {
    throw Error(ErrorKind::Unsupported, "it is neither on the CPU nor on a CUDA device");
  }
  view.data = to_address(data_ptr.call(tensor));
  take_dims(shape(tensor), view.shape);
  take_dims(stride.call(tensor), view.strides);
  for (size_t axis = 0; axis < view.strides.size(); ++axis) view.strides[axis] *= view.type.size();
}

void view_cupy(nb::handle array, ArrayView& view) {
  static Attribute data = {"data"};
  static Attribute ptr = {"ptr"};
  static Attribute device_id = {"device_id"};
  const nb::object memory = data(array);
  view.memory = Memory::Cuda;
  view.data = to_address(ptr(memory));
  view.device = nb::cast<int>(device_id(memory));
  take_layout(array, view);
}

}  // namespace

bool Tensors::take(nb::handle array, ArrayView& view) {
  static Global torch_tensor = {"torch", "Tensor"};
  static Global cupy_array = {"cupy", "ndarray"};
  Library library = Library::Other;
  if (cupy_array.has_instance(array)) {
    library = Library::CuPy;
    view_cupy(array, view);
  } else if (torch_tensor.has_instance(array)) {
    library = Library::Torch;
    view_torch(array, view);
  } else if (!nb::hasattr(array, "__dlpack__")) {
    return false;
  }
  if (library != Library::Other && !ordinal_) {
    leader_ = library;
    if (view.memory == Memory::Cuda) ordinal_ = view.device;
  }
  if (library == Library::Other || (library != leader_ && view.memory == Memory::Cuda)) {
    guests_.emplace_back(nb::borrow(array), &view);
  }
  return true;
}

void Tensors::connect() {
  static Global torch_stream = {helpers, "torch_stream"};
  static Global cupy_stream = {helpers, "cupy_stream"};
  static Global export_dlpack = {helpers, "export_dlpack"};
  if (ordinal_) {
    stream_ = to_address((leader_ == Library::Torch ? torch_stream : cupy_stream)(*ordinal_));
  }
  for (auto& [guest, view] : guests_) {
    guest = export_dlpack(guest, reinterpret_cast<uintptr_t>(stream_));
    *view = dlpack_view(guest);
    if (view->memory != Memory::Cuda) continue;
    must_finish_ = true;
    if (ordinal_) continue;
    ordinal_ = view->device;
    leader_ = Library::Other;
  }
}

Device Tensors::device() const { return ordinal_ ? Device::cuda(*ordinal_, stream_) : Device(); }

nb::object Tensors::empty(nb::handle dtype, const ArrayView& layout, int64_t bytes,
                          ArrayView& view) const {
  static Global empty_torch = {helpers, "empty_torch"};
  static Global empty_cupy = {helpers, "empty_cupy"};
  const bool is_torch = leader_ == Library::Torch;
  nb::object array = (is_torch ? empty_torch : empty_cupy)(
      ordinal_ ? nb::cast(*ordinal_) : nb::none(), to_tuple(layout.shape), dtype,
      to_tuple(layout.strides), layout.offset, bytes);
  (is_torch ? view_torch : view_cupy)(array, view);
  return array;
}

}  // namespace polyloom::python
