#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_set>

#include "analysis/recent.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/choices.hpp"
#include "poly/estimates.hpp"
#include "poly/sets.hpp"
#include "poly/unions.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "verify/checks.hpp"
#include "verify/corners.hpp"
#include "verify/predicates.hpp"
#include "verify/witness.hpp"

namespace polyloom {
namespace {

/// Stands for a limit that is not affine.
const char* const limit_symbol = "?limit";

/// One end of the valid subscripts on an axis.
struct Limit {
  Expr value;  ///< The lowest subscript, or the one past the highest.
  std::optional<Affine> affine;
  bool is_upper;
};

/// The lower and the upper one.
using Ends = std::array<Limit, 2>;

/// A constraint that holds at all points of some inames.
struct Fact {
  const Conjunction* context = nullptr;
  Affine value;
};

struct KnownCorners {
  const Statement* statement = nullptr;
  NameSet inames;
  Set condition;
  Expr index;
  std::vector<Corner> corners;
};

class BoundsChecker {
 public:
  explicit BoundsChecker(Survey& survey) : survey_(survey) {}

  std::vector<Requirement> run() && {
    for (const Site& site : survey_.sites()) {
      if (!site.expr->operands.empty()) check(site);
    }
    return std::move(requirements_);
  }

 private:
  using Limits = std::vector<std::optional<Ends>>;

  [[nodiscard]] std::optional<Ends> limits_of(const Expr& base, const Expr& extent) const {
    if (!extent) return std::nullopt;
    const auto limit = [&](const Expr& value, bool is_upper) {
      return Limit{value, survey_.elements.affine(value), is_upper};
    };
    if (!base) return Ends{Limit{zero_, 0, false}, limit(extent, true)};
    return Ends{limit(base, false), limit(base + extent, true)};
  }

  /// For each subscript of `site`.
  const Limits& limits_of(const Site& site) {
    const Variable& variable = *site.variable;
    const bool is_flat = site.expr.is(ExprKind::Linear);
    auto& [known, limits] = limits_.at(2 * variable.name.hash() + (is_flat ? 1 : 0));
    if (std::exchange(known, &variable) == &variable) return limits;
    limits.clear();
    if (is_flat) return limits = {limits_of({}, storage_size(variable))};
    limits.reserve(variable.axes.size());
    for (const Axis& axis : variable.axes) limits.push_back(limits_of(axis.base, axis.extent));
    return limits;
  }

  void check(const Site& site) {
    if (site.variable->shape != Variable::Shape::Known)
      return doubt(site, "has no shape to check against");
    const Limits& limits = limits_of(site);
    resolved_.reset();
    for (size_t axis = 0; axis < site.indices.size(); ++axis) {
      if (!limits[axis]) {
        doubt(site, "has no shape to check against");
      } else if (site.indices[axis]) {
        check_affine(site, *site.indices[axis], *limits[axis]);
      } else {
        check_resolved(site, resolved(site), axis, *limits[axis]);
      }
    }
  }

  /// The site at hand with its `subscripts`, which a survey has only for what is written.
  const Site& resolved(const Site& site) {
    if (!site.subscripts.empty()) return site;
    if (!resolved_) resolved_ = survey_.elements.site_of(site);
    return *resolved_;
  }

  void check_affine(const Site& site, const Affine& index, const Ends& ends) {
    const bool has_fixed_size = ends[1].affine && ends[1].affine->is_constant();
    const auto values = has_fixed_size ? survey_.elements.interval(&index) : std::nullopt;
    for (const Limit& limit : ends) {
      if (values && limit.affine && limit.affine->is_constant() &&
          (limit.is_upper ? values->high < limit.affine->constant()
                          : values->low >= limit.affine->constant())) {
        continue;
      }
      if (!is_within(site, index, limit)) resolve(site, index, limit);
    }
  }

