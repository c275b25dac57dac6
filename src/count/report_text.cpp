#include <map>
#include <nlohmann/json.hpp>

#include "count/formula.hpp"
#include "count/page.hpp"
#include "polyloom/cost_report.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace counting {
namespace {

using Json = nlohmann::ordered_json;

struct Total {
  const char* key;
  const char* label;
  std::optional<Count> count;
};

std::vector<Total> totals_of(const CostReport& report) {
  const Synchronization& steps = report.synchronization;
  return {{"flops", "flops", report.flops},
          {"bytes_requested", "global bytes requested", report.bytes_requested},
          {"bytes_touched", "distinct bytes touched", report.bytes_touched},
          {"least_traffic", "least traffic in bytes", report.least_traffic},
          {"local_bytes_requested", "local bytes requested", report.local_bytes_requested},
          {"local_memory", "local bytes per group", report.local_memory},
          {"local_barriers", "local barriers per lane", steps.local_barriers},
          {"global_barriers", "global barriers", steps.global_barriers},
          {"launches", "launches", steps.launches}};
}

std::map<Name, int64_t> sorted_sizes(const CostReport& report) {
  const Sizes sizes = report.sizes.value_or(Sizes());
  return {sizes.begin(), sizes.end()};
}

/// Empty if the sizes do not decide it.
std::string digits_of(const CostReport& report, const Count& count) {
  return report.can_evaluate(count)
             ? count.evaluate_digits(to_digits(report.sizes.value_or(Sizes())))
             : "";
}

const char* space_word(AddressSpace space) {
  return space == AddressSpace::Local ? "local" : "global";
}
const char* direction_word(AccessDirection direction) {
  return direction == AccessDirection::Load ? "load" : "store";
}
const char* limit_word(const Roofline& roofline) {
  return roofline.is_memory_bound() ? "memory" : "compute";
}

/// Adds a row that ends in a value and a formula.
void add_count(TextTable& table, std::vector<std::string> row, const CostReport& report,
               const std::optional<Count>& count) {
  std::string value = count ? digits_of(report, *count) : "";
  for (auto end = std::ssize(value) - 3; end > 0; end -= 3) value.insert(end, ",");
  if (!value.empty() && !count->is_exact()) value = "<= " + value;
  table.number_column = row.size();
  row.push_back(std::move(value));
  row.push_back(count ? to_formula(*count) : "unknown");
  table.rows.push_back(std::move(row));
}

TextTable roofline_table(const CostReport& report) {
  TextTable table{{"roofline", ""}};
  const auto add = [&](std::string label, std::string value) {
    table.rows.push_back({std::move(label), std::move(value)});
  };
  if (report.intensity)
    add("intensity", fmt::format("{:.4g} flop/byte of least traffic", *report.intensity));
  if (report.requested_intensity) {
    add("without caches", fmt::format("{:.4g} flop/byte requested", *report.requested_intensity));
  }
  if (!report.roofline) return table;
  const Roofline& roofline = *report.roofline;
  const Machine& machine = roofline.machine;
  add("machine", machine.name);
  add("peaks",
      fmt::format("{} float32, {} float64, {}", with_unit(machine.float32_flops, "flop/s"),
                  with_unit(machine.float64_flops, "flop/s"), with_unit(machine.bandwidth, "B/s")));
  add("floor",
      fmt::format("{}, {} bound", with_unit(roofline.floor_seconds(), "s"), limit_word(roofline)));
  if (const std::optional<double> seconds = roofline.measured_seconds) {
    add("measured", fmt::format("{}, {}, {}", with_unit(*seconds, "s"),
                                with_unit(roofline.flops / *seconds, "flop/s"),
                                with_unit(roofline.traffic / *seconds, "B/s")));
    add("reached", fmt::format("{:.1f}% of the roofline", roofline.percent_reached().value_or(0)));
  }
  return table;
}

Page page_of(const CostReport& report) {
  std::vector<std::string> sizes;
  for (const auto& [name, value] : sorted_sizes(report))
    sizes.push_back(fmt::format("{} = {}", name, value));

  TextTable totals{{"cost", "value", "formula"}};
  for (const auto& [key, label, count] : totals_of(report)) {
    if (count != Count(0) || totals.rows.empty()) add_count(totals, {label}, report, count);
  }
  TextTable operations{{"operation", "count", "formula"}};
  for (const auto& [operation, count] : report.operations) {
    add_count(operations, {to_string(operation.type) + " " + operation.name.str()}, report, count);
  }
  TextTable accesses{{"access", "kind", "along", "pattern", "bytes", "formula"}};
  for (const AccessCost& each : report.accesses) {
    const bool is_strided = each.pattern() == AccessCost::Pattern::Strided;
    add_count(accesses,
              {to_string(each.access),
               fmt::format("{} {}", space_word(each.space), direction_word(each.direction)),
               each.along.str(),
               is_strided ? "stride " + to_string(each.stride) : to_string(each.pattern())},
              report, each.bytes);
  }
  TextTable arrays{{"array", "distinct bytes", "formula"}};
  for (const auto& [name, bytes] : report.arrays) add_count(arrays, {name.str()}, report, bytes);

  return {
      fmt::format("Costs of {}{}{}", report.kernel, sizes.empty() ? "" : " at ", join(sizes, ", ")),
      {totals, operations, accesses, arrays, roofline_table(report)},
      report.notes};
}

Json count_json(const CostReport& report, const std::optional<Count>& count) {
  if (!count) return nullptr;
  const std::string digits = digits_of(report, *count);
  const Json number = digits.empty() ? Json() : Json::parse(digits);
  // A reader would round a number past 64 bits, so that stays text.
  return {{"value", number.is_number_float() ? Json(digits) : number},
          {"formula", to_formula(*count)},
          {"exact", count->is_exact()}};
}

Json number_json(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

Json roofline_json(const Roofline& roofline) {
  const Machine& machine = roofline.machine;
  return {{"machine",
           {{"name", machine.name},
            {"float32_flops", machine.float32_flops},
            {"float64_flops", machine.float64_flops},
            {"bandwidth", machine.bandwidth}}},
          {"compute_seconds", roofline.compute_seconds},
          {"memory_seconds", roofline.memory_seconds},
          {"floor_seconds", roofline.floor_seconds()},
          {"bound", limit_word(roofline)},
          {"measured_seconds", number_json(roofline.measured_seconds)},
          {"percent_reached", number_json(roofline.percent_reached())}};
}

Json report_json(const CostReport& report) {
  Json json = {{"kernel", report.kernel.str()}, {"parameters", Json::object()}};
  for (const auto& [name, value] : sorted_sizes(report)) json["parameters"][name.str()] = value;
  for (const auto& [key, label, count] : totals_of(report)) json[key] = count_json(report, count);
  json["intensity"] = number_json(report.intensity);
  json["requested_intensity"] = number_json(report.requested_intensity);
  json["operations"] = Json::array();
  for (const auto& [operation, count] : report.operations) {
    json["operations"].push_back({{"dtype", to_string(operation.type)},
                                  {"name", operation.name.str()},
                                  {"count", count_json(report, count)}});
  }
  json["accesses"] = Json::array();
  for (const AccessCost& each : report.accesses) {
    json["accesses"].push_back({{"array", each.access->name.str()},
                                {"access", to_string(each.access)},
                                {"space", space_word(each.space)},
                                {"direction", direction_word(each.direction)},
                                {"along", each.along.empty() ? Json() : Json(each.along.str())},
                                {"pattern", to_string(each.pattern())},
                                {"stride", each.stride ? Json(to_string(each.stride)) : Json()},
                                {"bytes", count_json(report, each.bytes)}});
  }
  json["arrays"] = Json::object();
  for (const auto& [name, bytes] : report.arrays)
    json["arrays"][name.str()] = count_json(report, bytes);
  json["roofline"] = report.roofline ? roofline_json(*report.roofline) : Json();
  json["notes"] = report.notes;
  return json;
}

}  // namespace
}  // namespace counting

std::string to_string(AccessCost::Pattern pattern) {
  static constexpr std::array words = {"uniform", "consecutive", "strided", "irregular"};
  return words.at(static_cast<size_t>(pattern));
}

std::string to_string(const CostReport& report) { return counting::page_of(report).text(); }
std::string to_html(const CostReport& report) { return counting::page_of(report).html(); }

std::string to_json(const CostReport& report) {
  return counting::report_json(report).dump(2, ' ', false,
                                            nlohmann::json::error_handler_t::replace);
}

}  // namespace polyloom
