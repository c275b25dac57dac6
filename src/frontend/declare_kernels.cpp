#include "frontend/registry.hpp"

namespace polyloom {

void declare_kernel_transformations(Registry& /*registry*/) {}

}  // namespace polyloom