  /// For a subscript that is not affine as it is written.
  void check_resolved(const Site& site, const Site& resolved, size_t axis, const Ends& ends) {
    const Subscript& subscript = resolved.subscripts[axis];
    const Affine& leading = subscript.digits.back();
    const bool is_known = std::none_of(
        resolved.opaque_terms.begin(), resolved.opaque_terms.end(), [&](const OpaqueTerm& term) {
          return term.values.empty() && leading.mentions(term.variable);
        });
    const auto is_in_range = [&](const Limit& limit) {
      return limit.affine && poly::implies(ranges_of_remainders(resolved),
                                           inside(leading, *limit.affine, limit.is_upper));
    };
    if (subscript.radices.empty() && std::ranges::all_of(ends, is_in_range)) return;
    if (const auto own = is_known ? limits_of_leading_digit(subscript, ends) : std::nullopt)
      return check_affine(site, leading, *own);
    const auto is_safe = [&](const Limit& limit) {
      return keeps_remainders_within(resolved, leading, limit);
    };
    if (subscript.radices.empty() && std::all_of(ends.begin(), ends.end(), is_safe)) return;
    const std::vector<Corner>& corners = corners_at(resolved, axis);
    check_corners(site, corners, ends);
    doubt(site, corners.empty() ? "has a subscript that is not affine"
                                : "is not affine, and is checked only at the ends of its loops");
  }

  /// An input and an output often have the same subscript.
  const std::vector<Corner>& corners_at(const Site& site, size_t axis) {
    auto& [statement, inames, condition, index, corners] = last_corners_;
    if (statement != site.statement || inames != site.inames || condition != site.condition ||
        index != site.expr[axis] || !site.condition_is_exact) {
      last_corners_ = {site.condition_is_exact ? site.statement : nullptr, site.inames,
                       site.condition, site.expr[axis], corners_of(survey_, site, axis)};
    }
    return corners;
  }

  /// In an array of `n*m` elements, `i*m + j` with `0 <= j < m` is inside if `0 <= i < n`.
  [[nodiscard]] std::optional<Ends> limits_of_leading_digit(const Subscript& subscript,
                                                            const Ends& ends) const {
    if (subscript.radices.empty()) return ends;
    if (!ends[0].value.is_integer(0) || !ends[1].value.is(ExprKind::Product)) return std::nullopt;
    std::vector<Expr> factors = ends[1].value->operands;
    for (const Affine& radix : subscript.radices) {
      const auto found = std::find_if(factors.begin(), factors.end(), [&](const Expr& factor) {
        return survey_.elements.affine(factor) == radix;
      });
      if (found == factors.end()) return std::nullopt;
      factors.erase(found);
    }
    return limits_of(
        {}, std::accumulate(factors.begin(), factors.end(), Expr::integer(1), std::multiplies()));
  }

  [[nodiscard]] Conjunction ranges_of_remainders(const Site& site) const {
    static const Name placeholder = "?";
    Conjunction ranges;
    for (const OpaqueTerm& term : site.opaque_terms) {
      if (!term.function.is(ExprKind::Remainder) || !term.function[1].is(ExprKind::Variable) ||
          term.function[1]->name != placeholder) {
        continue;
      }
      const Affine& divisor = term.arguments.back();
      if (term.values.empty() &&
          !poly::implies(survey_.spaces.context(site.inames), at_least(divisor, 1))) {
        continue;
      }
      ranges.push_back(at_least(Affine(term.variable), 0));
      ranges.push_back(less_than(Affine(term.variable), divisor));
    }
    return ranges;
  }

  /// Whether those and the loops are enough to keep `index` inside.
  [[nodiscard]] bool keeps_remainders_within(const Site& site, const Affine& index,
                                             const Limit& limit) const {
    if (!limit.affine) return false;
    Conjunction outside = ranges_of_remainders(site);
    outside.push_back(less_than(inside(index, *limit.affine, limit.is_upper).value, 0));
    return poly::intersect(survey_.conflicts.instance(site, 0).points(), {outside}).empty();
  }

