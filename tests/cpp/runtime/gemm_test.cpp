#include <gtest/gtest.h>

#include "polyloom/gemm_routine.hpp"

namespace polyloom {
namespace {

TEST(Gemm, MultipliesFlatArraysAndSkipsElementsByFlag) {
  const gemm::Executor multiply(gemm::product(float64, {1, 2, gemm::Addressing::None}, {2, 1},
                                              {1, 1}, gemm::Coefficient::at_run_time("dt"), 1));
  const std::vector<double> a = {1, 10};
  const std::vector<double> b = {1, 2, 3, 4, 5, 6};
  const std::vector<uint32_t> flags = {1, 0, 1};
  std::vector<double> c = {100, 200, 300};

  multiply({{"A", view_of(a)},
            {"B", view_of(b)},
            {"C", view_of(c)},
            {"dt", 2.0},
            {"flags", view_of(flags)}});

  EXPECT_EQ(c, (std::vector<double>{142, 200, 430}));
}

TEST(Gemm, RefusesSizesThatDoNotMatch) {
  EXPECT_THROW(static_cast<void>(gemm::product(float32, {3, 2}, {3, 3}, {3, 3})),
               gemm::GenerationError);
}

}  // namespace
}  // namespace polyloom
