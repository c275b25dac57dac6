#include <algorithm>

#include "polyloom/cost_report.hpp"
#include "polyloom/make_kernel.hpp"
#include "polyloom/transform/loop_tags.hpp"
#include "polyloom/trial.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

constexpr double seconds_per_peak = 0.2;

/// Independent chains of multiply-adds, enough to fill the pipelines and few enough for registers.
double flop_rate(const Device& device, const DType& type, int64_t groups, int64_t lanes,
                 std::string_view lane_tag) {
  Kernel kernel = make_kernel(
      fmt::format("{{[g,u,v,r]: 0<=g<{} and 0<=u<12 and 0<=v<{} and 0<=r<rounds}}", groups, lanes),
      "for g, u, v\n"
      "  <> chain = x[g,u,v]  {id=start}\n"
      "  for r\n"
      "    chain = chain*scale + shift  {id=step, dep=start}\n"
      "  end\n"
      "  y[g,u,v] = chain  {dep=step}\n"
      "end",
      {array_argument("x,y", type), value_argument("scale,shift", type), "..."},
      {.name = "peak_flops"});
  kernel = tag_inames(kernel, fmt::format("g:g.0, u:ilp, v:{}", lane_tag));
  const Executor executor(kernel);
  const auto trial = [&](int64_t rounds) {
    return Trial(executor, {{"rounds", rounds}, {"scale", 0.5}, {"shift", 0.25}}, device);
  };
  // Long enough that a launch and the loads do not count.
  int64_t rounds = 1024;
  while (rounds < (1 << 24) && trial(rounds).time(0) < 0.002) rounds *= 4;
  const double flops = cost_report(kernel).flops.evaluate_real({{"rounds", rounds}});
  return flops / trial(rounds).time(seconds_per_peak);
}

/// How the chains are spread over the hardware.
struct ChainLayout {
  int64_t groups = 0;
  int64_t lanes = 0;  ///< Of float32.
  const char* lane_tag = "";
};

/// For float32 and for float64. An OpenCL device may be a GPU or a CPU, so it gets both layouts.
std::pair<double, double> peak_flops(const Device& device) {
  std::vector<ChainLayout> layouts;
  if (device.language() != Target::Language::C) layouts.push_back({2048, 128, "l.0"});
  if (device.language() != Target::Language::Cuda) {
    // Vectors wider than the CPU's take several registers each, and the chains would spill.
    for (const int64_t lanes : {4, 8, 16}) layouts.push_back({256, lanes, "vec"});
  }
  double best_rate = 0;
  ChainLayout best;
  for (const ChainLayout& layout : layouts) {
    const double rate = flop_rate(device, float32, layout.groups, layout.lanes, layout.lane_tag);
    if (rate > best_rate) std::tie(best_rate, best) = std::pair(rate, layout);
  }
  return {best_rate, flop_rate(device, float64, best.groups, best.lanes / 2, best.lane_tag)};
}

/// In place, since a plain store may or may not fetch the line that it overwrites.
double peak_bandwidth(const Device& device) {
  const bool has_lanes = device.language() != Target::Language::C;
  Kernel kernel =
      make_kernel("{[g,u,v]: 0<=g<32768 and 0<=u<4 and 0<=v<256}", "y[g,u,v] = y[g,u,v] + x[g,u,v]",
                  {array_argument("x,y", float32)}, {.name = "peak_bandwidth"});
  kernel = tag_inames(kernel, has_lanes ? "g:g.0, u:ilp, v:l.0" : "g:g.0");
  const Array zeros = Array::zeros(float32, {32768, 4, 256});
  const Trial trial(Executor(kernel), {{"x", zeros}, {"y", zeros}}, device);
  return cost_report(kernel).bytes_requested.evaluate_real() / trial.time(seconds_per_peak);
}

}  // namespace

Machine measure_machine(const Device& device) {
  const Device chosen = device ? device : Device::cpu();
  const auto [float32_flops, float64_flops] = peak_flops(chosen);
  return {chosen.name(), float32_flops, float64_flops, peak_bandwidth(chosen)};
}

}  // namespace polyloom