  /// These executions do happen, so no legal call is refused.
  void check_corners(const Site& site, const std::vector<Corner>& corners, const Ends& ends) {
    using enum ExprKind;
    for (const auto& [exists, index] : corners) {
      Expr condition = Expr::make(And, {Expr::make(LessEqual, {ends[0].value, index}),
                                        Expr::make(Less, {index, ends[1].value})});
      if (!are_arguments(free_names(condition))) return;
      const std::optional<int64_t> holds = evaluate(condition);
      if (holds == 1) continue;
      if (holds == 0 && exists.empty()) return refuse(site, "it reaches " + to_string(index));
      if (!exists.empty())
        condition = Expr::make(Or, {Expr::make(Not, {to_expr(exists)}), condition});
      require(site, condition);
    }
  }

  [[nodiscard]] bool are_arguments(const NameSet& names) const {
    return std::all_of(names.begin(), names.end(),
                       [&](Name name) { return survey_.kernel.arguments.contains(name); });
  }

  static Constraint inside(const Affine& index, const Affine& limit, bool is_upper) {
    return is_upper ? less_than(index, limit) : at_least(index, limit);
  }

  /// Whatever the conditions of the access.
  bool is_within(const Site& site, const Affine& index, const Limit& limit) {
    if (!limit.affine) {
      const ExprKind loosest = limit.is_upper ? ExprKind::Maximum : ExprKind::Minimum;
      const auto suffices = [&](const Expr& part) {
        return is_within(site, index, {part, survey_.elements.affine(part), limit.is_upper});
      };
      const std::vector<Expr>& parts = limit.value->operands;
      return limit.value.is(loosest) && std::any_of(parts.begin(), parts.end(), suffices);
    }
    Constraint wanted = inside(index, *limit.affine, limit.is_upper);
    if (wanted.value.is_constant()) return wanted.value.constant() >= 0;
    const Conjunction& context = survey_.spaces.context(site.inames);
    Fact& fact = facts_.at(hash_combine(wanted.value.hash(), site.inames.hash()));
    if (fact.context == &context && fact.value == wanted.value) return true;
    if (!poly::implies(context, wanted)) return false;
    fact = {&context, std::move(wanted.value)};
    return true;
  }

  /// Whether the tests on the loops of `beyond` alone rule it out. With each test on another loop,
  /// the cases would double.
  [[nodiscard]] bool own_tests_exclude(const Site& site, const Constraint& beyond) const {
    const NameSet loops = beyond.value.variables() & site.inames;
    Guarded guarded{{poly::operator&(survey_.spaces.context(site.inames), beyond)}};
    const std::function<void(const Expr&, bool)> apply = [&](const Expr& test, bool holds) {
      if (test.is(ExprKind::Not)) return apply(test[0], !holds);
      if (test.is(holds ? ExprKind::And : ExprKind::Or)) {
        for (const Expr& part : test->operands) apply(part, holds);
      } else if (free_names(test).intersects(loops)) {
        guarded.narrow(test, holds, survey_.spaces);
      }
    };
    for (const Expr& test : conditions_of(site)) apply(test, true);
    return guarded.condition.empty();
  }

  /// Whether the condition and the cases of the terms in `beyond` rule it out.
  [[nodiscard]] bool cases_exclude(const Site& site, const Constraint& beyond) const {
    std::vector<Set> sets{site.condition};
    for (const OpaqueTerm& term : site.opaque_terms) {
      if (!term.values.empty() && beyond.value.mentions(term.variable)) sets.push_back(term.values);
    }
    const Conjunction& context = survey_.spaces.context(site.inames);
    return sets.size() > 1 &&
           !poly::first_choice(poly::operator&(context, beyond), sets, poly::Effort::Quick);
  }

