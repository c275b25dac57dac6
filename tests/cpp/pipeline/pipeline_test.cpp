// Takes kernels of each kind through every stage, so that the sanitizers see those stages.

#include <gtest/gtest.h>

#include "polyloom/polyloom.hpp"

namespace polyloom {
namespace {

struct Example {
  const char* name;
  const char* text;
};

const std::array examples = std::to_array<Example>({
    {"TiledProduct", R"loom(
      domains: {[i,j,k]: 0<=i,j,k<n}
      statements: c[i,j] = sum(k, a[i,k]*b[k,j])
      steps:
        add_dtypes({"a,b": float32})
        split_iname("i", 8, outer_tag="g.1", inner_tag="l.1")
        split_iname("j", 8, outer_tag="g.0", inner_tag="l.0")
        split_iname("k", 16)
        add_prefetch("a", "i_inner,k_inner")
        add_prefetch("b", "j_inner,k_inner"))loom"},
    {"RegisterTiles", R"loom(
      domains: {[i,j,k]: 0<=i,j,k<n}
      statements: c[i,j] = sum(k, a[i,k]*b[k,j])
      steps:
        add_dtypes({"a,b": float32})
        split_iname("j", 4, outer_tag="g.0", inner_tag="vec", slabs=(0, 1))
        split_iname("i", 3, inner_tag="ilp", slabs=(1, 1))
        add_prefetch("b", "k,j_inner", fetch_outer_inames="j_outer"))loom"},
    {"ReductionOverGroups", R"loom(
      domains: {[i]: 0<=i<n}
      statements: top[0], where[0] = argmax(i, sin(a[i]), i)
      steps:
        add_dtypes({"a": float64})
        split_iname("i", 6, outer_tag="g.0", inner_tag="l.0"))loom"},
    {"Scan", R"loom(
      domains: {[i,j]: 0<=i<n and 0<=j<=i}
      statements: y[i] = sum(j, a[j])
      steps:
        add_dtypes({"a": float64})
        fix_parameters(n=19)
        tag_inames("i:l.0")
        realize_reduction(force_scan=True))loom"},
    {"RulesAndBuffers", R"loom(
      domains: {[i,j]: 0<=i,j<n}
      statements:
        f(p) := exp(1j*a[p])
        for i, j
          if j > 0 and a[i] > 0.25
            y[i] = y[i] + f(j)*f(j - 1)
          end
        end
      steps:
        add_dtypes({"a": float64, "y": complex128})
        split_iname("j", 4)
        precompute("f", "j_inner")
        buffer_array("y", ""))loom"},
    {"JoinedAndSkewed", R"loom(
      domains: {[i,j]: 1<=i<n and 1<=j<5}
      statements: u[i,j] = u[i-1,j] + u[i,j-1]
      steps:
        add_dtypes({"u": float64})
        map_domain("{[i] -> [w]: w = i + 2}")
        join_inames("w,j"))loom"},
});

class Pipeline : public testing::TestWithParam<Example> {
 protected:
  static KernelFile read(Target::Language language = Target::Language::C) {
    return parse_kernel_file({GetParam().name, GetParam().text}, language);
  }
};

TEST_P(Pipeline, ComputesWhatTheUntransformedKernelDoes) {
  const KernelFile file = read();
  const Trial trial(Executor(file.transformed), {{"n", 19}});
  const std::vector<ComparedOutput> outputs = trial.compare(Executor(file.untransformed));
  EXPECT_FALSE(outputs.empty());
  for (const ComparedOutput& output : outputs) EXPECT_EQ(output.difference, "");
}

TEST_P(Pipeline, GivesTheSameCodeAfterBeingStored) {
  using enum Target::Language;
  for (const Target::Language language : {C, OpenCL, Cuda}) {
    const Program program = read(language).transformed;
    EXPECT_EQ(generate_code(deserialize(serialize(program))).device_code,
              generate_code(program).device_code);
  }
}

INSTANTIATE_TEST_SUITE_P(Examples, Pipeline, testing::ValuesIn(examples),
                         [](const auto& example) { return example.param.name; });

TEST(Costs, ATiledProductHasTheFlopsOfAPlainOne) {
  const Program program = parse_kernel_file({"product", examples[0].text}).transformed;
  EXPECT_EQ(cost_report(program).flops.evaluate({{"n", 19}}), 2 * 19 * 19 * 19);
}

TEST(Refusals, OnlyTheLoopThatCarriesARecurrenceMustStaySequential) {
  const Kernel sums = make_kernel("{[row,i]: 0<=row<m and 1<=i<n}", "s[row,i] = s[row,i-1] + 1",
                                  {array_argument("s", float32), "..."});
  EXPECT_THROW((void)generate_code(split_iname(sums, "i", 1, {.outer_tag = loop_tag("g.0")})),
               Error);
  EXPECT_NO_THROW((void)generate_code(split_iname(sums, "row", 1, {.outer_tag = loop_tag("g.0")})));
}

}  // namespace
}  // namespace polyloom
