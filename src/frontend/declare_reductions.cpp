#include "frontend/registry.hpp"

namespace polyloom {

void declare_reduction_transformations(Registry& /*registry*/) {}

}  // namespace polyloom
