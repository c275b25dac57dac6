// The time of one warm call from C++, on arrays of eight elements.
//
//     bench_calls [c|opencl|cuda]

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "polyloom/executor.hpp"
#include "polyloom/make_kernel.hpp"

namespace {

using namespace polyloom;

template <class Call>
void report(const char* name, const Device& device, const Call& call) {
  constexpr int calls = 100;
  std::chrono::duration<double, std::micro> least = std::chrono::hours(1);
  for (int round = 0; round < 100; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
    device.finish();
  }
  std::printf("| %s | %.2f |\n", name, least.count() / calls);
}

}  // namespace

int main(int count, char** words) {
  const Device device = Device::open(find_language(count > 1 ? words[1] : "c").value());
  const Executor axpy(make_kernel("{[i]: 0<=i<n}", "z[i] = a*x[i] + y[i]"));
  const auto vector = [&] { return device.upload(Array::zeros(float32, {8})); };
  const Array x = vector();
  const Array y = vector();
  const Array z = vector();
  std::vector<CallArgument> slots(axpy.slots().size());
  for (const auto& [name, value] : NamedArguments{{"a", 2.0F}, {"x", x}, {"y", y}, {"z", z}}) {
    slots[axpy.slot_of(name)] = value;
  }
  NoAllocator allocator;

  std::printf("\n| call from C++ on %s | µs |\n|---|--:|\n", device.name().c_str());
  report("`run`", device, [&] { axpy.run(slots, device, allocator); });
  report("by name", device, [&] { axpy({{"a", 2.0F}, {"x", x}, {"y", y}, {"z", z}}, device); });
  report("by name, the output allocated", device, [&] {
    axpy({{"a", 2.0F}, {"x", x}, {"y", y}}, device);
  });
}
