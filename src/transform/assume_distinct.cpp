#include <algorithm>

#include "analysis/elements.hpp"
#include "ir/diagnostics.hpp"
#include "polyloom/verify.hpp"
#include "support/text.hpp"

namespace polyloom {

Kernel assume_distinct(Kernel kernel, const std::vector<Name>& arrays) {
  for (const Name name : arrays) {
    Variable array = require_variable(kernel, name);
    const bool holds_integers = array.type.is_integer() || !array.type.is_known();
    if (array.role == Variable::Role::Value || !holds_integers) {
      throw Error(ErrorKind::Transform, fmt::format("'{}' is not an array of indices", name),
                  {.fix = "for x[idx[i]], name 'idx'"});
    }
    const Tag tag{distinct_tag};
    if (std::count(array.tags.begin(), array.tags.end(), tag) == 0) array.tags.push_back(tag);
    kernel.put_variable(std::move(array));
  }
  return kernel;
}

}  // namespace polyloom
