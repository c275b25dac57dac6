// Calls a kernel that was generated during the build, and compares it with plain loops.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "heat.h"

namespace {

constexpr int n = 200;
constexpr float rate = 0.2F;

int heat(std::vector<float>& plate, int steps) {
#ifdef __CUDACC__
  const size_t bytes = plate.size() * sizeof(float);
  float* on_device = nullptr;
  if (const cudaError_t error = cudaMalloc(&on_device, bytes)) return -error;
  cudaMemcpy(on_device, plate.data(), bytes, cudaMemcpyHostToDevice);
  const int status = launch_heat(on_device, rate, n, steps, /*stream=*/nullptr);
  const cudaError_t error = cudaMemcpy(plate.data(), on_device, bytes, cudaMemcpyDeviceToHost);
  cudaFree(on_device);
  return status != POLYLOOM_OK ? status : -error;
#else
  return launch_heat(plate.data(), rate, n, steps);
#endif
}

void heat_by_plain_loops(std::vector<float>& plate, int steps) {
  for (int step = 0; step < steps; ++step) {
    const std::vector<float> u = plate;
    for (int i = 1; i < n - 1; ++i) {
      for (int at = i * n + 1; at < i * n + n - 1; ++at) {
        plate[at] += rate * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 4 * u[at]);
      }
    }
  }
}

}  // namespace

int main() {
  std::vector<float> plate(n * n);
  std::fill_n(plate.begin(), n, 100.0F);
  std::vector<float> expected = plate;
  heat_by_plain_loops(expected, 50);

  if (const int status = heat(plate, 50)) {
    std::fprintf(stderr, "error %d: %s\n", status, polyloom_status_text(status));
    return 1;
  }
  const bool agrees = std::equal(plate.begin(), plate.end(), expected.begin(),
                                 [](float a, float b) { return std::fabs(a - b) < 1e-3F; });
  std::printf("after 50 steps: %.1f degrees near the hot edge, %s plain loops\n",
              plate[2 * n + n / 2], agrees ? "as by" : "unlike");
  std::printf("after -1 steps: %s\n", polyloom_status_text(heat(plate, -1)));
  return agrees ? 0 : 1;
}
