#include "polyloom/executor.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "polyloom/cache.hpp"
#include "polyloom/make_kernel.hpp"
#include "polyloom/transform/loop_tags.hpp"
#include "polyloom/transform/split.hpp"
#include "polyloom/trial.hpp"

namespace polyloom {
namespace {

constexpr int64_t rows = 11;
constexpr int64_t columns = 5;

Kernel matrix_times_vector(const char* term = "a[i,j]*x[j]") {
  return make_kernel("{[i,j]: 0<=i<n and 0<=j<m}", std::string("y[i] = s*sum(j, ") + term + ")",
                     {array_argument("a,x", float64), "..."});
}

Kernel in_groups(const Kernel& kernel) {
  return split_iname(kernel, "i", 4, {.outer_tag = loop_tag("g.0"), .inner_tag = loop_tag("l.0")});
}

std::vector<double> to_vector(const ArrayView& array) {
  const std::span values = array.values<double>();
  return {values.begin(), values.end()};
}

class OnEachDevice : public testing::TestWithParam<Target::Language> {
 protected:
  OnEachDevice() {
    set_caching_enabled(false);
    std::iota(a.begin(), a.end(), 1);
    std::iota(x.begin(), x.end(), -1);
    for (int64_t i = 0; i < rows; ++i) {
      expected.push_back(2 * std::inner_product(x.begin(), x.end(), a.begin() + i * columns, 0.0));
    }
  }

  Device device = Device::open(GetParam());
  Executor multiply = Executor(in_groups(matrix_times_vector()));
  std::vector<double> a = std::vector<double>(rows * columns);
  std::vector<double> x = std::vector<double>(columns);
  std::vector<double> expected;
};

TEST_P(OnEachDevice, HostArraysGiveAHostOutput) {
  const NameMap<Array> outputs =
      multiply({{"a", view_of(a.data(), {rows, columns})}, {"x", view_of(x)}, {"s", 2.0}}, device);
  EXPECT_EQ(to_vector(outputs.at("y")), expected);
}

TEST_P(OnEachDevice, DeviceArraysGiveADeviceOutput) {
  const Array matrix = device.upload(view_of(a.data(), {rows, columns}));
  const Array y = multiply({{"a", matrix}, {"x", view_of(x)}, {"s", 2.0}}, device).at("y");
  EXPECT_EQ(y.memory, matrix.memory);
  EXPECT_EQ(to_vector(device.download(y)), expected);
}

TEST_P(OnEachDevice, OnlyACallWithMatchingShapesWritesItsOutput) {
  std::vector<double> y(rows, -1);
  const auto call = [&](const Dims& shape) {
    multiply({{"a", view_of(a.data(), shape)}, {"x", view_of(x)}, {"y", view_of(y)}, {"s", 2.0}},
             device);
  };
  EXPECT_THROW(call({columns, rows}), Error);
  EXPECT_EQ(y, std::vector<double>(rows, -1));
  call({rows, columns});
  EXPECT_EQ(y, expected);
}

TEST_P(OnEachDevice, ATrialTellsARightKernelFromAWrongOne) {
  const Trial trial(multiply, {{"n", rows}, {"m", columns}, {"s", 2.0}}, device);
  const auto difference = [&](const char* term) {
    return trial.compare(Executor(matrix_times_vector(term))).at(0).difference;
  };
  EXPECT_EQ(difference("x[j]*a[i,j]"), "");
  EXPECT_TRUE(difference("a[i,j]*x[j] + (i == 7)").starts_with("y[7] is "));
}

INSTANTIATE_TEST_SUITE_P(Executor, OnEachDevice,
                         testing::Values(Target::Language::C, Target::Language::OpenCL),
                         [](const auto& test) { return to_string(test.param); });

}  // namespace
}  // namespace polyloom
