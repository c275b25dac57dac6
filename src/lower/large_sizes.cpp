#include "lower/large_sizes.hpp"

#include "analysis/types.hpp"
#include "analysis/weak_arguments.hpp"
#include "transform/occurrences.hpp"

namespace polyloom {

Kernel with_wide_sizes(Kernel kernel) {
  std::vector<Name> large;
  for (const Variable& temporary : kernel.temporaries) {
    // Those that are packed into one storage have no room to grow.
    if (has_tag(temporary, large_size_tag) && temporary.type == int32 &&
        temporary.base_storage.empty())
      large.push_back(temporary.name);
  }
  if (large.empty()) return kernel;
  NameSet wide(std::move(large));
  for (const Statement& statement : kernel.statements) {
    for (const Name name : statement.code_reads) wide.erase(name);
  }
  for (const Name name : wide)
    kernel.temporaries.edit(name, [](Variable& each) { each.type = int64; });
  return rewrite_occurrences(kernel, wide, [](const Expr& element, const Occurrence& place) {
    return place.is_target || place.is_reference ? element : cast_of_index(int32, element);
  });
}

}  // namespace polyloom