  void resolve(const Site& site, const Affine& index, const Limit& limit) {
    const Affine end = limit.affine.value_or(Affine(Name(limit_symbol)));
    const Constraint beyond = less_than(inside(index, end, limit.is_upper).value, 0);
    // A guard mostly says just this, which is quick to see without the loops.
    const auto excludes = [&](const Conjunction& guard) {
      return poly::is_obviously_empty(poly::operator&(guard, beyond));
    };
    if (std::ranges::all_of(site.condition, excludes)) return;
    if ((site.condition.size() > 2 || !site.condition_is_exact) && own_tests_exclude(site, beyond))
      return;
    const Site& whole = resolved(site);
    if (cases_exclude(whole, beyond)) return;
    const Instance instance = survey_.conflicts.instance(whole, 0);
    const Set outside = poly::intersect(instance.points(), {{beyond}});
    if (outside.empty()) return;
    NameSet needed = (index.variables() - site.inames) | free_names(limit.value);
    for (const OpaqueTerm& term : whole.opaque_terms) needed.erase(term.variable);
    if (!(instance.is_exact() || is_guarded_by_sizes_alone(site)) || !are_arguments(needed)) {
      return doubt(site, "stays inside only if the data allow");
    }
    const auto is_easy = [&](const Conjunction& part) {
      return poly::is_easy_to_project(part, instance.variables());
    };
    if (!std::ranges::all_of(outside, is_easy))
      return leave_to_calls(site, outside, instance.variables(), limit);
    const Set failing = poly::project_union(outside, instance.variables());
    if (can_give_way(end, index, instance) || !runs_only_at(site, failing))
      return require(site, failing, limit);
    if (instance.is_exact())
      return refuse(site, Witness(survey_, {outside.front()}).describe(instance));
    refuse_unproved(site, instance, outside.front());
  }

  /// Whether `end` has a size in it that nothing else depends on.
  static bool can_give_way(const Affine& end, const Affine& index, const Instance& instance) {
    NameSet others = index.variables();
    for (const Conjunction& part : instance.points()) others |= poly::variables_of(part);
    return !end.has_floor() && !others.includes(end.variables());
  }

  /// Whether the loops of `site` have no iteration at any other sizes. A partition or a
  /// distribution may have left some of those iterations to other statements.
  [[nodiscard]] bool runs_only_at(const Site& site, const Set& sizes) const {
    const auto is_confined = [&](const NameSet& inames) {
      const Set points =
          poly::intersect(survey_.spaces.points(inames), {survey_.kernel.assumptions});
      return poly::is_subset(poly::project_union(points, inames), sizes);
    };
    const std::vector<Origin>& origin = site.statement->origin;
    const auto runs_elsewhere = [&](const Statement* other) {
      return other->origin != origin &&
             std::ranges::equal(other->origin, origin, {}, &Origin::iname, &Origin::iname) &&
             !is_confined(other->within);
    };
    return is_confined(site.inames) &&
           std::ranges::none_of(survey_.timeline.statements(), runs_elsewhere);
  }

  /// Whether it has a condition that is not affine, yet reads nothing but inames and sizes.
  [[nodiscard]] bool is_guarded_by_sizes_alone(const Site& site) const {
    if (site.condition_is_exact || !survey_.spaces.bounding_temporaries(site.inames).empty())
      return false;
    const auto is_data = [&](const Expr& node) {
      return node.is(ExprKind::Call) || (node.is_access() && !survey_.elements.affine(node));
    };
    const std::vector<Expr> conditions = conditions_of(site);
    return !conditions.empty() &&
           std::none_of(conditions.begin(), conditions.end(),
                        [&](const Expr& condition) { return any_node(condition, is_data); });
  }

  void refuse_unproved(const Site& site, const Instance& instance, const Conjunction& outside) {
    survey_.refuse(
        Survey::Aspect::Bounds, {&site}, false,
        {ErrorKind::OutOfBounds,
         fmt::format("{} cannot be proved to stay inside '{}': its condition is not affine",
                     to_string(site.expr), site.expr->name),
         {span_of(site), Witness(survey_, {outside, false}).describe(instance),
          "add an affine condition that keeps it inside, or set "
          "enforce_array_accesses_within_bounds=False"}});
  }

