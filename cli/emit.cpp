#include <fmt/core.h>

#include "command.hpp"
#include "polyloom/code.hpp"

namespace polyloom::cli {
namespace {

class Emit final : public Command {
 public:
  bool run(const KernelFile& file) override {
    fmt::print("{}", generate_code(file.transformed).device_code);
    return true;
  }
};

const Registration emit_command("emit", "Print the generated source", std::make_unique<Emit>());

}  // namespace
}  // namespace polyloom::cli
