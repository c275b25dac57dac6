#include "call.hpp"

#include "lookup.hpp"

namespace polyloom::python {
namespace {

Global split_parts = {helpers, "split_parts"};
Global image_layout = {helpers, "image_layout"};
Global empty_opencl = {helpers, "empty_opencl"};
Global to_numpy = {helpers, "to_numpy"};

}  // namespace

CallSite::CallSite(Executor for_kernel, nb::object queue)
    : executor(std::move(for_kernel)), default_queue(std::move(queue)) {
  const std::vector<Slot>& all = executor.slots();
  dtypes.resize(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const auto position = static_cast<int64_t>(i);
    // Keywords in source are interned, and then found by their address alone.
    slots[nb::steal(PyUnicode_InternFromString(all[i].name.str().c_str()))] = position;
    if (all[i].is_output) outputs.push_back({to_python(all[i].name), i});
    const bool is_first = i == 0 || all[i].variable != all[i - 1].variable;
    if (is_first && all[i].part.size() > 0) slots[to_python(all[i].variable)] = -position - 1;
  }
}

PythonCall::PythonCall(CallSite& site)
    : site_(site),
      slots_(site.executor.slots()),
      arena_(stack_, sizeof stack_),
      arguments_(slots_.size(), &arena_),
      held_(slots_.size(), &arena_),
      events_(&arena_) {
  take_queue(site.default_queue);
}

void PythonCall::take_queue(nb::handle queue) {
  if (!queue.is_none()) queue_ = nb::borrow(queue);
}

void PythonCall::take_keyword(nb::handle name, nb::handle value) {
  PyObject* found = PyDict_GetItemWithError(site_.slots.ptr(), name.ptr());
  if (found == nullptr) return take_option(name, value);
  if (value.is_none()) return;
  const Py_ssize_t slot = PyLong_AsSsize_t(found);
  if (slot < 0) return take_parts(static_cast<size_t>(-slot - 1), value);
  take_argument(static_cast<size_t>(slot), value);
}

void PythonCall::take_option(nb::handle name, nb::handle value) {
  const auto is = [&](const char* option) {
    return PyUnicode_CompareWithASCIIString(name.ptr(), option) == 0;
  };
  if (is("queue")) {
    take_queue(value);
  } else if (is("allocator")) {
    if (!value.is_none()) allocator_ = value;
  } else if (is("out_host")) {
    if (!value.is_none()) out_host_ = static_cast<bool>(nb::bool_(value));
  } else if (is("wait_for")) {
    if (value.is_none()) return;
    for (const nb::handle event : value) events_.push_back(nb::borrow(event));
  } else {
    static_cast<void>(site_.executor.slot_of(nb::cast<Name>(name)));
  }
}

void PythonCall::take_parts(size_t first_slot, nb::handle parts) {
  const Slot& first = slots_[first_slot];
  nb::list counts;
  size_t separate = 0;
  for (const Axis& axis : site_.executor.kernel().arguments.at(first.variable).axes) {
    const bool is_separate = axis.layout.kind == AxisLayout::Kind::Separate;
    counts.append(is_separate ? to_python(first.part_counts[separate++]) : nb::none());
  }
  const nb::object listed = split_parts(first.variable, parts, counts);
  size_t slot = first_slot;
  for (const nb::handle part : listed) take_argument(slot++, part);
}

void PythonCall::take_argument(size_t slot, nb::handle value) {
  held_[slot].object = nb::borrow(value);
  const bool is_value = slots_[slot].role == Variable::Role::Value;
  if (!naming(slots_[slot].name, [&] { return view_argument(slot); })) {
    throw Error(ErrorKind::ArgumentType, "'" + slots_[slot].name.str() + "' must be " +
                                             (is_value ? "a number" : "an array") + ", not " +
                                             nb::inst_name(value).c_str());
  }
  if (!is_value) origins_ |= 1U << static_cast<unsigned>(held_[slot].origin);
}

bool PythonCall::view_argument(size_t slot) {
  auto& [object, origin] = held_[slot];
  if (take_host_argument(object, arguments_[slot])) {
    origin = Origin::Host;
    return true;
  }
  ArrayView& view = arguments_[slot].emplace<ArrayView>();
  if (is_opencl_array(object)) {
    origin = Origin::OpenCL;
    view_opencl(object, view);
    for (const nb::handle event : events_of(object)) events_.push_back(nb::borrow(event));
    if (!queue_) take_queue(nb::getattr(object, "queue"));
  } else if (tensors_.take(object, view)) {
    origin = Origin::Tensor;
  } else if (nb::hasattr(object, "get_image_info")) {
    origin = Origin::Image;
    view_numpy(image_layout(object), view);
    view.memory = Memory::OpenCLImage;
    view.data = opencl_handle(object);
    view.strides = dense_strides(view.type, view.shape);
    view.read_only = false;
  }
  return origin != Origin::None;
}

Device PythonCall::choose_device() {
  if (queue_) {
    if (!queue_.is(site_.queue)) {
      const Device device = device_of_queue(queue_);
      // The old queue is released last, since that may let another thread run.
      const nb::object old = std::exchange(site_.queue, queue_);
      site_.queue_device = device;
      return device;
    }
    return site_.queue_device;
  }
  if (has(Origin::OpenCL) || has(Origin::Image) || allocator_ || !events_.empty()) {
    throw Error(ErrorKind::ArgumentType, "this call needs a pyopencl queue as its first argument");
  }
  const Target::Language language = site_.executor.kernel().target.language;
  const bool takes_cuda =
      language == Target::Language::Default || language == Target::Language::Cuda;
  return takes_cuda ? tensors_.device() : Device();
}

PythonCall::Origin PythonCall::output_origin() const {
  if (out_host_.value_or(false)) return Origin::Host;
  if (has(Origin::OpenCL) || has(Origin::Image)) return Origin::OpenCL;
  if (tensors_.can_allocate()) return Origin::Tensor;
  const bool wants_device = out_host_.has_value() || !(has(Origin::Host) || has(Origin::Tensor));
  return queue_ && wants_device ? Origin::OpenCL : Origin::Host;
}

ArrayView PythonCall::output(size_t slot, const ArrayView& layout, int64_t bytes) {
  const nb::gil_scoped_acquire gil;
  if (site_.dtypes[slot].first != layout.type) {
    site_.dtypes[slot] = {layout.type, to_python(layout.type)};
  }
  const nb::object dtype = site_.dtypes[slot].second;
  Held& held = held_[slot];
  held.origin = output_origin();
  ArrayView made;
  if (held.origin == Origin::Host) {
    held.object = empty_numpy(dtype, layout, bytes);
    view_numpy(held.object, made);
  } else if (held.origin == Origin::OpenCL) {
    held.object =
        empty_opencl(queue_, allocator_ ? allocator_ : nb::handle(Py_None), to_tuple(layout.shape),
                     dtype, to_tuple(layout.strides), layout.offset, bytes);
    view_opencl(held.object, made);
  } else {
    held.object = tensors_.empty(dtype, layout, bytes, made);
  }
  ArrayView view = layout;
  view.memory = made.memory;
  view.data = static_cast<char*>(made.data) + (made.offset - layout.offset);
  return view;
}

std::optional<ArrayView> PythonCall::temporary(int64_t bytes) {
  if (!allocator_) return std::nullopt;
  const nb::gil_scoped_acquire gil;
  ArrayView view;
  view_opencl_memory(temporaries_.emplace_back(allocator_(bytes)), view);
  // Shared memory could be freed while the kernel still runs.
  return view.memory == Memory::OpenCL ? std::optional(view) : std::nullopt;
}

nb::object PythonCall::run() {
  tensors_.connect();
  const Device device = choose_device();
  std::pmr::vector<void*> wait_for(&arena_);
  wait_for.reserve(events_.size());
  for (const nb::object& event : events_) wait_for.push_back(opencl_handle(event));

  Event event;
  {
    const nb::gil_scoped_release released;
    event = site_.executor.run(arguments_, device, *this, wait_for);
    if (tensors_.must_finish()) device.finish();
  }
  const nb::object published = queue_ ? publish(event) : nb::none();

  if (site_.executor.kernel().options.return_dict) {
    const nb::dict outputs;
    for (const CallSite::Output& output : site_.outputs) {
      outputs[output.name] = result_of(output.slot);
    }
    return nb::make_tuple(published, outputs);
  }
  const auto outputs = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(site_.outputs.size())));
  for (size_t i = 0; i < site_.outputs.size(); ++i) {
    PyTuple_SET_ITEM(outputs.ptr(), i, result_of(site_.outputs[i].slot).release().ptr());
  }
  return nb::make_tuple(published, outputs);
}

/// Makes the event known to pyopencl, and to the arrays that were written.
nb::object PythonCall::publish(const Event& event) {
  nb::object published = wrap_event(event.get());
  for (size_t slot = 0; slot < held_.size(); ++slot) {
    if (held_[slot].origin == Origin::OpenCL && slots_[slot].is_written) {
      add_event(held_[slot].object, published, events_);
    }
  }
  return published;
}

nb::object PythonCall::result_of(size_t slot) const {
  const Held& held = held_[slot];
  if (!out_host_.value_or(false) || held.origin == Origin::Host || held.origin == Origin::Image) {
    return held.object;
  }
  return to_numpy(held.object, queue_ ? queue_ : nb::none());
}

}  // namespace polyloom::python
