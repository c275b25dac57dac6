#include <fmt/core.h>

#include "command.hpp"
#include "polyloom/verify.hpp"

namespace polyloom::cli {
namespace {

class Check final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"--strict", "Fail unless every access is proved", &is_strict_}};
  }

  bool run(const KernelFile& file) override {
    const Verification verification = verify(file.transformed);
    fmt::print("{}\n", to_string(verification));
    return is_strict_ ? verification.verdict() == Verdict::Proved : verification.is_accepted;
  }

 private:
  bool is_strict_ = false;
};

const Registration check_command("check", "Report races, broken dependences and bounds by access",
                                 std::make_unique<Check>());

}  // namespace
}  // namespace polyloom::cli
