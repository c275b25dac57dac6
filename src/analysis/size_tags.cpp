#include "analysis/size_tags.hpp"

#include <algorithm>

#include "analysis/types_annotator.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"

namespace polyloom {
namespace {

enum class Holds : uint8_t { SmallSizes, LargeSizes, Data };

/// It starts near 0 and moves by 1 in one loop, which has fewer iterations than a small size.
bool counts_one_loop(const Assignments& counter) {
  if (counter.sources.size() != 2) return false;
  const bool starts_first = evaluate(counter.sources[0].value).has_value();
  const Assignments::Source& start = counter.sources[starts_first ? 0 : 1];
  const Assignments::Source& step = counter.sources[starts_first ? 1 : 0];
  const auto is_within = [](const Expr& number, int64_t most) {
    const auto value = evaluate(number);
    return value && -most <= *value && *value <= most;
  };
  if (!is_within(start.value, narrow_size_limit / 100) || !step.value.is(ExprKind::Sum) ||
      step.value->operands.size() != 2) {
    return false;
  }
  const size_t own = step.value[0] == step.statement->targets[0] ? 0 : 1;
  return step.value[own] == step.statement->targets[0] && is_within(step.value[1 - own], 1) &&
         (step.statement->within - start.statement->within).size() <= 1;
}

Holds what_it_holds(const Kernel& kernel, const Assignments& temporary) {
  if (counts_one_loop(temporary)) return Holds::SmallSizes;
  const Annotator annotator(kernel, Annotator::Purpose::Inference, nullptr);
  Holds holds = Holds::SmallSizes;
  for (const Assignments::Source& source : temporary.sources) {
    const Typed value = annotator.results(source.value).at(source.result);
    if (!is_size_or_literal(value)) return Holds::Data;
    if (!range_of(value).lies_in(small_size_range)) holds = Holds::LargeSizes;
  }
  return holds;
}

void retag(Kernel& kernel, Name name, Holds holds) {
  kernel.temporaries.edit(name, [&](Variable& temporary) {
    std::erase(temporary.tags, small_size_tag);
    std::erase(temporary.tags, large_size_tag);
    if (holds != Holds::Data)
      temporary.tags.push_back(holds == Holds::SmallSizes ? small_size_tag : large_size_tag);
  });
}

}  // namespace

void tag_sizes(Kernel& kernel, const std::vector<Assignments>& temporaries) {
  std::vector<Holds> assumed(temporaries.size(), Holds::SmallSizes);
  NameMap<std::vector<size_t>> readers;
  std::vector<size_t> unsettled;
  for (size_t at = 0; at < temporaries.size(); ++at) {
    retag(kernel, temporaries[at].temporary, Holds::SmallSizes);
    for (const Name read : temporaries[at].reads) readers[read].push_back(at);
    unsettled.push_back(at);
  }
  while (!unsettled.empty()) {
    const size_t at = unsettled.back();
    unsettled.pop_back();
    if (assumed[at] == Holds::Data) continue;
    const Holds holds = what_it_holds(kernel, temporaries[at]);
    if (holds <= assumed[at]) continue;
    assumed[at] = holds;
    retag(kernel, temporaries[at].temporary, holds);
    const std::vector<size_t>& affected = readers[temporaries[at].temporary];
    unsettled.insert(unsettled.end(), affected.begin(), affected.end());
  }
}

}  // namespace polyloom
