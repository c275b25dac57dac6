#include "schedule/preprocess.hpp"

#include "analysis/consistency.hpp"
#include "analysis/rules.hpp"
#include "analysis/shapes.hpp"
#include "analysis/types.hpp"

#include "polyloom/transform/reductions.hpp"
#include "transform/address_spaces.hpp"
#include "transform/automatic_axes.hpp"
#include "transform/guard_unproved.hpp"
#include "transform/inline_callees.hpp"
#include "transform/large_sizes.hpp"
#include "transform/privatize.hpp"

namespace polyloom {
namespace {

Kernel make_explicit(const Program& program, Name entrypoint, bool is_final) {
  Kernel kernel = expand_rules(inline_callees(program, entrypoint));
  check_consistency(kernel);
  kernel = with_wide_aliases(complete_types(infer_shapes(std::move(kernel))));

  kernel = assign_automatic_axes(std::move(kernel));
  kernel = guard_unproved(std::move(kernel));  // May untag a loop, so before any tag is acted on.
  kernel = realize_reduction(kernel, {.is_final = is_final});
  kernel = infer_address_spaces(kernel);
  return privatize_interleaved(kernel);  // Last, so that each iteration gets an accumulator.
}

}  // namespace

Kernel preprocess(const Program& program, Name entrypoint) {
  return make_explicit(program, entrypoint, false);
}

Kernel preprocess_finally(const Program& program, Name entrypoint) {
  return make_explicit(program, entrypoint, true);
}

}  // namespace polyloom
