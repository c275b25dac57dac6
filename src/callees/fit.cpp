#include "callees/fit.hpp"

#include <algorithm>

#include "analysis/accesses.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"

namespace polyloom::callees {
namespace {

using poly::operator&;

class FitChecker {
 public:
  FitChecker(const Caller& caller, const Statement& call, const Translation& translation, Fit fit)
      : translation_(translation),
        spaces_(translation.callee),
        context_(caller.spaces.context(call.within)),
        fit_(fit) {
    for (const Expr& predicate : call.predicates) {
      const std::optional<Set> points = to_set(predicate, caller.spaces.affine_names());
      if (points && points->size() == 1) context_ = std::move(context_) & (*points)[0];
      if (!points || points->size() != 1) fit_ = Fit::Possible;
    }
  }

  void check(const Statement& statement) const {
    for (const Access& access : accesses_of(translation_.callee, spaces_, statement)) {
      const auto found = translation_.parts.find(access.expr->name);
      if (found == translation_.parts.end() || !access.condition_is_exact) continue;
      const std::vector<Part::Sweep>& sweeps = found->second.sweeps;
      if (access.indices.size() != sweeps.size()) {
        check_reshaped(access, found->second);
        continue;
      }
      for (size_t i = 0; i < sweeps.size(); ++i) {
        for (const Affine& count : sweeps[i].counts) check_index(access, access.indices[i], count);
      }
    }
  }

 private:
  void check_reshaped(const Access& access, const Part& part) const {
    const std::vector<Expr> extents =
        translation_.extents(translation_.callee.arguments.at(access.expr->name));
    Expr size = Expr::integer(1);
    for (const Part::Sweep& sweep : part.sweeps) {
      if (sweep.counts.empty()) return;
      size = size * to_expr(sweep.counts[0]);
    }
    Affine flat;
    for (size_t i = 0; i < access.indices.size(); ++i) {
      const auto extent = i > 0 && i < extents.size() ? to_affine(extents[i]) : std::nullopt;
      const std::optional<Affine>& index = access.indices[i];
      if (!index || (i > 0 && !(extent && extent->is_constant()))) return;
      flat = flat * (extent ? extent->constant() : 0) + *index;
    }
    if (const std::optional<Affine> count = to_affine(size)) check_index(access, flat, *count);
  }

  /// Whether a bound that the caller computes limits one of these names, directly or not.
  [[nodiscard]] bool is_limited_by_data(NameSet names) const {
    for (size_t known = 0; known != names.size();) {
      known = names.size();
      for (const Constraint& each : context_) {
        if (each.value.mentions_any(names)) names |= poly::variables_of(Conjunction{each});
      }
    }
    return std::any_of(names.begin(), names.end(),
                       [&](Name name) { return translation_.caller.temporaries.contains(name); });
  }

  [[nodiscard]] bool can_refuse(const Conjunction& points) const {
    const NameSet names = poly::variables_of(points);
    if (is_limited_by_data(names)) return false;
    return std::all_of(names.begin(), names.end(), [&](Name name) {
      return translation_.caller.find_variable(name) == nullptr || fit_ == Fit::Proved;
    });
  }

  void check_index(const Access& access, const std::optional<Affine>& own,
                   const Affine& count) const {
    if (!own) return;
    const Affine index = translation_.affine(*own);
    for (const Conjunction& own_points : points_of(access, translation_.callee, spaces_)) {
      const Conjunction points = translation_.constraints(own_points);
      for (const Constraint& outside : {less_than(index, 0), at_least(index, count)}) {
        if (!can_refuse(points & outside) || poly::is_empty(context_ & points & outside)) continue;
        throw Error(ErrorKind::OutOfBounds,
                    fmt::format("{} in '{}' can fall outside the {} elements that it is given",
                                to_string(access.expr), translation_.callee.name,
                                to_string(to_expr(count))),
                    {.span = translation_.parts.at(access.expr->name).element->span,
                     .fix = "pass a larger part, or bound the sizes with assume"});
      }
    }
  }

  const Translation& translation_;
  IterationSpaces spaces_;
  Conjunction context_;  ///< What holds wherever the call runs.
  Fit fit_;
};

}  // namespace

void check_fit(const Caller& caller, const Statement& call, const Translation& translation,
               Fit fit) {
  const FitChecker checker(caller, call, translation, fit);
  for (const Statement& statement : translation.callee.statements) checker.check(statement);
}

}  // namespace polyloom::callees
