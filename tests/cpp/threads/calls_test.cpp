#include <gtest/gtest.h>

#include <thread>

#include "polyloom/cache.hpp"
#include "polyloom/executor.hpp"
#include "polyloom/make_kernel.hpp"

namespace polyloom {
namespace {

template <class T>
void double_repeatedly(const Executor& twice, bool in_place) {
  for (size_t size = 1; size < 50; ++size) {
    std::vector<T> x(size, 3);
    std::vector<T> separate(size);
    std::vector<T>& y = in_place ? x : separate;
    twice({{"x", view_of(x)}, {"y", view_of(y)}});
    EXPECT_EQ(y, std::vector<T>(size, 6));
  }
}

TEST(Calls, ThreadsShareAnExecutorWhileItGrowsVariants) {
  set_caching_enabled(false);
  const Executor twice(make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]"));
  std::vector<std::jthread> threads;
  for (const bool in_place : {false, true, false, true}) {
    threads.emplace_back(double_repeatedly<float>, twice, in_place);
    threads.emplace_back(double_repeatedly<int64_t>, twice, in_place);
  }
}

}  // namespace
}  // namespace polyloom
