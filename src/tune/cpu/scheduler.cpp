#include "support/text.hpp"
#include "tune/prepare.hpp"
#include "tune/schedulers.hpp"

namespace polyloom::tune {

void schedule_for_cpu(Plan& plan) {
  prepare_nests(plan);
  const Nests nests(plan.kernel(), plan.hints());
  for (const Loop::Item& item : nests.body()) {
    if (!item.is_loop) continue;
    if (nests.loop(item.name).kind != Loop::Kind::Parallel) {
      plan.note(fmt::format("loop '{}' is not parallel", item.name));
      continue;
    }
    plan.attempt("threads", [&] { plan.apply("tag_inames", {item.name.str() + ":g.0"}); });
  }
}

}  // namespace polyloom::tune
