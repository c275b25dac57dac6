#include "frontend/constructors.hpp"

#include "frontend/arguments.hpp"
#include "polyloom/make_kernel.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

constexpr std::string_view layout_parameters =
    "(name, dtype=None, shape=auto, *, dim_tags=None, dim_names=None, order=None, offset=0, "
    "alignment=0, for_atomic=False, ";
constexpr std::string_view direction_parameters = "is_input=None, is_output=None)";

/// Text stays as it is, and a tuple is joined by commas.
std::string comma_separated(const Argument& given) {
  std::vector<std::string> parts;
  for (const Argument& item : given.items()) {
    const auto* text = item.value().get_if<std::string>();
    parts.push_back(text != nullptr ? *text : to_string(item.value()));
  }
  return join(parts, ", ");
}

std::string shape_text(const Argument& shape) {
  if (shape.is_none()) return "None";
  if (shape.is_auto()) return "auto";
  return shape.items().empty() ? "()" : comma_separated(shape);
}

Variable with_directions(Variable variable, const Arguments& call) {
  if (!call["is_input"].is_none()) variable.is_input = call["is_input"].flag();
  if (!call["is_output"].is_none()) variable.is_output = call["is_output"].flag();
  return variable;
}

Variable declared_array(const Arguments& call) {
  Variable array = array_argument(call["name"].name(), call["dtype"].dtype(),
                                  shape_text(call["shape"]), comma_separated(call["dim_tags"]));
  const std::string order = call["order"].text();
  if (!order.empty() && order != "C" && order != "F") call["order"].reject(R"("C" or "F")");
  if (!order.empty()) array.order = order == "C" ? Variable::Order::C : Variable::Order::Fortran;
  if (!order.empty() && call["dim_tags"].is_none()) {
    for (Axis& axis : array.axes) axis.layout = {};
  }
  const std::vector<Name> axis_names = call["dim_names"].names();
  if (!axis_names.empty() && axis_names.size() != array.axes.size()) {
    call["dim_names"].reject("one name for each axis of the shape");
  }
  for (size_t i = 0; i < axis_names.size(); ++i) array.axes[i].name = axis_names[i];
  array.auto_offset = call["offset"].is_auto();
  if (!array.auto_offset && !call["offset"].expr().is_integer(0)) {
    array.offset = call["offset"].expr();
  }
  array.alignment = call["alignment"].integer();
  array.for_atomic = call["for_atomic"].flag();
  return array;
}

std::optional<Variable> declared_variable(WrittenCall& written) {
  const std::string& kind = written.function;
  Signature signature;
  const auto bind = [&](std::string_view parameters, std::string_view more) {
    signature = read_signature(fmt::format("{}{}{}", kind, parameters, more));
    return Arguments(signature, std::move(written.positional), std::move(written.keywords));
  };
  if (kind == "ValueArg") {
    const Arguments call = bind("(name, dtype=None, approximately=1000, ", direction_parameters);
    Variable value = value_argument(call["name"].name(), call["dtype"].dtype());
    value.approximately = call["approximately"].integer();
    return with_directions(std::move(value), call);
  }
  if (kind == "GlobalArg" || kind == "ConstantArg" || kind == "ImageArg") {
    const Arguments call = bind(layout_parameters, direction_parameters);
    Variable array = declared_array(call);
    if (kind == "ConstantArg") array.space = AddressSpace::Constant;
    if (kind == "ImageArg") array.role = Variable::Role::Image;
    return with_directions(std::move(array), call);
  }
  if (kind != "TemporaryVariable") return std::nullopt;
  const Arguments call = bind(layout_parameters, "address_space=None, base_storage=None)");
  Variable storage = declared_array(call);
  storage.role = Variable::Role::Temporary;
  storage.space = call["address_space"].address_space();
  storage.base_storage = call["base_storage"].name();
  return storage;
}

/// `frozenset(...)`, `np.float32(...)` and the like.
std::optional<Value> converted_value(const WrittenCall& call) {
  const std::string& kind = call.function;
  if (!call.keywords.empty() || call.positional.size() > 1) return std::nullopt;
  const Argument given(kind, "value", call.positional.empty() ? Value() : call.positional[0]);
  if (kind == "frozenset" || kind == "set" || kind == "tuple" || kind == "list") {
    return given.is_none() ? Value::List() : given.as<Value::List>("a list");
  }
  if (kind == "dtype") return given.dtype();
  const auto type = find_dtype(kind);
  if (type && type->is_integer()) return Expr::integer(given.integer(), *type);
  if (type && type->is_float()) return Expr::real(given.real(), *type);
  return std::nullopt;
}

}  // namespace

Value construct_value(WrittenCall call) {
  if (call.function == "dict" && call.positional.empty()) {
    return Value::Dict(call.keywords.begin(), call.keywords.end());
  }
  if (auto converted = converted_value(call)) return std::move(*converted);
  if (auto variable = declared_variable(call)) {
    variable->span = call.span;
    return std::move(*variable);
  }
  throw Error(ErrorKind::Syntax, fmt::format("a kernel file cannot call '{}' so", call.function),
              {.span = call.span,
               .fix = suggest(call.function, {"GlobalArg", "ValueArg", "ConstantArg", "ImageArg",
                                              "TemporaryVariable", "dict", "frozenset"})});
}

}  // namespace polyloom
