#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/nesting.hpp"
#include "count/formula.hpp"
#include "count/strides.hpp"
#include "ir/walk.hpp"
#include "polyloom/cost_report.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace counting {
namespace {

int64_t flops_of(const Operation& operation) {
  const DType& type = operation.type;
  if (!type.is_complex()) return type.is_float() ? type.lanes : 0;
  static const NameMap<int64_t> parts = {{"add", 2}, {"mul", 6}, {"div", 11}};
  const auto found = parts.find(operation.name);
  return type.lanes * (found == parts.end() ? 1 : found->second);
}

bool is_double_precision(const DType& type) { return type.bits == (type.is_complex() ? 128 : 64); }

/// An upper bound, if neither is the larger for all sizes.
Count larger_of(const Count& a, const Count& b) {
  if (a.parameters().empty() && b.parameters().empty()) return a.evaluate() < b.evaluate() ? b : a;
  if (a == b || b == 0) return a;
  return a == 0 ? b : at_most(a + b);
}

void require_positive(double value, std::string_view what) {
  if (std::isfinite(value) && value > 0) return;
  throw Error(ErrorKind::ArgumentValue, fmt::format("{} must be positive, not {}", what, value));
}

struct AccessCostHash {
  size_t operator()(const AccessCost& cost) const { return cost.access.hash(); }
};

class Reporter {
 public:
  Reporter(const Program& program, const CostOptions& options)
      : options_(options),
        census_(program, {.count_subscripts = false, .entrypoint = options.entrypoint}),
        report_{census_.kernel().name} {}

  CostReport run() && {
    for (const Warning& doubt : census_.doubts()) report_.notes.push_back(doubt.message);
    report_.operations = operations_of(census_);
    for (const auto& [operation, count] : report_.operations)
      report_.flops += count * flops_of(operation);
    add_accesses();
    add_arrays();
    add_local_memory();
    report_.synchronization = synchronization_of(census_);
    add_sizes();
    report_.intensity = flops_per(report_.least_traffic);
    report_.requested_intensity = flops_per(report_.bytes_requested);
    if (options_.machine) {
      add_roofline(*options_.machine);
    } else if (options_.seconds) {
      throw Error(ErrorKind::ArgumentType, "a time can only be compared with a machine's peaks",
                  {.fix = "also pass the result of measure_machine"});
    }
    return std::move(report_);
  }

 private:
  [[nodiscard]] Name fastest_loop(const NestingOrder& nesting, const Statement& statement) const {
    const auto rank = [&](Name iname) {
      const LoopTag& tag = census_.kernel().inames.at(iname).tag;
      if (tag.is_local() && tag.axis == 0) return 3;
      if (tag.kind == LoopTag::Kind::Vector) return 2;
      return tag.is_hardware() ? 0 : 1;
    };
    Name fastest;
    for (const Name iname : nesting.sorted(statement.within)) {
      if (fastest.empty() || rank(iname) >= rank(fastest)) fastest = iname;
    }
    return fastest;
  }

  void add_accesses() {
    const NestingOrder nesting(census_.kernel());
    Tally<AccessCost, AccessCostHash> bytes;
    for (const Work& work : census_.work()) {
      const Name along = fastest_loop(nesting, *work.statement);
      for (const Work::Transfer& transfer : work.transfers) {
        const Expr stride = along.empty()
                                ? Expr::integer(0)
                                : stride_along(census_, site_of(census_, work, transfer), along);
        bytes.add({transfer.access, transfer.space(), transfer.direction, along, stride},
                  census_.runs(work, transfer.guard, Granularity::Lane, Redundancy::AsGenerated) *
                      transfer.type.size());
      }
    }
    for (auto& [access, count] : std::move(bytes).counts()) {
      const bool is_local = access.space == AddressSpace::Local;
      (is_local ? report_.local_bytes_requested : report_.bytes_requested) += count;
      access.bytes = count;
      report_.accesses.push_back(std::move(access));
    }
  }

  /// Whether each store to `array` surely follows a load of the same element.
  [[nodiscard]] std::map<Name, bool> find_updated_arrays() const {
    std::map<Name, bool> is_updated;
    for (const Work& work : census_.work()) {
      for (const Work::Transfer& store : work.transfers) {
        if (store.direction != AccessDirection::Store) continue;
        is_updated.try_emplace(store.variable->name, true).first->second &= std::any_of(
            work.transfers.begin(), work.transfers.end(), [&](const Work::Transfer& load) {
              return load.direction == AccessDirection::Load && load.access == store.access &&
                     (load.guard == 0 || load.guard == store.guard);
            });
      }
    }
    return is_updated;
  }

  void add_arrays() {
    std::map<Name, bool> is_updated = find_updated_arrays();
    std::map<Name, AccessFootprint> unions;
    for (const AccessFootprint& footprint : footprints_of(census_, false)) {
      if (footprint.direction == AccessDirection::Store && is_updated[footprint.variable] &&
          !footprint.uncountable) {
        known_traffic_ += footprint.bytes();
      }
      const auto [place, is_new] = unions.try_emplace(footprint.variable, footprint);
      if (is_new) continue;
      AccessFootprint& both = place->second;
      both.elements.insert(both.elements.end(), footprint.elements.begin(),
                           footprint.elements.end());
      both.data_symbols |= footprint.data_symbols;
      both.is_exact &= footprint.is_exact;
      if (footprint.uncountable) both.uncountable = footprint.uncountable;
    }

    Count touched;
    bool is_known = true;
    for (const auto& [name, footprint] : unions) {
      report_.arrays.emplace_back(name, std::nullopt);
      if (footprint.uncountable) {
        is_known = false;
        report_.notes.push_back(fmt::format("the elements of {} depend on data or are not affine",
                                            to_string(footprint.uncountable)));
      } else {
        touched += report_.arrays.back().second.emplace(footprint.bytes());
      }
    }
    known_traffic_ += touched;
    if (!is_known) return;
    report_.bytes_touched = touched;
    report_.least_traffic = known_traffic_;
  }

