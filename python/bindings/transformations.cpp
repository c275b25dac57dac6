#include "polyloom/transformation.hpp"
#include "structs.hpp"

namespace polyloom::python {
namespace {

/// `polyloom._values` knows the Python classes: `describe` turns an object into a kind and a
/// payload, and `build` does the reverse.
nb::object values_function(const char* name) {
  static nb::handle module;
  if (!module) module = nb::module_::import_("polyloom._values").release();
  return module.attr(name);
}

/// A Python class that holds one of ours in an attribute. Every call passes a kernel each way, so
/// this does the work of `describe` and `build` for those without running any Python.
class Wrapper {
 public:
  Wrapper(const char* type, const char* attribute)
      : type_(values_function(type).release()), attribute_(PyUnicode_InternFromString(attribute)) {}

  [[nodiscard]] bool is_type_of(nb::handle object) const { return object.type().is(type_); }
  [[nodiscard]] nb::object unwrap(nb::handle object) const {
    return nb::getattr(object, attribute_);
  }
  [[nodiscard]] nb::object wrap(nb::handle held) const {
    auto* type = reinterpret_cast<PyTypeObject*>(type_.ptr());
    nb::object wrapper = nb::steal(PyBaseObject_Type.tp_new(type, nb::tuple().ptr(), nullptr));
    if (!wrapper) throw nb::python_error();
    nb::setattr(wrapper, attribute_, held);
    return wrapper;
  }

