// Tables, functions and the file around them.

#include "emit/emit.hpp"

#include <algorithm>
#include <utility>

#include "analysis/types.hpp"
#include "emit/printer.hpp"
#include "emit/restricted.hpp"
#include "ir/evaluate.hpp"
#include "lower/grid.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

bool allocates(const Function& function) {
  const auto has_heap_storage = [](const Node& node) {
    return std::any_of(node.storage.begin(), node.storage.end(),
                       [](const Storage& storage) { return storage.on_heap; });
  };
  return has_heap_storage(function.body) || any_inner_node(function.body, has_heap_storage);
}

bool is_pointer(const Parameter& parameter) {
  return parameter.variable != nullptr && parameter.variable->role != Variable::Role::Value;
}

std::string group_size_attribute(const Dialect& dialect, const Function& function,
                                 int64_t resident) {
  std::array<int64_t, 3> sizes = {};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const Expr& size = function.lanes.at(axis);
    sizes.at(axis) = size ? evaluate(size).value_or(0) : 1;
    if (sizes.at(axis) < 1) return "";
  }
  const bool states_resident = resident > 0 && !dialect.resident_group_size.empty();
  return fmt::format(
      fmt::runtime(states_resident ? dialect.resident_group_size : dialect.group_size), sizes[0],
      sizes[1], sizes[2], sizes[0] * sizes[1] * sizes[2], resident);
}

/// On one line if that is short, else one to a line.
std::string parameter_list(const std::vector<std::string>& parameters, size_t column) {
  constexpr size_t line_width = 100;
  const std::string joined = join(parameters, ", ");
  return column + joined.size() < line_width ? joined : "\n    " + join(parameters, ",\n    ");
}

void name_functions(std::vector<HostStep>& steps, Identifiers& identifiers) {
  for (HostStep& step : steps) {
    if (!step.function.empty()) step.function = identifiers.function(step.function);
    name_functions(step.body, identifiers);
  }
}

void find_launches(const std::vector<HostStep>& steps, NameMap<const HostStep*>& launches) {
  for (const HostStep& step : steps) {
    launches[step.function] = &step;
    find_launches(step.body, launches);
  }
}

}  // namespace

Printer::Printer(const LoopTree& tree)
    : tree_(tree),
      kernel_(tree.kernel),
      library_(kernel_),
      dialect_(library_.dialect()),

      exprs_(kernel_, library_, symbols_) {}

std::string Printer::print_table(const Storage& table) {
  constexpr size_t values_per_line = 8;
  Symbol symbol{.text = identifiers_.table(table.name),
                .type = table.type,
                .space = AddressSpace::Constant,
                .is_array = static_cast<bool>(table.size)};
  std::string values;
  for (size_t i = 0; i < table.initializer.size(); ++i) {
    if (symbol.is_array) values += i % values_per_line == 0 ? "\n  " : " ";
    values += exprs_.initializer(table.initializer[i], table.type);
    if (symbol.is_array) values += ",";
  }
  symbols_.declare(table.name, symbol);
  return fmt::format("{}{} = {};\n\n", dialect_.table_storage, declarator(table, symbol),
                     symbol.is_array ? "{" + values + "\n}" : values);
}

std::string Printer::table_type(const Parameter& table) {
  return fmt::format(fmt::runtime(dialect_.pointer_table),
                     (table.is_written ? "" : "const ") + library_.type(table.type));
}

