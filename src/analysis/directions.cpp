#include "polyloom/directions.hpp"

#include <unordered_set>

#include "analysis/rules.hpp"
#include "ir/walk.hpp"

namespace polyloom {

std::vector<Direction> argument_directions(const Kernel& kernel) {
  std::unordered_set<Name, NameHash> read;
  std::unordered_set<Name, NameHash> written;
  const Kernel expanded = expand_rules(kernel);
  for (const Statement& statement : expanded.statements) {
    for (const Name name : read_names(statement)) read.insert(name);
    for (const Name name : written_names(statement)) written.insert(name);
  }
  std::vector<Direction> directions;
  for (const Variable& argument : kernel.arguments) {
    Direction& direction = directions.emplace_back();
    if (argument.role == Variable::Role::Value) continue;
    direction.is_written = written.contains(argument.name);
    direction.is_output = argument.is_output.value_or(direction.is_written);
    direction.is_input =
        argument.is_input.value_or(read.contains(argument.name) || !direction.is_output);
  }
  return directions;
}

}  // namespace polyloom
