#include <gtest/gtest.h>

#include <latch>
#include <numeric>
#include <thread>

#include "polyloom/cache.hpp"
#include "polyloom/executor.hpp"
#include "polyloom/make_kernel.hpp"
#include "polyloom/transform/dtypes.hpp"
#include "polyloom/transform/loop_tags.hpp"
#include "polyloom/transform/precompute.hpp"
#include "polyloom/transform/split.hpp"
#include "polyloom/verify.hpp"

namespace polyloom {
namespace {

constexpr int thread_count = 4;

/// Starts them all at once, so that they meet in whatever is set up on first use.
void on_each_thread(const std::function<void(int)>& work) {
  std::latch start(thread_count);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int number = 0; number < thread_count; ++number) {
    threads.emplace_back([&, number] {
      start.arrive_and_wait();
      work(number);
    });
  }
}

Kernel triangular_product() {
  const Kernel product = make_kernel("{[i,k]: 0<=i<n and 0<=k<=i}", "y[i] = sum(k, a[i,k]*x[k])");
  return add_dtypes(product, {{"a,x", float32}});
}

std::string tiled_source(const Kernel& product, int width) {
  const SplitOptions spread{.outer_tag = loop_tag("g.0"), .inner_tag = loop_tag("l.0")};
  const Kernel tiled = split_iname(split_iname(product, "i", width, spread), "k", width);
  return generate_code(add_prefetch(tiled, "x", {"k_inner"})).device_code;
}

TEST(Threads, EachMakesAndGeneratesItsOwnKernel) {
  std::vector<std::string> sources(thread_count);
  on_each_thread(
      [&](int number) { sources[number] = tiled_source(triangular_product(), 4 + number); });
  for (int number = 0; number < thread_count; ++number) {
    EXPECT_EQ(sources[number], tiled_source(triangular_product(), 4 + number));
  }
}

TEST(Threads, AllTransformAndVerifyOneKernel) {
  const Kernel sums = make_kernel("{[row,i]: 0<=row<m and 1<=i<n}", "s[row,i] += s[row,i-1]");
  on_each_thread([&](int /*number*/) {
    EXPECT_EQ(verify(tag_inames(sums, "i:g.0")).verdict(), Verdict::Violated);
    EXPECT_EQ(verify(tag_inames(sums, "row:g.0")).verdict(), Verdict::Proved);
  });
}

template <class T>
void expect_running_totals(const Executor& accumulate, T step) {
  for (size_t length = 1; length < 50; ++length) {
    std::vector<T> values(length, step);
    std::vector<T> totals(length);
    std::partial_sum(values.begin(), values.end(), totals.begin());
    accumulate({{"s", view_of(values)}});
    EXPECT_EQ(values, totals);
  }
}

TEST(Threads, AllCallOneExecutorWhileItCompilesVariants) {
  set_caching_enabled(false);
  const Executor accumulate(make_kernel("{[i]: 1<=i<n}", "s[i] += s[i-1]"));
  on_each_thread([&](int number) {
    if (number % 2 == 0) {
      expect_running_totals<double>(accumulate, number + 1);
    } else {
      expect_running_totals<int32_t>(accumulate, number + 1);
    }
  });
}

}  // namespace
}  // namespace polyloom
