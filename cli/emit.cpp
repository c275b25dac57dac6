#include <fmt/core.h>

#include "command.hpp"
#include "polyloom/launcher.hpp"
#include "polyloom/transform/callees.hpp"

namespace polyloom::cli {
namespace {

class Emit final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"-l,--launcher", "Write STEM.h and the sources of a host function, instead", &stem_},
            {"--name", "Rename the kernel", &name_},
            {"--no-overlap-check", "The launcher trusts that arrays do not overlap", &trusts_}};
  }

  bool run(const KernelFile& file) override {
    if (stem_.ends_with('/')) {
      throw Error(ErrorKind::General, fmt::format("'{}' is a folder", stem_),
                  {.fix = "add the name of the files, without a suffix"});
    }
    const GeneratedCode code = generate_code(named(file.transformed));
    if (stem_.empty()) {
      fmt::print("{}", code.device_code);
      return true;
    }
    for (const auto& [suffix, text] : make_launcher(code, {.checks_overlap = !trusts_}).files()) {
      write_output(stem_ + suffix, text);
    }
    return true;
  }

 private:
  /// Launchers meet in one program, so a kernel without a name takes that of its files.
  [[nodiscard]] Program named(const Program& program) const {
    const Name own = program.entrypoint().name;
    std::string name = name_;
    if (name.empty() && own == Kernel().name) name = name_of_files(stem_);
    return name.empty() || name == own.str() ? program : rename_callable(program, own, name);
  }

  std::string stem_;
  std::string name_;
  bool trusts_ = false;
};

const Registration emit_command("emit", "Print the generated source", std::make_unique<Emit>());

}  // namespace
}  // namespace polyloom::cli
