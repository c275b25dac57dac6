#include <fmt/core.h>

#include <csignal>

#include "call.hpp"
#include "polyloom/auto_schedule.hpp"
#include "polyloom/autotune.hpp"

namespace polyloom::cli {
namespace {

volatile std::sig_atomic_t is_interrupted = 0;

/// The first Ctrl-C ends the search, and a second the program.
void note_interrupt(int number) {
  is_interrupted = 1;
  std::signal(number, SIG_DFL);
}

class Tune final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"ARGUMENTS", "Such as n=1024 or a=a.npy; other arrays are random", &settings_},
            {"-b,--budget", "How many seconds to search", &options_.budget_seconds},
            {"-d,--device", "A device's number, or part of an OpenCL device's name", &device_},
            {"--folder", "Where to keep the winner, instead of the cache", &options_.folder},
            {"--retune", "Search even if a winner is stored", &options_.retunes}};
  }

  bool run(const KernelFile& file) override {
    const Executor executor(file.transformed);
    Call call(settings_, file, executor);
    for (const auto& fixed : file.fixed_parameters) {
      std::erase_if(call.given, [&](const auto& given) { return given.first == fixed.first; });
    }
    options_.device = Device::open(executor.kernel().target.language, device_);
    std::signal(SIGINT, note_interrupt);
    const Tuned tuned =
        autotune(file.transformed, call.given, options_, [](const std::string& bar) {
          fmt::print(stderr, "\r{} ", bar);
          return is_interrupted == 0;
        });
    if (!tuned.is_reused) fmt::print(stderr, "\n");
    if (tuned.seconds == 0) return false;
    fmt::print("{}# {} per call on {}\n", schedule_of(tuned.program, StepSyntax::KernelFile),
               show_duration(tuned.seconds), options_.device.name());
    if (!tuned.path.empty()) {
      fmt::print("# {} {}\n", tuned.is_reused ? "Read from" : "Kept in", tuned.path);
    }
    return true;
  }

 private:
  std::vector<std::string> settings_;
  std::string device_;
  TuneOptions options_;
};

const Registration tune_command("tune", "Time schedules, keep the fastest and print its steps",
                                std::make_unique<Tune>());

}  // namespace
}  // namespace polyloom::cli