  void add_local_memory() {
    const Kernel& kernel = census_.kernel();
    for (const std::vector<const Statement*>& launch : census_.statements_by_launch()) {
      NameSet written;
      for (const Statement* statement : launch) {
        for (const Name name : written_names(*statement)) {
          if (kernel.find_variable(name)->space == AddressSpace::Local) written.insert(name);
        }
      }
      std::map<Name, Count> storage;
      for (const Name name : written) {
        const Variable& variable = *kernel.find_variable(name);
        const std::optional<Count> elements = count_of_size(storage_size(variable));
        if (!elements)
          report_.notes.push_back(
              fmt::format("local memory leaves out '{}', whose size is no polynomial", name));
        Count& bytes = storage[storage_of(variable)];
        bytes = larger_of(bytes, elements.value_or(0) * storage_type(variable).size());
      }
      Count total;
      for (const auto& [name, bytes] : storage) total += bytes;
      report_.local_memory = larger_of(report_.local_memory, total);
    }
  }

  void add_sizes() {
    const Kernel& kernel = census_.kernel();
    const Synchronization& steps = report_.synchronization;
    Count all = report_.bytes_requested + report_.local_bytes_requested + known_traffic_ +
                report_.local_memory + steps.launches + steps.local_barriers +
                steps.global_barriers;
    for (const auto& [operation, count] : report_.operations) all += count;
    const NameSet symbols = all.data_symbols();
    const NameSet needed = all.parameters() - symbols;
    if (!symbols.empty()) {
      report_.notes.push_back(
          fmt::format("the kernel computes {} from data; the counts give each one value",
                      quoted_list(symbols.list())));
    }
    NameSet given;
    for (const auto& [name, value] : options_.sizes) given.insert(name);
    for (const Name name : given) {
      const Variable* variable = kernel.find_variable(name);
      if (symbols.contains(name) ||
          (variable != nullptr && variable->role == Variable::Role::Value))
        continue;
      throw Error(ErrorKind::ArgumentType, fmt::format("the kernel has no parameter '{}'", name),
                  {.fix = suggest(name, all.parameters().list())});
    }
    if (given.empty() && !needed.empty() && !options_.machine) return;
    require_sizes({options_.sizes.begin(), options_.sizes.end()}, needed, {}, kernel.assumptions);
    report_.sizes = options_.sizes;
  }

  [[nodiscard]] std::optional<double> flops_per(const std::optional<Count>& bytes) const {
    const auto is_decided = [&](const Count& count) {
      return count.is_exact() && report_.can_evaluate(count);
    };
    if (!bytes || !is_decided(*bytes) || !is_decided(report_.flops)) return std::nullopt;
    const double divisor = bytes->evaluate_real(options_.sizes);
    if (divisor == 0) return std::nullopt;
    return report_.flops.evaluate_real(options_.sizes) / divisor;
  }

  void add_roofline(const Machine& machine) {
    require_positive(machine.bandwidth, "the machine's bandwidth");
    if (options_.seconds) require_positive(*options_.seconds, "the time");
    Roofline roofline{.machine = machine, .measured_seconds = options_.seconds};
    for (const auto& [operation, count] : report_.operations) {
      if (flops_of(operation) == 0) continue;
      const bool is_double = is_double_precision(operation.type);
      const double peak = is_double ? machine.float64_flops : machine.float32_flops;
      require_positive(peak,
                       is_double ? "the machine's float64 rate" : "the machine's float32 rate");
      const double flops = (count.certain() * flops_of(operation)).evaluate_real(options_.sizes);
      roofline.flops += flops;
      roofline.compute_seconds += flops / peak;
    }
    roofline.traffic = known_traffic_.certain().evaluate_real(options_.sizes);
    roofline.memory_seconds = roofline.traffic / machine.bandwidth;
    report_.roofline = std::move(roofline);
  }

  const CostOptions& options_;
  Census census_;
  CostReport report_;
  Count known_traffic_;  ///< `least_traffic`, of the arrays whose footprints are known.
};

}  // namespace
}  // namespace counting

AccessCost::Pattern AccessCost::pattern() const {
  if (!stride) return Pattern::Irregular;
  if (stride.is_integer(0)) return Pattern::Uniform;
  return stride.is_integer(1) || stride.is_integer(-1) ? Pattern::Consecutive : Pattern::Strided;
}

std::optional<double> Roofline::percent_reached() const {
  return measured_seconds ? std::optional(100 * floor_seconds() / *measured_seconds) : std::nullopt;
}

bool CostReport::can_evaluate(const Count& count) const {
  const NameSet needed = count.parameters();
  return sizes && std::all_of(needed.begin(), needed.end(),
                              [&](Name name) { return sizes->contains(name); });
}

CostReport cost_report(const Program& program, const CostOptions& options) {
  return counting::Reporter(program, options).run();
}

}  // namespace polyloom
