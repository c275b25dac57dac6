#include "transform/inline_callees.hpp"

namespace polyloom {

Kernel inline_callees(const Program& program, Name entrypoint) {
  return program.entrypoint(entrypoint);
}

}  // namespace polyloom
