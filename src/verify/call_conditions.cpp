#include "verify/call_conditions.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "poly/unions.hpp"
#include "support/text.hpp"
#include "verify/witness.hpp"

namespace polyloom {

Name limit_symbol() {
  static const Name symbol = "?limit";
  return symbol;
}

Set CallConditions::tidied(const Set& sizes) const {
  size_t with_floors = 0;
  for (const Conjunction& part : sizes)
    with_floors += std::ranges::count_if(part, &Affine::has_floor, &Constraint::value);
  constexpr size_t few = 8;
  if (with_floors > few) return sizes;
  Set parts = sizes.size() > 1 ? poly::without_contained_parts(sizes) : sizes;
  for (Conjunction& part : parts) part = poly::gist(part, survey_.kernel.assumptions);
  return parts;
}

const Set& CallConditions::sizes_that_run(const NameSet& inames) {
  const auto [entry, is_new] = sizes_that_run_.try_emplace(inames);
  if (is_new) {
    const Set points = poly::intersect(survey_.spaces.points(inames), {survey_.kernel.assumptions});
    entry->second = poly::project_union(points, inames);
  }
  return entry->second;
}

bool CallConditions::runs_only_at(const Site& site, const Set& sizes) {
  const auto is_confined = [&](const NameSet& inames) {
    return poly::is_subset(sizes_that_run(inames), sizes);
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

void CallConditions::require(const Site& site, const Expr& condition) {
  if (!conditions_.insert(condition).second) return;
  requirements_.push_back({condition,
                           fmt::format("the condition '{}', which keeps {} inside '{}'",
                                       to_string(condition), to_string(site.expr), site.expr->name),
                           span_of(site)});
}

const Expr& CallConditions::negation_of(const Constraint& constraint) {
  auto& [known, negation] = negations_.at(constraint.value.hash());
  if (negation && known == constraint) return negation;
  known = constraint;
  return negation = constraint.is_equality ? Expr::make(ExprKind::Not, {to_expr(constraint)})
                                           : to_expr(Constraint{-constraint.value - 1});
}

void CallConditions::rule_out(const Site& site, const Set& failing, const Expr& limit) {
  for (const Conjunction& part : failing) {
    std::vector<Expr> escapes;
    escapes.reserve(part.size());
    for (const Constraint& constraint : part) escapes.push_back(negation_of(constraint));
    if (escapes.empty()) escapes.push_back(Expr::truth(false));
    const Expr condition =
        escapes.size() == 1 ? escapes[0] : Expr::make(ExprKind::Or, std::move(escapes));
    require(site, mentions(condition, limit_symbol())
                      ? substitute(condition, {{limit_symbol(), limit}})
                      : condition);
  }
}

void CallConditions::leave_to_calls(const Site& site, const Set& outside, const NameSet& loops,
                                    const Expr& limit, bool is_upper) {
  Set suspect;
  NameMap<Expr> sizes;
  for (const Conjunction& part : outside) {
    suspect.push_back(poly::shadow(part, loops));
    for (const Name size : poly::variables_of(part) - loops)
      sizes.emplace(size, size == limit_symbol() ? limit : Expr::variable(size));
  }
  requirements_.push_back(
      {substitute(Expr::make(ExprKind::Not, {to_expr(suspect)}), sizes),
       fmt::format("the {} bound that keeps {} inside '{}'", is_upper ? "upper" : "lower",
                   to_string(site.expr), site.expr->name),
       span_of(site), outside, std::move(sizes)});
}

}  // namespace polyloom