  void require(const Site& site, const Set& failing, const Limit& limit) {
    require(site, substitute(complement_of(failing), {{limit_symbol, limit.value}}));
  }

  /// Requires a simple condition that suffices. A call that misses it searches `outside` itself.
  void leave_to_calls(const Site& site, const Set& outside, const NameSet& loops,
                      const Limit& limit) {
    Set suspect;
    NameMap<Expr> sizes;
    for (const Conjunction& part : outside) {
      suspect.push_back(poly::shadow(part, loops));
      for (const Name size : poly::variables_of(part) - loops)
        sizes.emplace(size, size == Name(limit_symbol) ? limit.value : Expr::variable(size));
    }
    requirements_.push_back(
        {substitute(Expr::make(ExprKind::Not, {to_expr(suspect)}), sizes),
         fmt::format("the {} bound that keeps {} inside '{}'", limit.is_upper ? "upper" : "lower",
                     to_string(site.expr), site.expr->name),
         span_of(site), outside, std::move(sizes)});
  }

  /// In few words, unless there are many quotients: tidying those can take seconds.
  [[nodiscard]] Expr complement_of(const Set& set) const {
    size_t with_floors = 0;
    for (const Conjunction& part : set)
      with_floors += std::ranges::count_if(part, &Affine::has_floor, &Constraint::value);
    constexpr size_t few = 8;
    if (with_floors > few) return Expr::make(ExprKind::Not, {to_expr(set)});
    Set parts = poly::coalesce(set);
    for (Conjunction& part : parts) part = poly::gist(part, survey_.kernel.assumptions);
    if (parts.size() != 1) return to_expr(poly::coalesce(poly::subtract({{}}, parts)));
    Set escapes;
    for (const Constraint& constraint : parts[0]) {
      for (const Constraint& violation : poly::violations(constraint))
        escapes.push_back({violation});
    }
    return to_expr(escapes);
  }

  void require(const Site& site, const Expr& condition) {
    if (!conditions_.insert(condition).second) return;
    requirements_.push_back(
        {condition,
         fmt::format("the condition '{}', which keeps {} inside '{}'", to_string(condition),
                     to_string(site.expr), site.expr->name),
         span_of(site)});
  }

  void refuse(const Site& site, const std::string& witness) {
    std::vector<std::string> extents;
    for (size_t axis = 0; axis < site.variable->axes.size(); ++axis) {
      if (!site.is_privatized(axis)) extents.push_back(to_string(site.variable->axes[axis].extent));
    }
    survey_.refuse(Survey::Aspect::Bounds, {&site}, true,
                   {ErrorKind::OutOfBounds,
                    fmt::format("{} falls outside '{}', whose shape is ({})", to_string(site.expr),
                                site.expr->name, join(extents, ", ")),
                    {span_of(site), witness,
                     "narrow the loop, guard the access with a condition, or enlarge the array"}});
  }

  void doubt(const Site& site, std::string_view reason) {
    if (!survey_.is_reporting()) return;
    survey_.doubt(Survey::Aspect::Bounds, {&site},
                  fmt::format("{} {}", to_string(site.expr), reason));
  }

  Survey& survey_;
  Expr zero_ = Expr::integer(0);
  RecentAnswers<std::pair<const Variable*, Limits>> limits_;
  RecentAnswers<Fact> facts_;
  std::optional<Site> resolved_;
  KnownCorners last_corners_;
  std::unordered_set<Expr, MemberHash> conditions_;
  std::vector<Requirement> requirements_;
};

}  // namespace

std::vector<Requirement> check_bounds(Survey& survey) {
  if (survey.kernel.options.enforce_array_bounds) return BoundsChecker(survey).run();
  for (const Site& site : survey.sites()) {
    if (site.expr->operands.empty()) continue;
    survey.doubt(Survey::Aspect::Bounds, {&site},
                 "the option enforce_array_accesses_within_bounds is off");
  }
  return {};
}

}  // namespace polyloom
