#include "frontend/registry.hpp"

namespace polyloom {

void declare_statement_transformations(Registry& /*registry*/) {}

}  // namespace polyloom
