#include <algorithm>
#include <array>
#include <numeric>

#include "analysis/recent.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/choices.hpp"
#include "poly/estimates.hpp"
#include "poly/sets.hpp"
#include "poly/unions.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "verify/call_conditions.hpp"
#include "verify/checks.hpp"
#include "verify/corners.hpp"
#include "verify/predicates.hpp"
#include "verify/witness.hpp"

namespace polyloom {
namespace {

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

/// The sizes at which `question` holds in some execution of `site`.
struct Overrun {
  const Site* site = nullptr;
  Constraint question;
  Set sizes;
};

/// One subscript of an access.
struct SubscriptPlace {
  const Site* site = nullptr;
  size_t axis = 0;
};

class BoundsChecker {
 public:
  explicit BoundsChecker(Survey& survey) : survey_(survey), calls_(survey) {}

  std::vector<Requirement> run() && {
    for (const Site& site : survey_.sites()) {
      if (!site.expr->operands.empty()) check(site);
    }
    return std::move(calls_).requirements();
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
      } else if (!repeats_a_safe_one(site, axis, *limits[axis]) &&
                 (!is_clamped(site, site.expr[axis], (*limits[axis])[1]) ||
                  !is_clamped(site, site.expr[axis], (*limits[axis])[0]))) {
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
    for (const Limit& limit : ends) {
      if (!is_within(site, index, limit)) resolve(site, index, limit);
    }
  }

  /// A cheap proof for a subscript that is the least or the largest of several.
  bool is_clamped(const Site& site, const Expr& index, const Limit& limit) {
    if (!index.is(ExprKind::Minimum) && !index.is(ExprKind::Maximum)) return false;
    const auto fits = [&](const Expr& part) {
      const std::optional<Affine> value = survey_.elements.affine(part);
      return value ? is_within(site, *value, limit) : is_clamped(site, part, limit);
    };
    const std::vector<Expr>& parts = index->operands;
    return index.is(ExprKind::Minimum) == limit.is_upper
               ? std::any_of(parts.rbegin(), parts.rend(), fits)
               : std::ranges::all_of(parts, fits);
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
      return limit.affine && poly::implies(ranges_of_terms(resolved),
                                           inside(leading, *limit.affine, limit.is_upper));
    };
    if (subscript.radices.empty() && std::ranges::all_of(ends, is_in_range)) return;
    if (const auto own = is_known ? limits_of_leading_digit(subscript, ends) : std::nullopt)
      return check_affine(site, leading, *own);
    const auto is_safe = [&](const Limit& limit) {
      return limit.affine &&
             terms_exclude(resolved, outside_of(leading, *limit.affine, limit.is_upper),
                           poly::Effort::Exact);
    };
    if (subscript.radices.empty() && std::all_of(ends.begin(), ends.end(), is_safe)) {
      last_safe_ = {&site, axis};
      safe_ends_ = ends;
      return;
    }
    if (!repeats(last_cornered_, site, axis)) corners_ = corners_of(survey_, resolved, axis);
    last_cornered_ = {&site, axis};
    check_corners(site, corners_, ends);
    doubt(site, corners_.empty() ? "has a subscript that is not affine"
                                 : "is not affine, and is checked only at the ends of its loops");
  }

  /// An input and an output often have the same subscript.
  static bool repeats(const SubscriptPlace& known, const Site& site, size_t axis) {
    return known.site != nullptr && known.site->statement == site.statement &&
           known.site->expr[known.axis] == site.expr[axis] && run_alike(*known.site, site) &&
           known.site->condition_is_exact == site.condition_is_exact;
  }