std::string Printer::declare_parameter(const Parameter& parameter) {
  const std::string& name = identifiers_.variable(parameter.name);
  if (!is_pointer(parameter)) {
    declare_index(parameter.name, parameter.type);
    // ISPC exports no function that takes a struct by value.
    const bool is_reference = !dialect_.uniform.empty() && is_composite(parameter.type);
    return fmt::format("{}const {} {}{}", dialect_.uniform, library_.type(parameter.type),
                       is_reference ? "&" : "", name);
  }
  const Variable& array = *parameter.variable;
  const AddressSpace space =
      array.space == AddressSpace::Constant ? AddressSpace::Constant : AddressSpace::Global;

  symbols_.declare(parameter.name,
                   {.text = name,
                    .type = parameter.type,
                    .space = space,
                    .is_array = true,
                    .is_aligned = array.is_temporary() ||
                                  (tree_.promises.aligned_arrays && !array.is_pointer_table()) ||
                                  array.alignment >= 16,
                    .is_written_on_device = parameter.is_written && library_.may_reach_nvidia()});
  if (array.role == Variable::Role::Image) {
    const auto rank = std::count_if(array.axes.begin(), array.axes.end(), [](const Axis& axis) {
      return axis.layout.kind != AxisLayout::Kind::Vector;
    });
    return fmt::format("__{}_only image{}d_t {}", parameter.is_written ? "write" : "read", rank,
                       name);
  }
  if (array.is_pointer_table()) return table_type(parameter).append(dialect_.unaliased) + name;
  // When PoCL inlines a kernel, LLVM 15 takes gathers and scatters to miss every restricted array.
  const bool misleads_pocl = parameter.is_written && wants_lane_loops(kernel_.target);
  const bool is_unaliased =
      tree_.promises.disjoint_arrays && !unrestricted_.contains(parameter.name) && !misleads_pocl;
  return fmt::format("{}{}{} *{}{}{}", library_.qualifier(space),
                     parameter.is_written ? "" : "const ", library_.type(parameter.type),
                     dialect_.uniform, is_unaliased ? dialect_.unaliased : "", name);
}

// GCC forgets `restrict` inside a parallel region, but not in a function that the region calls.
void Printer::print_threads(const Node& node) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const Node& constant : function_->body.body) {
    if (constant.kind != Node::Kind::Let) continue;
    arguments.push_back(symbols_.use(constant.name).text);
    parameters.push_back("const " + library_.type(constant.type) + " " + arguments.back());
  }
  const size_t outer = symbols_.size();
  for (const Parameter& parameter : function_->parameters) {
    parameters.push_back(declare_parameter(parameter));
    arguments.push_back(identifiers_.variable(parameter.name));
  }
  if (allocates(*function_)) {
    parameters.emplace_back("int *pl_status");
    arguments.emplace_back("pl_status");
  }
  const std::string name = "pl_team_" + identifiers_.function(function_->name);
  const std::string header = "static __attribute__((noinline)) void " + name;

  std::string caller = std::exchange(text_, {});
  const size_t depth = std::exchange(depth_, 0);
  team_ = &node;
  open(header + "(" + parameter_list(parameters, header.size()) + ")");
  print_scope(node);
  finish_streaming();
  close();
  team_ = nullptr;
  team_function_ = std::exchange(text_, std::move(caller)) + "\n";
  depth_ = depth;
  symbols_.keep(outer);

  line(node.value ? "#pragma omp parallel if (" + exprs_.bound(node.value) + ")"
                  : "#pragma omp parallel");
  line(name + "(" + join(arguments, ", ") + ");");
}

GeneratedCode::DeviceFunction Printer::print_function(const Function& function) {
  const size_t outer = symbols_.size();
  const bool may_fail = dialect_.starter.empty() && allocates(function);
  function_ = &function;
  if (&dialect_ != &c_dialect()) unrestricted_ = unrestricted_arrays(function);
  const std::string header =
      fmt::format(fmt::runtime(dialect_.kernel), may_fail ? "int" : "void",
                  group_size_attribute(dialect_, function, kernel_.options.resident_groups),
                  identifiers_.function(function.name));
  std::vector<std::string> parameters;
  if (!dialect_.first_parameters.empty()) parameters.emplace_back(dialect_.first_parameters);
  for (const Parameter& parameter : function.parameters) {
    parameters.push_back(declare_parameter(parameter));
  }
  GeneratedCode::DeviceFunction printed{
      identifiers_.function(function.name),
      header + "(" + parameter_list(parameters, header.size()) + ")",
      {}};
  open("");
  if (may_fail) line("int pl_status[1] = {0};");
  print_scope(function.body);
  finish_streaming();
  if (may_fail) line("return pl_status[0];");
  close();
  symbols_.keep(outer);
  printed.body = std::exchange(text_, {});
  return printed;
}

