#include <gtest/gtest.h>

#include <latch>
#include <thread>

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

}  // namespace
}  // namespace polyloom
