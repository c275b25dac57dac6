#include <fmt/core.h>

#include "call.hpp"
#include "npy.hpp"
#include "polyloom/auto_schedule.hpp"
#include "polyloom/autotune.hpp"
#include "polyloom/trial.hpp"

namespace polyloom::cli {
namespace {

class Run final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"ARGUMENTS", "Such as n=1024 or a=a.npy; other arrays are random", &settings_},
            {"-s,--save", "Write an output to a file, as in c=c.npy", &saves_},
            {"-d,--device", "A device's number, or part of an OpenCL device's name", &device_},
            {"--auto", "Schedule the kernel automatically, after the file's steps", &schedules_},
            {"--no-check", "Do not run the untransformed kernel", &skips_check_},
            {"--seed", "For the random arrays", &seed_},
            {"--seconds", "How long to repeat the call for its time", &seconds_}};
  }

  bool run(const KernelFile& file) override {
    Executor executor(file.transformed);
    const std::vector<std::pair<Name, std::string>> saves = outputs_to_save(executor);
    const Call call(settings_, file, executor);
    const Device device = Device::open(executor.kernel().target.language, device_);
    if (schedules_) {
      const Program scheduled = auto_schedule_for(file.transformed, call.given, device);
      fmt::print("{}", schedule_of(scheduled, StepSyntax::KernelFile));
      executor = Executor(scheduled);
    }
    const Trial trial(executor, call.given, device, static_cast<uint64_t>(seed_));
    if (!skips_check_ && !matches(trial, Executor(file.untransformed))) return false;
    if (!saves.empty()) {
      const NameMap<Array> outputs = trial.run();
      for (const auto& [name, path] : saves) write_npy(path, outputs.at(name));
    }
    fmt::print("{} per call on {}\n", show_duration(trial.time(seconds_)), trial.device().name());
    return true;
  }

 private:
  [[nodiscard]] std::vector<std::pair<Name, std::string>> outputs_to_save(
      const Executor& executor) const {
    std::vector<std::pair<Name, std::string>> saves;
    for (const std::string& word : saves_) {
      const Name name = saves.emplace_back(split_setting(word)).first;
      if (!slot_for(executor, name).is_output) {
        throw Error(ErrorKind::ArgumentType, fmt::format("'{}' is not an output", name.str()));
      }
    }
    return saves;
  }

  static bool matches(const Trial& trial, const Executor& untransformed) {
    bool all_match = true;
    for (const ComparedOutput& output : trial.compare(untransformed)) {
      if (output.difference.empty()) {
        fmt::print("'{}' matches the untransformed kernel\n", output.name.str());
      } else {
        fmt::print(stderr, "error: {}\n", output.difference);
        all_match = false;
      }
    }
    return all_match;
  }

  std::vector<std::string> settings_;
  std::vector<std::string> saves_;
  std::string device_;
  bool schedules_ = false;
  bool skips_check_ = false;
  int64_t seed_ = 0;
  double seconds_ = 0.2;
};

const Registration run_command("run", "Run the kernel, check its results and print its time",
                               std::make_unique<Run>());

}  // namespace
}  // namespace polyloom::cli
