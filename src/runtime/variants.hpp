#pragma once

#include <atomic>
#include <list>

#include "runtime/placement.hpp"

namespace polyloom::runtime {

/// A kernel as generated for one device, one choice of types and one set of promises.
struct Variant {
  Variant(Device for_device, std::vector<Choice> chosen, const Needs& met, GeneratedCode code,
          const Signature& signature)
      : device(std::move(for_device)),
        choices(std::move(chosen)),
        needs(met),
        plan(std::move(code), signature) {}

  Device device;  ///< Keeps its identity from being reused.
  std::vector<Choice> choices;
  Needs needs;
  Plan plan;
  InPlaceVerdicts verdicts;
  std::atomic<Module*> module = nullptr;  ///< Compiled only once a call has passed its checks.
};

/// The variants of one kernel. They stay as long as this does.
class Variants {
 public:
  Variants(Program program, Name entrypoint);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const Signature& signature() const { return signature_; }

  /// The variant for the types of these arguments and for `needs`. Without `needs`, the latest one
  /// is taken if its types fit, which takes no lock.
  [[nodiscard]] Variant& find(std::span<const CallArgument> arguments, const Device& device,
                              const Needs* needs = nullptr);
  [[nodiscard]] Module& module_of(Variant& variant);

 private:
  [[nodiscard]] bool fits(const Variant& variant, std::span<const CallArgument> arguments,
                          const Backend& backend) const;
  Variant& generate(std::span<const CallArgument> arguments, const Device& device,
                    const Needs& needs);

  Program program_;
  const Kernel& kernel_;
  Signature signature_;
  std::atomic<Variant*> latest_ = nullptr;
  std::mutex variants_mutex_;
  std::list<Variant> variants_;
  std::mutex modules_mutex_;
  std::vector<std::pair<const Variant*, std::shared_ptr<Module>>> modules_;
};

}  // namespace polyloom::runtime
