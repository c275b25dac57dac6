#include "count/census.hpp"
#include "count/strides.hpp"
#include "ir/diagnostics.hpp"
#include "support/hash.hpp"

namespace polyloom {
namespace {

void warn_of_doubts(const counting::Census& census) {
  for (const Warning& doubt : census.doubts()) warn(census.kernel(), doubt.id, doubt.message);
}

MemoryAccess describe_transfer(const counting::Census& census, const counting::Work& work,
                               const counting::Work::Transfer& transfer) {
  MemoryAccess key{transfer.space(),        transfer.type,        {}, {}, transfer.direction,
                   transfer.variable->name, transfer.access->tags};
  const Site site = site_of(census, work, transfer);
  for (const Name iname : work.statement->within) {
    const LoopTag& tag = census.kernel().inames.at(iname).tag;
    if (!tag.is_hardware()) continue;
    const Expr stride = stride_along(census, site, iname);
    if (!stride.is_integer(0))
      (tag.is_local() ? key.lane_strides : key.group_strides)[tag.axis] = stride;
  }
  const bool is_shared = key.space == AddressSpace::Local || !key.lane_strides.contains(0);
  if (census.options().subgroup_size && is_shared) key.granularity = Granularity::Subgroup;
  return key;
}

}  // namespace

uint64_t Operation::hash() const { return hash_combine(type.hash(), name.hash()); }

uint64_t MemoryAccess::hash() const {
  uint64_t result = hash_combine(variable.hash(), tags.hash());
  for (const auto& [axis, stride] : lane_strides) result = hash_combine(result, stride.hash());
  return result;
}

Counts<Operation> counting::operations_of(Census& census) {
  const Granularity granularity =
      census.options().subgroup_size ? Granularity::Subgroup : Granularity::Lane;
  Tally<Operation> total;
  for (const Work& work : census.work()) {
    for (size_t guard = 0; guard < work.guards.size(); ++guard) {
      Tally<Operation> per_run;
      for (const Work::Arithmetic& each : work.arithmetic) {
        if (each.guard != guard || (each.is_in_subscript && !census.options().count_subscripts))
          continue;
        per_run.add({each.type, each.name, granularity}, each.times);
      }
      const Counts<Operation> operations = std::move(per_run).counts();
      if (operations.empty()) continue;
      const Count runs = census.runs(work, guard, granularity, census.options().redundancy);
      for (const auto& [operation, times] : operations) total.add(operation, times * runs);
    }
  }
  return std::move(total).counts();
}

Counts<Operation> count_operations(const Program& program, const CountOptions& options) {
  counting::Census census(program, options);
  warn_of_doubts(census);
  return operations_of(census);
}

Counts<MemoryAccess> count_accesses(const Program& program, const CountOptions& options) {
  counting::Census census(program, options);
  warn_of_doubts(census);
  counting::Tally<MemoryAccess> total;
  for (const counting::Work& work : census.work()) {
    for (const counting::Work::Transfer& transfer : work.transfers) {
      const MemoryAccess key = describe_transfer(census, work, transfer);
      total.add(key, census.runs(work, transfer.guard, key.granularity, options.redundancy));
    }
  }
  return std::move(total).counts();
}

}  // namespace polyloom
