#include "transform/address_spaces.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"
#include "ir/walk.hpp"

namespace polyloom {
namespace {

struct ParallelWrite {
  Expr access;
  bool by_group = false;
  bool by_lane = false;
  bool is_read_elsewhere = false;
};

NameMap<ParallelWrite> find_parallel_writes(const Kernel& kernel) {
  NameMap<ParallelWrite> writes;
  for (const Statement& statement : kernel.statements) {
    for (const Expr& target : statement.targets) {
      const Expr& access = accessed(target);
      if (access->operands.empty() || !kernel.temporaries.contains(access->name)) continue;
      for (const Name iname : free_names(access) & statement.within) {
        const LoopTag& tag = kernel.inames.at(iname).tag;
        if (!tag.is_hardware()) continue;
        ParallelWrite& write =
            writes.try_emplace(access->name, ParallelWrite{access}).first->second;
        (tag.is_local() ? write.by_lane : write.by_group) = true;
      }
    }
  }
  if (writes.empty()) return writes;
  for (const Statement& statement : kernel.statements) {
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        const auto found = node.is_access() ? writes.find(node->name) : writes.end();
        if (found != writes.end() && node->operands != found->second.access->operands) {
          found->second.is_read_elsewhere = true;
        }
      });
    });
  }
  return writes;
}

}  // namespace

Kernel infer_address_spaces(const Kernel& kernel) {
  const NameMap<ParallelWrite> writes = find_parallel_writes(kernel);
  Kernel result = kernel;
  for (const Variable& temporary : kernel.temporaries) {
    if (temporary.space != AddressSpace::Auto) continue;
    Variable placed = temporary;
    placed.space = AddressSpace::Private;
    if (const auto found = writes.find(temporary.name); found != writes.end()) {
      const ParallelWrite& write = found->second;
      if (write.by_lane) placed.space = AddressSpace::Local;
      // An array as long as the grid would otherwise be repeated in every group.
      if (write.by_group && (write.is_read_elsewhere || !evaluate(storage_size(temporary)))) {
        placed.space = AddressSpace::Global;
      }
    }
    result.temporaries.put(std::move(placed));
  }
  return result;
}

}  // namespace polyloom
