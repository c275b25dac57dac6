// The source of a routine: the plans' kernels and launchers, and the function that picks one.

#include <algorithm>
#include <bit>

#include "analysis/sizes.hpp"
#include "emit/identifiers.hpp"
#include "gemm/arguments.hpp"
#include "gemm/checks.hpp"
#include "polyloom/launcher.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace polyloom::gemm {
namespace {

std::string description_of(const Matrix& matrix) {
  const Box box = matrix.used();
  std::string text =
      fmt::format("{}x{}, {}", matrix.rows, matrix.columns, to_string(matrix.addressing));
  if (box != Box{0, 0, matrix.rows, matrix.columns}) {
    text += fmt::format(", rows {} to {}, columns {} to {}", box.first_row,
                        box.first_row + box.rows - 1, box.first_column,
                        box.first_column + box.columns - 1);
  }
  if (matrix.pattern) {
    text += fmt::format(", {} entries{}", matrix.pattern->entries.size(),
                        matrix.has_values()  ? " that are known"
                        : matrix.is_packed() ? " that are packed"
                                             : "");
  }
  return text;
}

/// The formula, and a line for each different use of a matrix.
std::vector<std::string> description_of(const Operation& operation) {
  std::vector<std::string> lines(1);
  const auto use = [&](const Matrix& matrix) {
    const std::string line = fmt::format("  {}: {}", matrix.name, description_of(matrix));
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    return matrix.name.str() + (matrix.transposed ? ".T" : "");
  };
  const auto term = [&](const Coefficient& scale, const std::vector<Matrix>& factors) {
    std::vector<std::string> parts;
    if (!scale.is(1)) {
      parts.push_back(scale.is_constant() ? fmt::format("{}", scale.value) : scale.name.str());
    }
    for (const Matrix& factor : factors) parts.push_back(use(factor));
    return join(parts, "*");
  };
  std::vector<std::string> terms;
  for (const Term& each : operation.terms) terms.push_back(term(each.alpha, each.factors));
  if (!operation.beta.is(0)) terms.push_back(term(operation.beta, {operation.result}));
  const std::string formula = use(operation.result) + " = " + join(terms, " + ");
  lines[0] = formula;
  return lines;
}

class RoutineWriter {
 public:
  RoutineWriter(const Operation& operation, const Machine& machine, std::string name)
      : operation_(operation),
        machine_(machine),
        name_(std::move(name)),
        parameters_(parameters_of(operation)),
        has_buffers_(machine.language == Target::Language::OpenCL) {}

  Routine write(const Settings& settings) {
    Decisions decisions(settings);
    Routine routine;
    routine.name = name_;
    routine.plans = choose_plans(problem_of(operation_, machine_, name_), decisions);
    routine.settings = decisions.chosen();
    // A buffer has no address that could be tested or advanced.
    if (has_buffers_) routine.plans.erase(routine.plans.begin(), routine.plans.end() - 1);

    std::vector<std::string> branches;
    for (const Plan& plan : routine.plans) {
      const Launcher launcher =
          make_launcher(generate_code(plan.kernel, {}, {.small_arrays = !has_buffers_}),
                        {.is_private = true, .checks_overlap = false});
      routine.kernel += launcher.device_code + "\n";
      routine.launcher += launcher.host_code + "\n";
      branches.push_back(branch(plan, launcher));
      if (&plan != &routine.plans.back()) continue;
      routine.suffix = launcher.files()[1].suffix;
      routine.header = launcher.header + declarations();
    }
    routine.launcher += definitions(join(branches, " else "));
    return routine;
  }

 private:
  struct Parameter {
    std::string type;
    std::string name;  ///< In the header.
    std::string planned;
    bool is_optional = false;
  };

  [[nodiscard]] std::string real() const {
    return parameters_.type == float32 ? "float" : "double";
  }

  [[nodiscard]] std::vector<Parameter> parameter_list() const {
    Identifiers identifiers;
    std::vector<Parameter> list;
    for (const auto& [name, planned] : parameters_.coefficients) {
      list.push_back({real() + " ", identifiers.variable(name), planned.str()});
    }
    for (const auto& [matrix, planned, offset] : parameters_.operands) {
      const std::string pointer =
          (matrix.name == operation_.result.name ? "" : "const ") + real() +
          (matrix.addressing == Addressing::PointerBased ? " *const *" : " *");
      list.push_back(
          {has_buffers_ ? "cl_mem " : pointer, identifiers.variable(matrix.name), planned.str()});
      list.push_back({"int ", identifiers.variable(offset), offset_of(planned).str()});
    }
    list.push_back({"unsigned ", "numElements", "numElements"});
    list.push_back({has_buffers_ ? "cl_mem " : "const unsigned *", "flags", "flags", true});
    list.push_back({"void *", "streamPtr", "streamPtr", true});
    return list;
  }

  template <class Spell>
  [[nodiscard]] std::string listed(const Spell& spell) const {
    std::vector<std::string> parts;
    for (const Parameter& parameter : parameter_list()) parts.push_back(spell(parameter));
    return join(parts, ", ");
  }

  [[nodiscard]] std::string declarations() const {
    std::string text;
    for (const std::string& line : description_of(operation_)) text += "// " + line + "\n";
    const std::string plain = listed([](const Parameter& each) { return each.type + each.name; });
    const std::string with_defaults = listed([](const Parameter& each) {
      return each.type + each.name + (each.is_optional ? " = nullptr" : "");
    });
    return text +
           fmt::format(R"(// The first aborts if it fails. The second returns a polyloom_status.
#ifdef __cplusplus
extern "C" void {0}({1});
extern "C" int try_{0}({1});
#else
void {0}({2});
int try_{0}({2});
#endif
)",
                       name_, with_defaults, plain);
  }