  [[nodiscard]] bool repeats_a_safe_one(const Site& site, size_t axis, const Ends& ends) const {
    return repeats(last_safe_, site, axis) &&
           std::ranges::equal(safe_ends_, ends, {}, &Limit::value, &Limit::value);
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

  /// A remainder is below its divisor, and `i*n` lies between the extremes of `i` times `n`.
  [[nodiscard]] Conjunction ranges_of_terms(const Site& site) const {
    static const Name placeholder = "?";
    Conjunction ranges;
    for (const OpaqueTerm& term : site.opaque_terms) {
      if (const auto steps =
              term.slope ? survey_.elements.interval(&term.arguments[0]) : std::nullopt) {
        ranges.push_back(at_least(Affine(term.variable), *term.slope * steps->low));
        ranges.push_back(at_most(Affine(term.variable), *term.slope * steps->high));
      }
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
      calls_.require(site, condition);
    }
  }

  [[nodiscard]] bool are_arguments(const NameSet& names) const {
    return std::all_of(names.begin(), names.end(),
                       [&](Name name) { return survey_.kernel.arguments.contains(name); });
  }

  static Constraint inside(const Affine& index, const Affine& limit, bool is_upper) {
    return is_upper ? less_than(index, limit) : at_least(index, limit);
  }

  static Constraint outside_of(const Affine& index, const Affine& limit, bool is_upper) {
    return is_upper ? at_least(index, limit) : less_than(index, limit);
  }

  /// For a limit that is not affine, such as `max(n, m)`, it is enough to be within one part.
  [[nodiscard]] bool is_within_a_part(const Site& site, const Affine& index, const Expr& limit,
                                      bool is_upper) const {
    const auto suffices = [&](const Expr& part) {
      const std::optional<Affine> end = survey_.elements.affine(part);
      return end ? poly::implies(survey_.spaces.context(site.inames), inside(index, *end, is_upper))
                 : is_within_a_part(site, index, part, is_upper);
    };
    return limit.is(is_upper ? ExprKind::Maximum : ExprKind::Minimum) &&
           std::ranges::any_of(limit->operands, suffices);
  }

  /// A cheap proof, whatever the conditions of the access.
  bool is_within(const Site& site, const Affine& index, const Limit& limit) {
    if (!limit.affine) return is_within_a_part(site, index, limit.value, limit.is_upper);
    if (limit.affine->is_constant()) {
      const int64_t end = limit.affine->constant();
      const auto values = survey_.elements.interval(&index);
      if (values && (limit.is_upper ? values->high < end : values->low >= end)) return true;
    }
    Constraint wanted = inside(index, *limit.affine, limit.is_upper);
    if (wanted.value.is_constant()) return wanted.value.constant() >= 0;
    const Conjunction& context = survey_.spaces.context(site.inames);
    Fact& fact = facts_.at(hash_combine(wanted.value.hash(), site.inames.hash()));
    if (fact.context == &context && fact.value == wanted.value) return true;
    if (!poly::obviously_follows(context, wanted)) return false;
    fact = {&context, std::move(wanted.value)};
    return true;
  }

  /// Whether the tests on the loops of `beyond` alone rule it out. With each test on another loop,
  /// the cases would double.
  [[nodiscard]] bool own_tests_exclude(const Site& site, const Constraint& beyond) const {
    const NameSet loops = beyond.value.variables() & site.inames;
    Guarded guarded{{{beyond}}};
    const std::function<void(const Expr&, bool)> apply = [&](const Expr& test, bool holds) {
      if (test.is(ExprKind::Not)) return apply(test[0], !holds);
      if (test.is(holds ? ExprKind::And : ExprKind::Or)) {
        for (const Expr& part : test->operands) apply(part, holds);
      } else if (free_names(test).intersects(loops)) {
        guarded.narrow(test, holds, survey_.spaces);
      }
    };
    for (const Expr& test : conditions_of(site)) apply(test, true);
    return !poly::first_choice({survey_.spaces.context(site.inames)}, {guarded.condition});
  }

  /// Whether the loops, the condition and what is known of the terms in `beyond` rule it out.
  [[nodiscard]] bool terms_exclude(const Site& site, const Constraint& beyond,
                                   poly::Effort effort) const {
    std::vector<Set> sets{survey_.spaces.points(site.inames), site.condition};
    for (const OpaqueTerm& term : site.opaque_terms) {
      if (!term.values.empty() && beyond.value.mentions(term.variable)) sets.push_back(term.values);
    }
    const Conjunction ranges = poly::operator&(ranges_of_terms(site), beyond);
    return !poly::first_choice({ranges, survey_.kernel.assumptions}, sets, effort);
  }

  [[nodiscard]] bool conditions_exclude(const Site& site, const Constraint& beyond) {
    // A guard mostly says just this, which is quick to see without the loops.
    const auto excludes = [&](const Conjunction& guard) {
      return !guard.empty() && poly::is_obviously_empty(poly::operator&(guard, beyond));
    };
    return std::ranges::all_of(site.condition, excludes) ||
           ((site.condition.size() > 2 || !site.condition_is_exact) &&
            own_tests_exclude(site, beyond)) ||
           (has_terms(site, beyond.value) &&
            terms_exclude(resolved(site), beyond, poly::Effort::Quick));
  }

  /// Whether `value` names anything but the loops of `site` and sizes.
  [[nodiscard]] bool has_terms(const Site& site, const Affine& value) const {
    bool found = false;
    poly::for_each_variable(value, [&](Name name) {
      found |= !site.inames.contains(name) && name != limit_symbol() &&
               !survey_.kernel.arguments.contains(name);
    });
    return found;
  }

  /// Whether `end` has a size in it that nothing else depends on.
  [[nodiscard]] bool can_give_way(const Site& site, const Affine& index, const Affine& end) const {
    const auto is_free = [&](const Affine::Term& term) {
      const auto binds = [&](const Conjunction& part) {
        return std::ranges::any_of(
            part, [&](const Constraint& each) { return each.value.mentions(term.variable); });
      };
      const auto decides = [&](const OpaqueTerm& opaque) {
        return std::ranges::any_of(opaque.values, binds);
      };
      return !index.mentions(term.variable) && !binds(survey_.kernel.assumptions) &&
             std::ranges::none_of(survey_.spaces.points(site.inames), binds) &&
             std::ranges::none_of(site.condition, binds) &&
             std::ranges::none_of(site.opaque_terms, decides);
    };
    return !end.has_floor() && std::ranges::any_of(end.terms(), is_free);
  }

  /// Finds the sizes at which `index` passes `limit`, and refuses the kernel or those sizes.
  void resolve(const Site& site, const Affine& index, const Limit& limit) {
    const Affine end = limit.affine.value_or(Affine(limit_symbol()));
    const Constraint beyond = outside_of(index, end, limit.is_upper);
    if (conditions_exclude(site, beyond)) return;
    const bool is_plain = !has_terms(site, beyond.value) && site.condition_is_exact &&
                          survey_.spaces.bounding_temporaries(site.inames).empty() &&
                          are_arguments(free_names(limit.value));
    const Site& whole = is_plain ? site : resolved(site);
    const bool gives_way = can_give_way(whole, index, end);
    // Arrays with sizes of their own share one question, whatever the offset of the subscript.
    const bool is_shared = is_plain && gives_way && limit.is_upper;
    const Constraint question =
        is_shared ? at_least(index - index.constant(), Affine(limit_symbol())) : beyond;
    const auto as_asked = [&](Set set) {
      if (!is_shared) return set;
      const Affine value = end - index.constant();
      for (Conjunction& part : set) {
        for (Constraint& each : part) each.value = each.value.substitute(limit_symbol(), value);
      }
      return set;
    };
    Overrun& known = overruns_.at(hash_combine(question.value.hash(), site.inames.hash()));
    if (is_plain && known.site != nullptr && known.question == question &&
        run_alike(*known.site, site)) {
      return calls_.rule_out(site, as_asked(known.sizes), limit.value);
    }

    const Instance instance = survey_.conflicts.instance(whole, 0);
    const Set outside = poly::intersect(instance.points(), {{question}});
    if (!outside.empty() && !is_plain && !sizes_decide(instance, index, limit))
      return doubt(site, "stays inside only if the data allow");
    const NameSet loops = instance.variables();
    const auto is_easy = [&](const auto& part) { return poly::is_easy_to_project(part, loops); };
    if (!std::ranges::all_of(outside, is_easy))
      return calls_.leave_to_calls(site, as_asked(outside), loops, limit.value, limit.is_upper);
    const Set failing = calls_.tidied(poly::project_union(outside, loops));
    if (!outside.empty() && !gives_way && calls_.runs_only_at(site, failing)) {
      const Instance named = survey_.conflicts.instance(resolved(site), 0);
      return instance.is_exact() ? refuse(site, Witness(survey_, {outside.front()}).describe(named))
                                 : refuse_unproved(site, named, outside.front());
    }
    if (is_plain) known = {&site, question, failing};
    calls_.rule_out(site, as_asked(failing), limit.value);
  }

  static bool run_alike(const Site& a, const Site& b) {
    return a.inames == b.inames && a.condition == b.condition &&
           a.statement->origin == b.statement->origin;
  }

  /// Whether no data has a say in whether `index` passes `limit`.
  [[nodiscard]] bool sizes_decide(const Instance& instance, const Affine& index,
                                  const Limit& limit) const {
    const Site& site = instance.site();
    NameSet needed = (index.variables() - site.inames) | free_names(limit.value);
    for (const OpaqueTerm& term : site.opaque_terms) needed.erase(term.variable);
    return (instance.is_exact() || is_guarded_by_sizes_alone(site)) && are_arguments(needed);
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
  SubscriptPlace last_safe_;
  Ends safe_ends_ = {};
  SubscriptPlace last_cornered_;
  std::vector<Corner> corners_;
  RecentAnswers<Overrun> overruns_;
  CallConditions calls_;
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
