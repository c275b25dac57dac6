#include "call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/functions.hpp"
#include "ir/walk.hpp"
#include "npy.hpp"
#include "polyloom/parse.hpp"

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

}  // namespace

Call::Call(const std::vector<std::string>& settings, const KernelFile& file,
           const Executor& executor) {
  NameSet named;
  for (const std::string& word : settings) {
    const auto [name, text] = split_setting(word);
    static_cast<void>(slot_for(executor, name));
    if (!named.insert(name)) {
      throw Error(ErrorKind::ArgumentValue, fmt::format("'{}' is given twice", name.str()));
    }
    if (text.ends_with(".npy")) {
      given.emplace_back(name, arrays.emplace_back(read_npy(text)));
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
}

const Slot& slot_for(const Executor& executor, Name variable) {
  for (const Slot& slot : executor.slots()) {
    if (slot.variable == variable) return slot;
  }
  return executor.slots()[executor.slot_of(variable)];
}

}  // namespace polyloom::cli