 private:
  nb::handle type_;
  nb::handle attribute_;
};

/// Importing may give up the GIL, so it must not happen under the lock of a static's initializer.
template <class Held>
const Wrapper& wrapper_of() {
  static std::optional<Wrapper> wrapper;
  if (!wrapper) {
    wrapper = std::is_same_v<Held, Program> ? Wrapper("TranslationUnit", "_program")
                                            : Wrapper("LoopKernel", "_kernel");
  }
  return *wrapper;
}

Value value_from(nb::handle source);
nb::object value_to_python(const Value& value);

/// Turns a list that contains itself into a `RecursionError`.
struct NestingGuard {
  NestingGuard() {
    if (Py_EnterRecursiveCall(" in an argument") != 0) throw nb::python_error();
  }
  NestingGuard(const NestingGuard&) = delete;
  NestingGuard& operator=(const NestingGuard&) = delete;
  ~NestingGuard() { Py_LeaveRecursiveCall(); }
};

Value::List list_from(nb::handle source) {
  const NestingGuard guard;
  Value::List items;
  items.reserve(nb::len_hint(source));
  for (const nb::handle item : source) items.push_back(value_from(item));
  return items;
}

Value dict_from(const nb::dict& source) {
  const NestingGuard guard;
  Value::Dict entries;
  for (const auto [key, value] : source) entries.emplace_back(value_from(key), value_from(value));
  return entries;
}

Value function_from(nb::handle source) {
  return Value(
      Value::Function([function = std::make_shared<Handle>(source)](const Value::List& arguments) {
        const nb::gil_scoped_acquire gil;
        return value_from(function->get()(*value_to_python(arguments)));
      }));
}

Value described_value(const std::string& kind, nb::handle payload) {
  if (kind == "program") return nb::cast<const Program&>(payload);
  if (kind == "kernel") return nb::cast<const Kernel&>(payload);
  if (kind == "plain") return value_from(payload);
  if (kind == "auto") return Value::Auto();
  if (kind == "dtype") return convert<DType>(payload);
  if (kind == "expr") return convert<Expr>(payload);
  if (kind == "tag") return convert<Tag>(payload);
  if (kind == "loop_tag") return convert<LoopTag>(payload);
  if (kind == "space") return convert<AddressSpace>(payload);
  if (kind == "match") return convert<Match>(payload);
  if (kind == "stack") return StackMatch{convert<decltype(StackMatch::levels)>(payload)};
  if (kind == "variable") return convert<Variable>(payload);
  if (kind == "statement") return convert<Statement>(payload);
  if (kind == "rule") return convert<Rule>(payload);
  if (kind == "target") return convert<Target>(payload);
  return function_from(payload);
}

bool is_set_of_text(nb::handle source) {
  if (!PyAnySet_CheckExact(source.ptr())) return false;
  size_t texts = 0;
  for (const nb::handle item : source) texts += PyUnicode_CheckExact(item.ptr()) ? 1 : 0;
  return texts == nb::len(source);
}

Value value_from(nb::handle source) {
  PyObject* object = source.ptr();
  if (source.is_none()) return {};
  if (object == Py_Ellipsis) return Value::Ellipsis();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyLong_CheckExact(object)) return convert<int64_t>(source);
  if (PyFloat_CheckExact(object)) return convert<double>(source);
  if (PyUnicode_Check(object)) return convert<std::string>(source);
  if (PyList_Check(object) || PyTuple_Check(object)) return list_from(source);
  if (PyDict_Check(object)) return dict_from(nb::borrow<nb::dict>(source));
  if (is_set_of_text(source)) return convert<NameSet>(source);
  if (const Wrapper& unit = wrapper_of<Program>(); unit.is_type_of(source)) {
    return nb::cast<const Program&>(unit.unwrap(source));
  }
  if (const Wrapper& kernel = wrapper_of<Kernel>(); kernel.is_type_of(source)) {
    return nb::cast<const Kernel&>(kernel.unwrap(source));
  }
  const nb::object description = values_function("describe")(source);
  return described_value(convert<std::string>(description[0]), description[1]);
}

nb::object build(const char* kind, const nb::object& payload) {
  return values_function("build")(kind, payload);
}

nb::object object_to_python(const Value& value) {
  if (const auto* held = value.get_if<DType>()) return build("dtype", to_python(*held));
  if (const auto* held = value.get_if<Expr>()) return build("expr", to_python(*held));
  if (const auto* held = value.get_if<Tag>()) return build("tag", to_python(*held));
  if (const auto* held = value.get_if<LoopTag>()) return build("loop_tag", to_python(*held));
  if (const auto* held = value.get_if<AddressSpace>()) return build("space", to_python(*held));
  if (const auto* held = value.get_if<Match>()) return build("match", to_python(*held));
  if (const auto* held = value.get_if<Domain>()) return build("domain", to_python(*held));
  if (const auto* held = value.get_if<Variable>()) return build("variable", to_python(*held));
  if (const auto* held = value.get_if<Statement>()) return build("statement", to_python(*held));
  if (const auto* held = value.get_if<Rule>()) return build("rule", to_python(*held));
  if (const auto* held = value.get_if<Target>()) return build("target", to_python(*held));
  if (value.is<Value::Auto>()) return build("auto", nb::none());
  throw Error(ErrorKind::Unsupported, to_string(value) + " has no form in Python");
}

nb::object value_to_python(const Value& value) {
  if (const auto* held = value.get_if<Program>())
    return wrapper_of<Program>().wrap(nb::cast(*held));
  if (const auto* held = value.get_if<Kernel>()) return wrapper_of<Kernel>().wrap(nb::cast(*held));
  if (value.is_none()) return nb::none();
  if (value.is<Value::Ellipsis>()) return nb::ellipsis();
  if (const auto* held = value.get_if<bool>()) return to_python(*held);
  if (const auto* held = value.get_if<int64_t>()) return to_python(*held);
  if (const auto* held = value.get_if<double>()) return to_python(*held);
  if (const auto* held = value.get_if<std::string>()) return to_python(*held);
  if (const auto* held = value.get_if<NameSet>()) return to_python(*held);
  if (const auto* items = value.get_if<Value::List>()) {
    nb::list list;
    for (const Value& item : *items) list.append(value_to_python(item));
    return list;
  }
  if (const auto* entries = value.get_if<Value::Dict>()) {
    const nb::dict dict;
    for (const auto& [key, item] : *entries) dict[value_to_python(key)] = value_to_python(item);
    return dict;
  }
  return object_to_python(value);
}

nb::object apply_transformation(size_t position, nb::handle given, const nb::dict& given_keywords) {
  Value::List positional = list_from(given);
  Keywords keywords;
  for (const auto [name, value] : given_keywords) {
    keywords.emplace_back(convert<std::string>(name), value_from(value));
  }
  Value result;
  {
    const nb::gil_scoped_release others_may_run;
    result = transformations().at(position).apply(std::move(positional), std::move(keywords));
  }
  return value_to_python(result);
}

/// (name, kind, [default]) for each parameter, with the kinds of `inspect.Parameter`.
nb::list parameters_of(size_t position) {
  using Kind = Signature::Parameter::Kind;
  nb::list parameters;
  for (const auto& [name, kind, fallback] : transformations().at(position).signature.parameters) {
    const char* passing = kind == Kind::Ordinary ? "POSITIONAL_OR_KEYWORD" : "KEYWORD_ONLY";
    parameters.append(
        nb::make_tuple(name, kind == Kind::FreeKeywords ? "VAR_KEYWORD" : passing,
                       value_to_python(fallback ? Value::List{*fallback} : Value::List{})));
  }
  return parameters;
}

const Bindings transformation_bindings([](nb::module_& core) {
  core.def("transformations", [] {
    nb::list all;
    for (const Transformation& each : transformations()) {
      all.append(nb::make_tuple(each.signature.name, std::string(each.description)));
    }
    return all;
  });
  core.def("transformation_parameters", parameters_of);
  core.def("transform", apply_transformation);
});

}  // namespace
}  // namespace polyloom::python