std::string Printer::starter(const Function& function, const HostStep& launch) {
  const size_t outer = symbols_.size();
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const Parameter& parameter : function.parameters) {
    parameters.push_back(declare_parameter(parameter));
    arguments.push_back(identifiers_.variable(parameter.name));
  }

  std::vector<std::string> groups;
  for (const Expr& count : dialect_.uniform.empty() ? std::span<const Expr>() : launch.groups) {
    groups.push_back(exprs_.index(TypeScope(kernel_).annotate_bound(count, int32)));
  }
  symbols_.keep(outer);
  const std::string& name = identifiers_.function(function.name);
  const bool may_fail = allocates(function);
  return fmt::format(fmt::runtime(dialect_.starter), fmt::arg("name", name),
                     fmt::arg("result", may_fail ? "uniform int" : "void"),
                     fmt::arg("return", may_fail ? "  return pl_status[0];\n" : ""),
                     fmt::arg("comma", arguments.empty() ? "" : ", "),
                     fmt::arg("parameters", parameter_list(parameters, name.size())),
                     fmt::arg("arguments", join(arguments, ", ")),
                     fmt::arg("groups", join(groups, ", ")),
                     fmt::arg("local_bytes", launch.dynamic_local_bytes));
}

std::string Printer::entry_point(const Function& function) {
  std::vector<std::string> arguments;
  for (const Parameter& parameter : function.parameters) {
    std::string type = library_.type(parameter.type);
    if (is_pointer(parameter) && parameter.variable->is_pointer_table()) {
      type = table_type(parameter);
    } else {
      type.insert(0, dialect_.uniform);
      if (is_pointer(parameter)) type.append(" *").append(dialect_.uniform);
    }
    arguments.push_back(fmt::format(fmt::runtime(dialect_.entry_argument), type, arguments.size()));
  }
  const std::string& name = identifiers_.function(function.name);
  const std::string list = parameter_list(arguments, name.size());
  const std::string call = name + "(" + list + ");";
  return fmt::format(
      fmt::runtime(dialect_.entry), fmt::arg("name", name),
      fmt::arg("comma", arguments.empty() ? "" : ", "), fmt::arg("arguments", list),
      fmt::arg("run", allocates(function) ? "return " + call : call + "\n  return 0;"));
}

GeneratedCode Printer::generate() {
  GeneratedCode code;
  code.kernel = kernel_;
  code.promises = tree_.promises;
  code.host = tree_.host;
  NameMap<const HostStep*> launches;
  find_launches(tree_.host, launches);
  std::vector<Name> written;
  std::string text;
  for (const Storage& table : tree_.tables) text += print_table(table);
  for (const Function& function : tree_.functions) {
    if (!code.functions.empty()) text += "\n";
    const auto& printed = code.functions.emplace_back(print_function(function));
    text.append(std::exchange(team_function_, {}))
        .append(printed.declaration)
        .append(" ")
        .append(printed.body);
    if (!dialect_.starter.empty()) text += "\n" + starter(function, *launches.at(function.name));
    if (!dialect_.entry.empty()) code.entry_code += entry_point(function);
    for (const Parameter& parameter : function.parameters) {
      if (parameter.is_written) written.push_back(parameter.name);
    }
  }
  code.written = NameSet(std::move(written));
  name_functions(code.host, identifiers_);
  code.device_code = library_.text() + text;
  return code;
}

GeneratedCode emit(const LoopTree& tree) { return Printer(tree).generate(); }

}  // namespace polyloom
