#include <gtest/gtest.h>

#include "poly/piecewise.hpp"
#include "poly/random_sets.hpp"

namespace polyloom::poly {
namespace {

/// Loop nests as people write them, and some that they would not.
class RandomDomains : public RandomSets {
 public:
  /// With sizes up to this, each loop stays between -4 and 15.
  static constexpr int64_t largest_size = 9;

  using RandomSets::RandomSets;

  void choose_names() {
    loops = {"i", "j", "k", "l"};
    parameters = {"n", "m", "p"};
    loops.resize(between(1, 4));
    parameters.resize(between(0, 3));
  }

  Conjunction domain() {
    Conjunction result;
    for (size_t depth = 0; depth < loops.size(); ++depth) {
      const Affine loop(loops[depth]);
      const Affine outer =
          depth == 0 ? Affine() : Affine(loops[between(0, static_cast<int64_t>(depth) - 1)]);
      result = result & bounds(loop, outer);
    }
    for (int64_t extra = between(-1, 2); extra > 0; --extra) result.push_back(coupling());
    return result;
  }

  std::vector<Name> loops;
  std::vector<Name> parameters;

 private:
  Affine size() {
    if (parameters.empty() || one_in(5)) return between(1, 7);
    return pick(parameters) + (one_in(3) ? between(-2, 2) : 0);
  }

  Affine pick(const std::vector<Name>& names) {
    return Affine(names[between(0, std::ssize(names) - 1)]);
  }

  Conjunction bounds(const Affine& loop, const Affine& outer) {
    const int64_t factor = between(2, 4);
    const Affine limit = size();
    switch (between(0, 6)) {
      case 0:  // A triangle.
        return {{loop}, at_most(loop, outer)};
      case 1:  // A band.
        return {{loop},
                less_than(loop, limit),
                at_least(loop, outer - 1),
                at_most(loop, outer + factor)};
      case 2:  // A simplex.
        return {{loop}, less_than(loop + outer, limit)};
      case 3:  // A ragged tile.
        return {{loop}, less_than(loop, factor), less_than(outer * factor + loop, limit)};
      case 4:  // Slopes other than 1.
        return {at_least(loop * factor, outer - 2), at_most(loop * between(1, 3), limit)};
      default:
        return {at_least(loop, between(-1, 1)), less_than(loop, limit)};
    }
  }

  Constraint coupling() {
    Affine value = pick(loops) * between(1, 3);
    value += pick(loops) * between(-2, 2);
    const int64_t modulus = between(2, 4);
    const Affine limit = size();
    switch (between(0, 4)) {
      case 0:
        return equal_to(modulo(value, modulus), between(0, 1));
      case 1:
        return at_most(modulo(value + limit, modulus), between(0, 1));
      case 2:
        return {floor_div(value, modulus) - pick(loops), one_in(2)};
      default:
        return {limit - value, one_in(5)};
    }
  }
};

/// Visits each point of a domain, testing a constraint as soon as its loops are set.
class Enumerator {
 public:
  Enumerator(const std::vector<Name>& loops, const Conjunction& domain)
      : loops_(loops), tests_(loops.size()) {
    for (const Constraint& constraint : domain) {
      size_t depth = loops.size() - 1;
      while (depth > 0 && !constraint.value.mentions(loops[depth])) --depth;
      tests_[depth].push_back(constraint);
    }
  }

  void run(Point& point, const std::function<void()>& visit, size_t depth = 0) const {
    if (depth == loops_.size()) return visit();
    int64_t& value = point[loops_[depth]];
    for (value = -4; value <= 15; ++value) {
      if (holds(tests_[depth], point)) run(point, visit, depth + 1);
    }
  }

 private:
  std::vector<Name> loops_;
  std::vector<Conjunction> tests_;
};

TEST(Counting, RandomDomainsAgreeWithEnumeration) {
  RandomDomains random(5);
  int nonempty = 0;
  const int cases = case_count(2000);
  for (int index = 0; index < cases && !HasFailure(); ++index) {
    random.choose_names();
    Set domain = {random.domain()};
    if (random.loops.size() < 3 && random.one_in(4)) domain.push_back(random.domain());
    std::vector<Affine> image(random.loops.begin(), random.loops.end());
    NameSet counted(random.loops);
    Set set = domain;
    if (random.loops.size() < 3 && random.one_in(4)) {
      image = {random.linear(random.loops, 3)};
      set.clear();
      for (const Conjunction& part : domain) {
        const Set values = project_out(part & equal_to(Affine(Name("x")), image[0]), counted);
        set.insert(set.end(), values.begin(), values.end());
      }
      counted = {"x"};
    }
    SCOPED_TRACE(to_string(set));
    const Piecewise count = count_points(set, counted);
    const Piecewise readable = index % 8 == 0 ? tidy(count, {}) : count;

    // Empty and boundary sizes first.
    for (int64_t trial = -1; trial < (random.parameters.empty() ? 0 : 5); ++trial) {
      Point point;
      for (const Name name : random.parameters) {
        point[name] = trial < 2 ? trial : random.between(0, RandomDomains::largest_size);
      }
      const BigPoint sizes(point.begin(), point.end());
      std::vector<int64_t> seen;
      for (const Conjunction& part : domain) {
        Enumerator(random.loops, part).run(point, [&] {
          int64_t code = 0;
          for (const Affine& coordinate : image) code = code * 1000 + value_at(coordinate, point);
          seen.push_back(code);
        });
      }
      std::sort(seen.begin(), seen.end());
      const int64_t expected = std::unique(seen.begin(), seen.end()) - seen.begin();
      nonempty += expected > 0 ? 1 : 0;
      ASSERT_EQ(count.evaluate(sizes).get_str(), std::to_string(expected));
      ASSERT_EQ(readable.evaluate(sizes).get_str(), std::to_string(expected));
    }
  }
  EXPECT_GT(nonempty, cases);
}

}  // namespace
}  // namespace polyloom::poly
