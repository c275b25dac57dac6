#include <nanobind/nanobind.h>
#include <structmember.h>

#include "call.hpp"
#include "polyloom/cache.hpp"
#include "polyloom/trial.hpp"

namespace polyloom::python {
namespace {

/// A plain Python type, because only vectorcall passes keywords without building a dict.
struct ExecutorObject {
  PyObject head;
  vectorcallfunc call;
  CallSite* site;
  PyObject* unit;
  PyObject* entrypoint;
};

thread_local std::exception_ptr pending_exception;
nb::handle raise_pending;  // A bound function, so that nanobind translates what it throws.
nb::handle executor_type;

PyObject* call_executor(PyObject* self, PyObject* const* values, size_t count_and_flag,
                        PyObject* names) {
  try {
    const Py_ssize_t count = PyVectorcall_NARGS(count_and_flag);
    if (count > 1) {
      throw Error(ErrorKind::ArgumentType, "a kernel takes its arguments by name",
                  {.fix = "write knl(a=a), or knl(queue, a=a)"});
    }
    PythonCall call(*reinterpret_cast<ExecutorObject*>(self)->site);
    if (count == 1) call.take_queue(values[0]);
    for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
      call.take_keyword(PyTuple_GET_ITEM(names, i), values[count + i]);
    }
    return call.run().release().ptr();
  } catch (...) {
    pending_exception = std::current_exception();
  }
  return PyObject_CallNoArgs(raise_pending.ptr());
}

void free_executor(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  const auto* executor = reinterpret_cast<ExecutorObject*>(self);
  delete executor->site;
  Py_DECREF(executor->unit);
  Py_DECREF(executor->entrypoint);
  PyObject_Free(self);
  Py_DECREF(type);
}

nb::object make_executor_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(ExecutorObject, call), READONLY, nullptr},
      {"t_unit", T_OBJECT, offsetof(ExecutorObject, unit), READONLY, nullptr},
      {"entrypoint", T_OBJECT, offsetof(ExecutorObject, entrypoint), READONLY, nullptr},
      {}};
  static char description[] = "A callable that compiles and runs one kernel.";
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(free_executor)},
                         {Py_tp_members, members},
                         {Py_tp_doc, description},
                         {}};
  PyType_Spec spec = {"polyloom.ExecutorBase", sizeof(ExecutorObject), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE |
                          Py_TPFLAGS_DISALLOW_INSTANTIATION,
                      slots};
  return nb::steal(PyType_FromSpec(&spec));
}

nb::object make_executor(nb::object unit, Name entrypoint, nb::object queue) {
  const auto& program = nb::cast<const Program&>(unit.attr("_program"));
  auto site = std::make_unique<CallSite>(Executor(program, entrypoint), std::move(queue));
  nb::object name = to_python(program.entrypoint(entrypoint).name);
  auto* made = PyObject_New(ExecutorObject, reinterpret_cast<PyTypeObject*>(executor_type.ptr()));
  if (made == nullptr) throw nb::python_error();
  made->call = call_executor;
  made->site = site.release();
  made->unit = unit.release().ptr();
  made->entrypoint = name.release().ptr();
  return nb::steal(&made->head);
}

const Executor& executor_in(nb::handle object) {
  if (!object.type().is(executor_type)) reject(object, "an executor");
  return reinterpret_cast<ExecutorObject*>(object.ptr())->site->executor;
}

nb::object copy_to_numpy(const Array& array) {
  nb::object copy = nb::module_::import_("numpy").attr("empty")(to_tuple(array.shape), array.type);
  ArrayView view;
  view_numpy(copy, view);
  copy_elements(view, array);
  return copy;
}

/// Returns `[(name, result, reference, difference)]`, the seconds of a call, and the device's name.
nb::tuple run_trial(nb::handle kernel, nb::handle reference, const nb::dict& parameters,
                    nb::handle queue, int warmup_calls, double budget) {
  const HostArguments given = take_host_arguments(parameters);
  const Executor& executor = executor_in(kernel);
  const Executor* expected = reference.is_none() ? nullptr : &executor_in(reference);
  const Target::Language language = executor.kernel().target.language;
  const bool takes_queue =
      language == Target::Language::Default || language == Target::Language::OpenCL;
  const Device device = takes_queue && !queue.is_none() ? device_of_queue(queue) : Device();

  std::vector<ComparedOutput> compared;
  double seconds = 0;
  std::string device_name;
  {
    const nb::gil_scoped_release released;
    const Trial trial(executor, given.values, device);
    if (expected != nullptr) compared = trial.compare(*expected);
    seconds = trial.time(budget, warmup_calls);
    device_name = trial.device().name();
  }
  nb::list outputs;
  for (const ComparedOutput& output : compared) {
    outputs.append(nb::make_tuple(output.name, copy_to_numpy(output.result),
                                  copy_to_numpy(output.reference), output.difference));
  }
  return nb::make_tuple(outputs, seconds, device_name);
}

const Bindings executor_bindings([](nb::module_& core) {
  raise_pending = nb::cpp_function([] {
                    std::rethrow_exception(std::exchange(pending_exception, nullptr));
                  }).release();
  executor_type = make_executor_type().release();
  core.attr("Executor") = executor_type;
  core.def("make_executor", make_executor, nb::arg(), nb::arg().none(), nb::arg().none());
  core.def("run_trial", run_trial, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::arg());
  core.def("caching_enabled", caching_enabled);
  core.def("set_caching_enabled", set_caching_enabled);
  core.def("cache_folder", cache_folder);
  core.def("clear_cache", clear_cache, WithoutGil());
});

}  // namespace
}  // namespace polyloom::python
