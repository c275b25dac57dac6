#include "verify/check.hpp"

#include <algorithm>

#include "ir/affine_expr.hpp"
#include "support/text.hpp"

namespace polyloom {

std::vector<Requirement> check_schedule(const Schedule& schedule) {
  std::vector<Requirement> requirements;
  for (const Constraint& assumption : schedule.kernel.assumptions) {
    const NameSet names = assumption.value.variables();
    const auto is_argument = [&](Name name) { return schedule.kernel.arguments.contains(name); };
    if (!std::all_of(names.begin(), names.end(), is_argument)) continue;
    requirements.push_back(
        {to_expr(assumption), fmt::format("the assumption '{}'", to_string(assumption))});
  }
  return requirements;
}

}  // namespace polyloom
