#include "verify/callee_parts.hpp"

#include <algorithm>

#include "analysis/rules.hpp"
#include "analysis/shapes.hpp"
#include "analysis/types.hpp"
#include "schedule/order.hpp"
#include "transform/inline_callees.hpp"
#include "verify/checks.hpp"

namespace polyloom {

void check_callee_parts(const Program& program, Name entrypoint,
                        std::vector<Requirement>& requirements) {
  const std::optional<Kernel> probed = inline_callees_with_probes(program, entrypoint);
  if (!probed) return;
  Schedule schedule{complete_types(infer_shapes(expand_rules(*probed))), {}};
  const Kernel& kernel = schedule.kernel;
  schedule.nodes.push_back({ScheduleNode::Kind::Launch, kernel.name});
  schedule.nodes[0].body = order_statements(kernel);
  Survey survey(schedule, IterationSpaces(kernel), Survey::Mode::Throw);
  for (Requirement& found : check_bounds(survey)) {
    if (std::ranges::count(requirements, found.condition, &Requirement::condition) == 0)
      requirements.push_back(std::move(found));
  }
}

}  // namespace polyloom
