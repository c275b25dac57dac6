#pragma once

#include <optional>
#include <string>
#include <vector>

#include "polyloom/count.hpp"

namespace polyloom {

class Device;

/// The best that a machine can do, per second.
struct Machine {
  std::string name;
  double float32_flops = 0;
  double float64_flops = 0;
  double bandwidth = 0;  ///< In bytes, to and from main memory.
  friend bool operator==(const Machine&, const Machine&) = default;
};

/// Times multiply-adds in registers and an update of 256 MiB of arrays. Takes a few seconds.
[[nodiscard]] Machine measure_machine(const Device& device);

/// One access in the text of a kernel, to global or local memory.
struct AccessCost {
  enum class Pattern : uint8_t { Uniform, Consecutive, Strided, Irregular };

  Expr access;
  AddressSpace space = AddressSpace::Global;
  AccessDirection direction = AccessDirection::Load;
  /// The statement's `l.0` loop, else its `vec` loop, else its innermost; empty outside all loops.
  Name along = {};
  Expr stride = {};  ///< In elements, along that loop; null if it varies or depends on data.
  Count bytes = {};

  [[nodiscard]] Pattern pattern() const;
  friend bool operator==(const AccessCost&, const AccessCost&) = default;
};

/// The least time that a kernel needs on a machine, if its arrays start in main memory.
struct Roofline {
  Machine machine;
  double flops = 0;    ///< These two leave out whatever data may spare,
  double traffic = 0;  ///< and this also the arrays whose footprints are unknown.
  double compute_seconds = 0;
  double memory_seconds = 0;
  std::optional<double> measured_seconds = {};

  [[nodiscard]] bool is_memory_bound() const { return memory_seconds > compute_seconds; }
  [[nodiscard]] double floor_seconds() const {
    return is_memory_bound() ? memory_seconds : compute_seconds;
  }
  [[nodiscard]] std::optional<double> percent_reached() const;
};

struct CostReport {
  Name kernel;
  std::optional<Sizes> sizes = {};  ///< Without, the report has formulas only.

  Counts<Operation> operations = {};  ///< Without subscripts, and without what lanes only repeat.
  /// One per real operation or function call; 2 per complex sum, 6 per product, 11 per quotient.
  Count flops = {};
  std::vector<AccessCost> accesses = {};
  Count bytes_requested = {};        ///< Of global memory, by all lanes.
  Count local_bytes_requested = {};  ///< Of local memory, by all lanes.
  /// The distinct bytes of each global array, read or written; nothing where that is unknown.
  std::vector<std::pair<Name, std::optional<Count>>> arrays = {};
  std::optional<Count> bytes_touched = {};  ///< Their sum, if all are known.
  /// The same, but twice for what is updated in place: the traffic behind a perfect cache.
  std::optional<Count> least_traffic = {};
  Count local_memory = {};  ///< In bytes, per group.
  Synchronization synchronization = {};
  std::vector<std::string> notes = {};  ///< Why a count is inexact or missing.

  /// Flops per byte of `least_traffic` and of `bytes_requested`, where the sizes decide them.
  std::optional<double> intensity = {};
  std::optional<double> requested_intensity = {};
  std::optional<Roofline> roofline = {};

  /// Whether `sizes` has all that `count` needs; it may lack data symbols.
  [[nodiscard]] bool can_evaluate(const Count& count) const;
};

struct CostOptions {
  Sizes sizes = {};                     ///< All that the counts need, or none.
  std::optional<Machine> machine = {};  ///< For the roofline, which needs the sizes.
  std::optional<double> seconds = {};   ///< Of a timed run on that machine.
  Name entrypoint = {};
};

[[nodiscard]] CostReport cost_report(const Program& program, const CostOptions& options = {});

[[nodiscard]] std::string to_string(AccessCost::Pattern pattern);
[[nodiscard]] std::string to_string(const CostReport& report);
[[nodiscard]] std::string to_html(const CostReport& report);
[[nodiscard]] std::string to_json(const CostReport& report);

}  // namespace polyloom
