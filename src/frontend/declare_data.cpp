#include "frontend/registry.hpp"

namespace polyloom {

void declare_data_transformations(Registry& /*registry*/) {}

}  // namespace polyloom
