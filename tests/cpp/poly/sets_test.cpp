#include "poly/sets.hpp"

#include <gtest/gtest.h>

#include "poly/choices.hpp"
#include "poly/estimates.hpp"
#include "poly/random_sets.hpp"
#include "polyloom/error.hpp"

namespace polyloom::poly {
namespace {

constexpr int64_t low = -3;
constexpr int64_t high = 4;

Affine var(const std::string& name) { return Affine(Name(name)); }

Conjunction interval(const Affine& value, const Affine& first, const Affine& last) {
  return {at_least(value, first), at_most(value, last)};
}

Conjunction tiles() {
  return interval(var("io") * 16 + var("ii"), 0, var("n") - 1) & interval(var("ii"), 0, 15);
}

TEST(Affine, EqualFloorsCompareEqual) {
  const Affine n = var("n");
  EXPECT_EQ(floor_div(n - 1, 16) + 1, ceil_div(n, 16));
  EXPECT_EQ(floor_div(n * 2 + 1, 4), floor_div(n, 2));
  EXPECT_EQ(floor_div(floor_div(n, 4), 2), floor_div(n, 8));
  EXPECT_EQ(floor_div(-n, 4), -ceil_div(n, 4));
  EXPECT_EQ(modulo(n * 8 + 3, 4), Affine(3));
}

TEST(Affine, SubstitutesAllVariablesAtOnce) {
  const Affine value = var("i") + floor_div(var("j"), 2);
  EXPECT_EQ(value.substitute({{"i", var("j")}, {"j", var("i") * 2}}), var("i") + var("j"));
}

TEST(Affine, RefusesToOverflow) {
  const Affine large = var("n") * (int64_t{1} << 62);
  EXPECT_THROW((void)(large + large), Error);
  EXPECT_EQ(large - large, Affine());
}

TEST(Affine, PrintsAsPeopleWrite) {
  EXPECT_EQ(to_string(tiles() & equal_to(modulo(var("n"), 16), 0)),
            "0 <= ii + 16*io and ii + 16*io < n and 0 <= ii and ii < 16 and n mod 16 = 0");
}

TEST(Sets, WholeTilesNeedNoGuard) {
  const Conjunction loops = shadow(tiles(), {"ii"}) & interval(var("ii"), 0, 15);
  EXPECT_EQ(to_string(gist(tiles(), loops)), "ii + 16*io < n");
  EXPECT_EQ(to_string(gist(tiles(), loops & equal_to(modulo(var("n"), 16), 0))), "true");
}

TEST(Sets, TheShadowOfTheInnerLoopHasNoFloor) {
  EXPECT_EQ(
      to_string(range_of(tiles(), var("ii"), {"ii", "io"}, {at_least(var("n"), 16)}).upper.at(0)),
      "15");
  for (const Constraint& left : shadow(tiles(), {"io"})) EXPECT_FALSE(left.value.has_floor());
}

TEST(Sets, RangesHaveStrides) {
  const Bounds bounds = range_of(interval(var("i"), 0, var("n")), var("i") * 3 + 1, {"i"});
  EXPECT_EQ(bounds.stride, 3);
  EXPECT_EQ(bounds.offset, Affine(1));
  EXPECT_EQ(bounds.upper, std::vector{var("n") * 3 + 1});
}

TEST(Sets, UnboundedObjectivesHaveNoMaximum) {
  EXPECT_EQ(constant_max(tiles(), var("io")), std::nullopt);
  EXPECT_EQ(constant_min(tiles(), var("io")), 0);
}

TEST(Sets, HugeNumbersAndWideSystemsGetExactAnswers) {
  const int64_t huge = (int64_t{1} << 61) + 1;
  const Conjunction line = {equal_to(var("x") * huge, var("y") * (huge - 2) + 1)};
  EXPECT_FALSE(is_empty(line & at_least(var("x"), 7)));
  EXPECT_TRUE(is_empty(line & interval(var("x"), 0, 1000)));

  Conjunction chain = {at_least(var("x0"), 0)};
  for (int k = 0; k < 60; ++k) {
    chain.push_back(less_than(var("x" + std::to_string(k)), var("x" + std::to_string(k + 1))));
  }
  EXPECT_EQ(constant_min(chain, var("x60")), 60);
  EXPECT_TRUE(
      implies(shadow(chain, variables_of(chain) - NameSet{"x60"}), at_least(var("x60"), 60)));
}

/// Runs a check on random subsets of a small cube.
class AgainstEnumeration : public testing::Test {
 protected:
  void for_each_case(const std::function<void(const Conjunction&)>& check) {
    for (int index = 0; index < case_count(120) && !HasFailure(); ++index) {
      const Conjunction set = draw();
      SCOPED_TRACE(to_string(set));
      check(set);
    }
  }

