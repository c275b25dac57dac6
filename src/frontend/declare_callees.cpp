#include "frontend/registry.hpp"

namespace polyloom {

void declare_callee_transformations(Registry& /*registry*/) {}

}  // namespace polyloom
