#include "schedule/preprocess.hpp"

#include "analysis/consistency.hpp"
#include "analysis/rules.hpp"
#include "analysis/shapes.hpp"
#include "analysis/types.hpp"

#include "polyloom/transform/reductions.hpp"
#include "schedule/large_sizes.hpp"
#include "transform/address_spaces.hpp"
#include "transform/automatic_axes.hpp"
#include "transform/guard_unproved.hpp"
#include "transform/inline_callees.hpp"
#include "transform/privatize.hpp"

namespace polyloom {
namespace {

enum class Goal : uint8_t { Inspection, Counts, Code };

Kernel make_explicit(const Program& program, Name entrypoint, Goal goal) {
  Kernel kernel = expand_rules(inline_callees(program, entrypoint));
  check_consistency(kernel);
  kernel = complete_types(infer_shapes(std::move(kernel)));
  if (goal == Goal::Code) kernel = keep_large_sizes(std::move(kernel));

  kernel = assign_automatic_axes(std::move(kernel));
  kernel = guard_unproved(std::move(kernel));  // May untag a loop, so before any tag is acted on.
  kernel = realize_reduction(kernel, {.is_final = goal != Goal::Inspection});
  kernel = infer_address_spaces(kernel);
  return privatize_interleaved(kernel);  // Last, so that each iteration gets an accumulator.
}

}  // namespace

Kernel preprocess(const Program& program, Name entrypoint) {
  return make_explicit(program, entrypoint, Goal::Inspection);
}

Kernel preprocess_finally(const Program& program, Name entrypoint) {
  return make_explicit(program, entrypoint, Goal::Code);
}

Kernel preprocess_for_counts(const Program& program, Name entrypoint) {
  return make_explicit(program, entrypoint, Goal::Counts);
}

}  // namespace polyloom
