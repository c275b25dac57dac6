#include "polyloom/custom_reduction.hpp"
#include "structs.hpp"

namespace polyloom::python {
namespace {

class PythonExtension final : public Extension {
 public:
  explicit PythonExtension(nb::handle object) : object_(object) {}
  [[nodiscard]] nb::handle object() const { return object_.get(); }

  [[nodiscard]] std::optional<Function> function(Name name, const std::vector<DType>& arguments,
                                                 const Target& target) const override {
    const nb::gil_scoped_acquire gil;
    const nb::object found =
        object().attr("function")(name, to_python(arguments), to_python(target));
    if (found.is_none()) return std::nullopt;
    Function function;
    from_python(found[0], function.name_in_target);
    from_python(found[1], function.parameters);
    from_python(found[2], function.results);
    from_python(found[3], function.preambles);
    return function;
  }

  [[nodiscard]] std::optional<Symbol> symbol(Name name, const Kernel& kernel) const override {
    const nb::gil_scoped_acquire gil;
    const nb::object found = object().attr("symbol")(name, Kernel(kernel));
    if (found.is_none()) return std::nullopt;
    auto [type, name_in_target] = convert<std::pair<DType, std::string>>(found);
    return Symbol{std::move(name_in_target), std::move(type)};
  }

  [[nodiscard]] std::vector<Preamble> preambles(const Kernel& kernel,
                                                const NameSet& called) const override {
    const nb::gil_scoped_acquire gil;
    return convert<std::vector<Preamble>>(object().attr("preambles")(Kernel(kernel), called));
  }

 private:
  Handle object_;
};

class PythonReduction final : public CustomReduction {
 public:
  explicit PythonReduction(nb::handle object) : object_(object) {}

  [[nodiscard]] std::vector<DType> result_types(const std::vector<DType>& operands) const override {
    return call<DType>("result_types", operands);
  }
  [[nodiscard]] std::vector<Expr> neutral(const std::vector<DType>& types) const override {
    return call<Expr>("neutral", types);
  }
  [[nodiscard]] std::vector<Expr> combine(const std::vector<DType>& types,
                                          const std::vector<Expr>& left,
                                          const std::vector<Expr>& right) const override {
    return call<Expr>("combine", types, left, right);
  }

 private:
  /// Each method gives one result per type.
  template <class Result, class... More>
  std::vector<Result> call(const char* method, const std::vector<DType>& types,
                           const More&... more) const {
    const nb::gil_scoped_acquire gil;
    const nb::object results = object_.get().attr(method)(to_python(types), to_python(more)...);
    if (nb::len(results) != types.size()) reject(results, "one result for each reduced value");
    return convert<std::vector<Result>>(results);
  }

  Handle object_;
};

void register_python_reductions(nb::handle find) {
  register_reduction_parser([find = std::make_shared<Handle>(find)](Name name) {
    const nb::gil_scoped_acquire gil;
    const nb::object found = find->get()(name);
    return found.is_none() ? nullptr : std::make_shared<const PythonReduction>(found);
  });
}

const Bindings extension_bindings([](nb::module_& core) {
  core.def("register_reductions", register_python_reductions);
});

}  // namespace

nb::object to_python(const std::shared_ptr<const Extension>& value) {
  const auto* extension = dynamic_cast<const PythonExtension*>(value.get());
  if (extension == nullptr)
    throw Error(ErrorKind::Unsupported, "a C++ extension has no form in Python");
  return nb::borrow(extension->object());
}

void from_python(nb::handle source, std::shared_ptr<const Extension>& value) {
  value = std::make_shared<const PythonExtension>(source);
}

}  // namespace polyloom::python
