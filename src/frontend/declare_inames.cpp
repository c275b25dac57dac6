#include "frontend/registry.hpp"

namespace polyloom {

void declare_iname_transformations(Registry& /*registry*/) {}

}  // namespace polyloom