  Conjunction draw() {
    Conjunction set = random.conjunction(names, 4);
    for (const Name name : names) set = set & interval(Affine(name), low, high);
    return set;
  }

  /// Looks one step past the cube, where a lost bound shows.
  void everywhere(const std::vector<Name>& over, const std::function<void()>& visit) {
    for_each_point(over, low - 1, high + 1, point, visit);
  }

  RandomSets random{1};
  std::vector<Name> names = {"x", "y", "z"};
  Point point;
};

TEST_F(AgainstEnumeration, EmptinessMaximaAndSamples) {
  for_each_case([&](const Conjunction& set) {
    const Affine objective = random.quasi_affine(names);
    std::optional<int64_t> largest;
    everywhere(names, [&] {
      if (holds(set, point)) largest = std::max(largest, std::optional(value_at(objective, point)));
    });
    EXPECT_EQ(is_empty(set), !largest);
    EXPECT_EQ(constant_max(set, objective), largest);
    const std::optional<Point> found = sample(set);
    EXPECT_EQ(found && holds(set, *found), largest.has_value());
  });
}

TEST_F(AgainstEnumeration, GistKeepsThePointsAndNothingRedundant) {
  for_each_case([&](const Conjunction& set) {
    const Conjunction context = random.conjunction(names, 2);
    const Conjunction kept = gist(set, context);
    const Affine value = random.quasi_affine(names);
    const Affine simpler = simplify(value, set);
    everywhere(names, [&] {
      ASSERT_EQ(holds(kept, point) && holds(context, point),
                holds(set, point) && holds(context, point));
      ASSERT_TRUE(!holds(set, point) || value_at(simpler, point) == value_at(value, point));
    });
    if (is_empty(kept)) return;
    for (const Constraint& constraint : kept) {
      Conjunction others = kept;
      std::erase(others, constraint);
      EXPECT_FALSE(implies(others & context, constraint));
    }
  });
}

TEST_F(AgainstEnumeration, ProjectionsAreExactAndShadowsContainThem) {
  for_each_case([&](const Conjunction& set) {
    const NameSet gone = random.one_in(2) ? NameSet{"x"} : NameSet{"x", "y"};
    const Set exact = project_out(set, gone);
    const Conjunction loose = shadow(set, gone);
    EXPECT_FALSE(variables_of(loose).intersects(gone));
    everywhere((NameSet(names) - gone).list(), [&] {
      bool exists = false;
      everywhere(gone.list(), [&] { exists |= holds(set, point); });
      ASSERT_EQ(parts_holding(exact, point) > 0, exists);
      ASSERT_TRUE(!exists || holds(loose, point));
    });
  });
}

bool admits(const Bounds& bounds, int64_t value, const Point& point) {
  Conjunction all = bounds.rest & equal_to(modulo(bounds.offset - value, bounds.stride), 0);
  for (const Affine& bound : bounds.lower) all.push_back(at_most(bound, value));
  for (const Affine& bound : bounds.upper) all.push_back(at_least(bound, value));
  return holds(all, point);
}

TEST_F(AgainstEnumeration, BoundsDescribeTheSamePoints) {
  for_each_case([&](const Conjunction& set) {
    const Conjunction pruned = gist(set);
    const Bounds bounds = bounds_of(pruned, "x");
    const Affine objective = random.quasi_affine(names);
    const Bounds range = range_of(set, objective, {"x", "y"});
    EXPECT_FALSE(range.lower.empty() || range.upper.empty());
    everywhere(names, [&] {
      ASSERT_EQ(admits(bounds, point["x"], point), holds(set, point));
      if (!holds(set, point)) return;
      ASSERT_TRUE(admits(range, value_at(objective, point), {{"z", point["z"]}}));
    });
  });
}

TEST_F(AgainstEnumeration, TheFirstChoiceWithAPointIsFound) {
  for_each_case([&](const Conjunction& set) {
    std::vector<Set> sets(random.between(0, 3));
    std::vector<Conjunction> choices = {set};
    for (Set& parts : sets) {
      parts.resize(random.between(1, 4));
      for (Conjunction& part : parts) part = random.conjunction({"x", "y"}, 2);
      std::vector<Conjunction> longer;
      for (const Conjunction& choice : choices) {
        for (const Conjunction& part : parts) longer.push_back(choice & part);
      }
      choices = std::move(longer);
    }
    auto first = choices.end();
    everywhere(names, [&] {
      if (holds(set, point))
        first =
            std::find_if(choices.begin(), first, [&](auto& each) { return holds(each, point); });
    });
    const auto wanted = first == choices.end() ? std::nullopt : std::optional(*first);
    EXPECT_EQ(first_choice({set}, sets), wanted);
    EXPECT_TRUE(!wanted || first_choice({set}, sets, Effort::Quick));
  });
}

TEST_F(AgainstEnumeration, SetsWithTwinQuotientsAreEmptyJustIfTheyHaveNoPoint) {
  for (int index = 0; index < case_count(300); ++index) {
    const int64_t divisor = random.between(3, 7);
    const Affine shared = var("z") * random.between(2, 9);
    const std::vector<Affine> quotients = {floor_div(var("x") + shared, divisor),
                                           floor_div(var("y") + shared, divisor)};
    Conjunction set;
    for (const Name name : names) set = set & interval(Affine(name), low, high);
    for (int row = 0; row < 4; ++row) {
      Affine value = random.linear(names, 9);
      for (const Affine& quotient : quotients) value.add(quotient, random.between(-9, 9));
      set.push_back({value, row == 0 && random.one_in(2)});
    }
    bool has_point = false;
    everywhere(names, [&] { has_point |= holds(set, point); });
    EXPECT_NE(is_empty(set), has_point) << to_string(set);
  }
}

TEST_F(AgainstEnumeration, WhatObviouslyFollowsHoldsAtEachPoint) {
  int proved = 0;
  for_each_case([&](const Conjunction& set) {
    const Constraint claim{random.quasi_affine(names) + random.between(0, 20)};
    if (!obviously_follows(set, claim)) return;
    ++proved;
    everywhere(names, [&] { ASSERT_TRUE(!holds(set, point) || holds({claim}, point)); });
  });
  EXPECT_GT(proved, 0);
}

TEST_F(AgainstEnumeration, SubstitutionKeepsValues) {
  for (int index = 0; index < case_count(300); ++index) {
    const Affine value = random.quasi_affine(names);
    const Affine x = random.quasi_affine(names);
    const Affine y = random.linear(names);
    for (const Name name : names) point[name] = random.between(low, high);
    Point moved = point;
    moved["x"] = value_at(x, point);
    EXPECT_EQ(value_at(value.substitute("x", x), point), value_at(value, moved));
    moved["y"] = value_at(y, point);
    EXPECT_EQ(value_at(value.substitute({{"x", x}, {"y", y}}), point), value_at(value, moved));
  }
}

TEST_F(AgainstEnumeration, UnionsKeepTheirPoints) {
  for_each_case([&](const Conjunction& set) {
    const Set others = {draw(), draw()};
    const Set difference = subtract({set}, others);
    const Set common = intersect({set}, others);
    const Set merged = coalesce(others);
    const Conjunction around = hull(others);
    bool is_covered = true;
    everywhere(names, [&] {
      const bool in_set = holds(set, point);
      const bool in_others = parts_holding(others, point) > 0;
      is_covered &= !in_set || in_others;
      ASSERT_EQ(parts_holding(difference, point), in_set && !in_others ? 1 : 0);
      ASSERT_EQ(parts_holding(common, point) > 0, in_set && in_others);
      ASSERT_EQ(parts_holding(merged, point) > 0, in_others);
      ASSERT_TRUE(!in_others || holds(around, point));
    });
    EXPECT_EQ(is_subset({set}, others), is_covered);
  });
}

}  // namespace
}  // namespace polyloom::poly
