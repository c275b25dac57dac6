#include "polyloom/transform/dtypes.hpp"

#include "analysis/types.hpp"
#include "ir/diagnostics.hpp"
#include "support/text.hpp"

namespace polyloom {

Kernel add_dtypes(const Kernel& kernel, const TypesByName& types) {
  Kernel result = kernel;
  for (const auto& [names, type] : types) {
    for (const Name name : split_names(names)) {
      Variable variable = require_variable(result, name);
      if (!type.is_known() || variable.type == type) continue;
      if (variable.type.is_known()) {
        throw Error(ErrorKind::Type,
                    fmt::format("cannot make '{}' {}: it is already {}", name, to_string(type),
                                to_string(variable.type)),
                    {.span = variable.span});
      }
      variable.type = type;
      result.put_variable(std::move(variable));
    }
  }
  return result;
}

Kernel infer_unknown_types(const Kernel& kernel, bool expect_completion) {
  Kernel result = infer_types(kernel);
  if (expect_completion) require_types(result);
  return result;
}

Kernel add_and_infer_dtypes(const Kernel& kernel, const TypesByName& types,
                            bool expect_completion) {
  return infer_unknown_types(add_dtypes(kernel, types), expect_completion);
}

}  // namespace polyloom