  /// What a plan's launcher gets for `argument`, when the first `done` elements are done.
  [[nodiscard]] std::string value_of(Name argument) const {
    if (argument.empty()) return "streamPtr";
    if (argument == "batch") return "(int)count";
    if (argument == "flag_count") return "flags ? (int)count : 0";
    if (has_buffers_) {
      if (argument == "flags_offset") return "0";
      return argument.str();
    }
    if (argument == "flags") return "flags ? flags + done : flags";
    for (const auto& [matrix, planned, offset] : parameters_.operands) {
      if (planned != argument) continue;
      if (matrix.addressing == Addressing::PointerBased) return fmt::format("{} + done", planned);
      const std::string start = fmt::format("{} + {}", planned, offset_of(planned));
      if (matrix.addressing == Addressing::None) return start;
      return fmt::format("{} + {} * done", start, matrix.volume());
    }
    return argument.str();
  }

  [[nodiscard]] std::string branch(const Plan& plan, const Launcher& launcher) const {
    std::vector<std::string> conditions;
    if (!plan.kernel.arguments.contains("flags")) conditions.emplace_back("!flags");
    for (const Variable& argument : plan.kernel.arguments) {
      if (argument.alignment == 0) continue;
      conditions.push_back(
          fmt::format("(uintptr_t)({}) % {} == 0", value_of(argument.name), argument.alignment));
    }
    std::string text = conditions.empty() ? "{\n" : "if (" + join(conditions, " && ") + ") {\n";
    if (!has_buffers_) {
      const int64_t accepted = size_limits(plan.kernel).at("batch").narrow - 1;
      const auto most = std::bit_floor(
          static_cast<uint64_t>(std::min(accepted, largest_launch(parameters_, plan))));
      text += fmt::format("      if (count > {0}) count = {0};\n", most);
    }
    std::vector<std::string> values;
    for (const Launcher::Parameter& parameter : launcher.parameters) {
      values.push_back(value_of(parameter.argument));
    }
    return text + fmt::format("      status = {}({});\n    }}", launcher.name, join(values, ", "));
  }

  [[nodiscard]] std::string definitions(const std::string& branches) const {
    std::string unused = machine_.is_cpu() ? "  (void)streamPtr;\n" : "";
    for (const auto& [matrix, planned, offset] : parameters_.operands) {
      if (is_in_memory(matrix)) continue;
      unused += fmt::format("  (void){}, (void){};\n", planned, offset_of(planned));
    }
    return fmt::format(
        R"(#include <stdio.h>
#include <stdlib.h>

POLYLOOM_EXTERN int try_{0}({1}) {{
{3}  int status = numElements > INT32_MAX ? POLYLOOM_TOO_LARGE : POLYLOOM_OK;
  for (int64_t done = 0, count; done < numElements && !status; done += count) {{
    count = numElements - done;
    {4}
  }}
  return status;
}}

POLYLOOM_EXTERN void {0}({1}) {{
  const int status = try_{0}({2});
  if (!status) return;
  fprintf(stderr, "{0}: %s (%d)\n", polyloom_status_text(status), status);
  abort();
}}

)",
        name_, listed([](const Parameter& each) { return each.type + each.planned; }),
        listed([](const Parameter& each) { return each.planned; }), unused, branches);
  }

  const Operation& operation_;
  const Machine& machine_;
  std::string name_;
  Parameters parameters_;
  bool has_buffers_;
};

}  // namespace

std::string default_name(const Operation& operation, const Machine& machine) {
  check(operation);
  uint64_t hash = hash_text(join(description_of(operation), "\n") + machine.architecture +
                            to_string(machine.language));
  const auto add = [&](std::initializer_list<int64_t> values) {
    for (const int64_t value : values) hash = hash_combine(hash, value);
  };
  const auto add_box = [&](const Box& box) {
    add({box.first_row, box.first_column, box.rows, box.columns});
  };
  add_box(operation.frame.value_or(Box{}));
  for (const Term& term : operation.terms) {
    for (const Matrix& factor : term.factors) {
      add_box(factor.used());
      if (!factor.pattern) continue;
      for (const auto& [row, column] : factor.pattern->entries) add({row, column});
      for (const double value : factor.pattern->values) add({std::bit_cast<int64_t>(value)});
    }
  }
  const bool is_product = operation.is_product();
  return fmt::format("{}{}_m{}_n{}{}_{:012x}", operation.type == float32 ? 's' : 'd',
                     is_product ? "gemm" : (operation.is_copy() ? "csa" : "chain"),
                     operation.result.height(), operation.result.width(),
                     is_product ? fmt::format("_k{}", operation.terms[0].factors[0].width()) : "",
                     hash >> 16U);
}

Routine generate(const Operation& operation, const Machine& machine, Name name,
                 const Settings& settings) {
  check(operation);
  if (name.empty()) name = default_name(operation, machine);
  check_identifier(name, "a routine");
  if (Identifiers().function(name) != name.str()) {
    throw GenerationError(fmt::format("'{}' cannot be the name of a routine", name),
                          "choose one that neither the language nor its library has");
  }
  return RoutineWriter(operation, machine, name.str()).write(settings);
}

}  // namespace polyloom::gemm
