#include <fmt/core.h>

#include <algorithm>

#include "analysis/functions.hpp"
#include "command.hpp"
#include "ir/walk.hpp"
#include "npy.hpp"
#include "polyloom/parse.hpp"
#include "polyloom/trial.hpp"

namespace polyloom::cli {
namespace {

/// A literal, with or without a sign. One without a type is weak, like a number in Python.
Scalar scalar_of(Name name, const Expr& literal) {
  const bool is_negated = literal.is(ExprKind::Negate);
  Expr number = is_negated ? literal[0] : literal;
  if (number.is(ExprKind::Variable)) number = find_builtin_symbol(number->name);
  Scalar scalar;
  if (number.is(ExprKind::Integer)) {
    scalar.integer = is_negated ? -number->integer : number->integer;
  } else if (number.is(ExprKind::Real)) {
    scalar = is_negated ? -number->real : number->real;
  } else {
    throw Error(ErrorKind::ArgumentValue,
                fmt::format("'{}' must be a real number or a .npy file, not '{}'", name.str(),
                            to_string(literal)));
  }
  scalar.is_weak = !number->type.is_known();
  if (!scalar.is_weak) scalar.type = number->type;
  return scalar;
}

/// Whether a value or the shape of an array settles the parameter.
bool is_settled(Name parameter, const Kernel& kernel, const NamedArguments& given) {
  return std::any_of(given.begin(), given.end(), [&](const auto& argument) {
    const Variable* variable = kernel.arguments.find(argument.first);
    return argument.first == parameter ||
           (variable != nullptr &&
            std::any_of(variable->axes.begin(), variable->axes.end(), [&](const Axis& axis) {
              return axis.extent && free_names(axis.extent).contains(parameter);
            }));
  });
}

std::string show_duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.3f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.3f} ms", seconds * 1e3);
  return fmt::format("{:.3f} us", seconds * 1e6);
}

class Run final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"ARGUMENTS", "Such as n=1024 or a=a.npy; other arrays are random", &settings_},
            {"-s,--save", "Write an output to a file, as in c=c.npy", &saves_},
            {"-d,--device", "A device's number, or part of an OpenCL device's name", &device_},
            {"--no-check", "Do not run the untransformed kernel", &skips_check_},
            {"--seed", "For the random arrays", &seed_},
            {"--seconds", "How long to repeat the call for its time", &seconds_}};
  }

  bool run(const KernelFile& file) override {
    const Executor executor(file.transformed);
    const std::vector<std::pair<Name, std::string>> saves = outputs_to_save(executor);
    const NamedArguments given = arguments(file, executor);
    const Trial trial(executor, given, Device::open(executor.kernel().target.language, device_),
                      static_cast<uint64_t>(seed_));
    if (!skips_check_ && !matches(trial, Executor(file.untransformed))) return false;
    if (!saves.empty()) {
      const NameMap<Array> outputs = trial.run();
      for (const auto& [name, path] : saves) write_npy(path, outputs.at(name));
    }
    fmt::print("{} per call on {}\n", show_duration(trial.time(seconds_)), trial.device().name());
    return true;
  }

 private:
  [[nodiscard]] std::vector<std::pair<Name, std::string>> outputs_to_save(
      const Executor& executor) const {
    std::vector<std::pair<Name, std::string>> saves;
    for (const std::string& word : saves_) {
      const Name name = saves.emplace_back(split_setting(word)).first;
      if (!slot_for(executor, name).is_output) {
        throw Error(ErrorKind::ArgumentType, fmt::format("'{}' is not an output", name.str()));
      }
    }
    return saves;
  }

  /// The first, if the array has separate axes.
  static const Slot& slot_for(const Executor& executor, Name variable) {
    for (const Slot& slot : executor.slots()) {
      if (slot.variable == variable) return slot;
    }
    return executor.slots()[executor.slot_of(variable)];
  }

  NamedArguments arguments(const KernelFile& file, const Executor& executor) {
    NamedArguments given;
    NameSet named;
    for (const std::string& word : settings_) {
      const auto [name, text] = split_setting(word);
      static_cast<void>(slot_for(executor, name));
      if (!named.insert(name)) {
        throw Error(ErrorKind::ArgumentValue, fmt::format("'{}' is given twice", name.str()));
      }
      if (text.ends_with(".npy")) {
        given.emplace_back(name, arrays_.emplace_back(read_npy(text)));
      } else {
        given.emplace_back(name, scalar_of(name, parse_expr(text)));
      }
    }
    for (const auto& [name, value] : file.fixed_parameters) {
      given.emplace_back(name, scalar_of(name, value));
    }
    for (const auto& [name, value] : file.parameters) {
      if (is_settled(name, executor.kernel(), given)) continue;
      given.emplace_back(name, scalar_of(name, value));
    }
    return given;
  }

  static bool matches(const Trial& trial, const Executor& untransformed) {
    bool all_match = true;
    for (const ComparedOutput& output : trial.compare(untransformed)) {
      if (output.difference.empty()) {
        fmt::print("'{}' matches the untransformed kernel\n", output.name.str());
      } else {
        fmt::print(stderr, "error: {}\n", output.difference);
        all_match = false;
      }
    }
    return all_match;
  }

  std::vector<std::string> settings_;
  std::vector<std::string> saves_;
  std::string device_;
  bool skips_check_ = false;
  int64_t seed_ = 0;
  double seconds_ = 0.2;
  std::vector<Array> arrays_;  ///< The files' elements.
};

const Registration run_command("run", "Run the kernel, check its results and print its time",
                               std::make_unique<Run>());

}  // namespace
}  // namespace polyloom::cli
