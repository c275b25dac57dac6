#include "analysis/iteration.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>
#include <utility>

#include "ir/walk.hpp"
#include "poly/estimates.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

/// The inames for which interval reasoning finds a lower bound and an upper bound.
class BoundedInames {
 public:
  BoundedInames(const Conjunction& constraints, const NameSet& inames) : inames_(inames) {
    for (bool grew = true; grew;) {
      grew = false;
      for (const Constraint& constraint : constraints) {
        grew = learn(constraint.value, 1) || grew;
        if (constraint.is_equality) grew = learn(constraint.value, -1) || grew;
      }
    }
  }

  [[nodiscard]] NameSet unbounded() const { return inames_ - (below_ & above_); }

 private:
  [[nodiscard]] bool has_ceiling(const Affine::Term& term, int64_t sign) const {
    if (term.coefficient < 0) sign = -sign;
    if (!term.floor) {
      return !inames_.contains(term.variable) ||
             (sign > 0 ? above_ : below_).contains(term.variable);
    }
    const auto& inner = term.floor->numerator.terms();
    return std::all_of(inner.begin(), inner.end(),
                       [&](const Affine::Term& part) { return has_ceiling(part, sign); });
  }

  /// From `sign*value >= 0`: a term has a floor if all the others have a ceiling.
  bool learn(const Affine& value, int64_t sign) {
    const auto& terms = value.terms();
    const auto open = std::count_if(terms.begin(), terms.end(), [&](const Affine::Term& term) {
      return !has_ceiling(term, sign);
    });
    bool grew = false;
    for (const Affine::Term& term : terms) {
      if (open > (has_ceiling(term, sign) ? 0 : 1)) continue;
      const int64_t direction = term.coefficient > 0 ? sign : -sign;
      if (term.floor) {
        grew = learn(term.floor->numerator, direction) || grew;
      } else if (inames_.contains(term.variable)) {
        grew = (direction > 0 ? below_ : above_).insert(term.variable) || grew;
      }
    }
    return grew;
  }

  const NameSet& inames_;
  NameSet below_;
  NameSet above_;
};

NameSet unbounded_inames(const Conjunction& constraints, const NameSet& inames) {
  NameSet unbounded = BoundedInames(constraints, inames).unbounded();
  for (const Name iname : NameSet(unbounded)) {
    const poly::Bounds range = poly::range_of(constraints, Affine(iname), inames);
    if (!range.lower.empty() && !range.upper.empty()) unbounded.erase(iname);
  }
  return unbounded;
}

NameSet inames_in(const Kernel& kernel, const Affine& value) {
  NameSet inames;
  poly::for_each_variable(value, [&](Name name) {
    if (kernel.inames.contains(name)) inames.insert(name);
  });
  return inames;
}

bool names_other_inames(const Kernel& kernel, const Affine& value, const NameSet& inames) {
  bool found = false;
  poly::for_each_variable(value, [&](Name name) {
    found = found || (!inames.contains(name) && kernel.inames.contains(name));
  });
  return found;
}

/// Fewer constraints, if they have floors, which are costly to project. A loop with constant
/// bounds, such as joined lanes, does not tie `iname` to the other loops that it is a part of.
Conjunction bearing_on(const Kernel& kernel, Name iname, Conjunction constraints) {
  const auto has_floor = [](const Constraint& each) { return each.value.has_floor(); };
  if (std::none_of(constraints.begin(), constraints.end(), has_floor)) return constraints;
  Conjunction boxes = constraints;
  std::erase_if(boxes, [](const Constraint& each) { return each.value.variables().size() != 1; });
  const NameSet loops = poly::variables_of(constraints);
  const NameSet open = BoundedInames(boxes, loops).unbounded();
  NameSet tied{iname};
  for (size_t known = 0; known != tied.size();) {
    known = tied.size();
    const NameSet leading = (tied & open) | NameSet{iname};
    for (const Constraint& each : constraints) {
      if (each.value.mentions_any(leading)) tied |= inames_in(kernel, each.value);
    }
  }
  std::erase_if(constraints, [&](const Constraint& each) {
    return names_other_inames(kernel, each.value, tied);
  });
  return constraints;
}

constexpr size_t worth_indexing = 64;

}  // namespace

void Guarded::narrow(const Expr& test, bool holds, const IterationSpaces& spaces) {
  if (test.is(ExprKind::Not)) return narrow(test[0], !holds, spaces);
  if (test.is(holds ? ExprKind::And : ExprKind::Or)) {
    for (const Expr& operand : test->operands) narrow(operand, holds, spaces);
    return;
  }
  auto set = to_set(holds ? test : Expr::make(ExprKind::Not, {test}), spaces.affine_names());
  // Where `0 <= i`, `i != 0` is one case. Otherwise each such test would double the cases.
  const auto is_outside = [&](const Conjunction& part) {
    return part.size() == 1 && spaces.stated_extremes(part[0].value).high.value_or(0) < 0;
  };
  if (set && set->size() > 1) std::erase_if(*set, is_outside);
  constexpr size_t most_parts = 64;
  if (!set || set->size() * condition.size() > most_parts) {
    condition_is_exact = false;
    return;
  }
  condition = poly::intersect(condition, *set);
  constexpr size_t worth_pruning = 16;
  for (Conjunction& part : condition) {
    if (part.size() >= worth_pruning && std::has_single_bit(part.size())) part = poly::gist(part);
  }
}

IterationSpaces::IterationSpaces(const Kernel& kernel)
    : IterationSpaces(kernel, std::make_shared<Answers>()) {
  for (const Domain& domain : kernel.domains) {
    if (domain.inames.empty())
      answers_->global_constraints =
          poly::operator&(answers_->global_constraints, domain.constraints);
    if (kernel.temporaries.empty()) continue;
    for (const Constraint& constraint : domain.constraints) {
      poly::for_each_variable(constraint.value, [&](Name name) {
        if (kernel.temporaries.contains(name)) answers_->writer_inames.try_emplace(name);
      });
    }
  }
  if (!answers_->writer_inames.empty()) {
    for (const Statement& statement : kernel.statements) {
      for (const Expr& target : statement.targets) {
        const auto found = answers_->writer_inames.find(accessed(target)->name);
        if (found != answers_->writer_inames.end()) found->second |= statement.within;
      }
    }
  }
}

IterationSpaces::IterationSpaces(const Kernel& kernel, const IterationSpaces& other)
    : IterationSpaces(kernel, other.answers_) {}

IterationSpaces::IterationSpaces(const Kernel& kernel, std::shared_ptr<Answers> answers)
    : kernel_(kernel), answers_(std::move(answers)) {
  affine_names_ = [this](Name name) {
    if (kernel_.inames.contains(name) || answers_->writer_inames.contains(name)) return true;
    const Variable* argument = kernel_.arguments.find(name);
    return argument != nullptr && argument->role == Variable::Role::Value &&
           (argument->type.is_integer() || argument->type == boolean || !argument->type.is_known());
  };
}

/// Those that name one of `inames`, or no iname at all, in the order of the domain.
void IterationSpaces::add_constraints(const Domain& domain, const NameSet& inames,
                                      std::vector<const Constraint*>& found) const {
  if (domain.constraints.size() < worth_indexing) {
    for (const Constraint& each : domain.constraints) {
      if (each.value.mentions_any(inames) || !names_other_inames(kernel_, each.value, inames))
        found.push_back(&each);
    }
    return;
  }
  auto& index = answers_->indexed_domains[domain.name];
  if (index.empty()) {
    for (const Constraint& each : domain.constraints) {
      const NameSet named = inames_in(kernel_, each.value);
      for (const Name iname : named.empty() ? NameSet{Name()} : named)
        index[iname].push_back(&each);
    }
  }
  const std::ptrdiff_t first = std::ssize(found);
  for (const Name iname : inames | NameSet{Name()})
    found.insert(found.end(), index[iname].begin(), index[iname].end());
  std::sort(found.begin() + first, found.end());
  found.erase(std::unique(found.begin() + first, found.end()), found.end());
}

std::vector<const Constraint*> IterationSpaces::constraints_on(Name iname) const {
  std::vector<const Constraint*> found;
  add_constraints(kernel_.domain_of(iname), {iname}, found);
  return found;
}

IterationSpaces::Extremes IterationSpaces::stated_extremes(const Affine& value) const {
  Extremes extremes;
  const auto learn = [&](const Constraint& known) {
    const int sign = poly::direction_of(value, known.value);
    int64_t bound = 0;
    if (sign == 0 || __builtin_mul_overflow(known.value.constant(), -sign, &bound) ||
        __builtin_add_overflow(bound, value.constant(), &bound)) {
      return;
    }
    auto& [low, high] = extremes;
    if (sign > 0 || known.is_equality) low = std::max(low.value_or(bound), bound);
    if (sign < 0 || known.is_equality) high = std::min(high.value_or(bound), bound);
  };
  Name searched;
  for (const Affine::Term& term : value.terms()) {
    const Iname* iname = kernel_.inames.find(term.variable);
    if (iname == nullptr || std::exchange(searched, iname->domain) == iname->domain) continue;
    const Conjunction& all = kernel_.domains.at(iname->domain).constraints;
    if (all.size() < worth_indexing) {
      std::ranges::for_each(all, learn);
    } else {
      for (const Constraint* known : constraints_on(iname->name)) learn(*known);
    }
  }
  return extremes;
}

std::optional<Affine> IterationSpaces::affine(const Expr& expr) const {
  if (!expr.holds(ExprKind::FloorDivide) && !expr.holds(ExprKind::Remainder))
    return to_affine(expr, affine_names_);
  auto& known = answers_->divided_sums;
  const auto found = known.find(expr);
  if (found != known.end()) return found->second;
  return known.emplace(expr, to_affine(expr, affine_names_)).first->second;
}

std::vector<const Constraint*> IterationSpaces::constraints_among(const NameSet& inames) const {
  std::vector<size_t> positions;
  positions.reserve(inames.size());
  for (const Name iname : inames) {
    positions.push_back(kernel_.domains.position(kernel_.inames.at(iname).domain));
  }
  std::sort(positions.begin(), positions.end());
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  std::vector<const Constraint*> found;
  found.reserve(answers_->global_constraints.size() + 3 * inames.size());
  for (const Constraint& each : answers_->global_constraints) found.push_back(&each);
  for (const size_t position : positions) add_constraints(kernel_.domains[position], inames, found);
  return found;
}

Set IterationSpaces::find_points(const NameSet& inames) const {
  // Grows by the inames that bound those which have no bounds among the ones so far.
  NameSet needed = inames;
  Conjunction closed;
  for (size_t known = SIZE_MAX; known != needed.size();) {
    known = needed.size();
    std::vector<const Constraint*> open = constraints_among(needed);
    closed.clear();
    closed.reserve(open.size());
    std::erase_if(open, [&](const Constraint* constraint) {
      if (names_other_inames(kernel_, constraint->value, needed)) return false;
      closed.push_back(*constraint);
      return true;
    });
    const NameSet unbounded = open.empty() ? NameSet{} : unbounded_inames(closed, needed);
    for (const Constraint* constraint : open) {
      if (constraint->value.mentions_any(unbounded))
        needed |= inames_in(kernel_, constraint->value);
    }
  }
  if (needed == inames) {
    Set points;
    points.push_back(std::move(closed));
    return points;
  }

  // One constraint may have brought in several, of which the outer ones are enough.
  std::vector<Name> added = (needed - inames).list();
  std::sort(added.begin(), added.end(), [&](Name a, Name b) {
    return kernel_.inames.position(a) > kernel_.inames.position(b);
  });
  for (const Name iname : added.size() > 1 ? added : std::vector<Name>{}) {
    Conjunction rest = closed;
    std::erase_if(rest,
                  [&](const Constraint& constraint) { return constraint.value.mentions(iname); });
    if (!unbounded_inames(rest, needed - NameSet{iname}).empty()) continue;
    closed = std::move(rest);
    needed.erase(iname);
  }
  // The statement's own constraints keep their spelling, so that loops can share them.
  const auto foreign =
      std::stable_partition(closed.begin(), closed.end(), [&](const Constraint& constraint) {
        return !names_other_inames(kernel_, constraint.value, inames);
      });
  Set points = poly::project_out({foreign, closed.end()}, needed - inames);
  for (Conjunction& part : points) part.insert(part.begin(), closed.begin(), foreign);
  return points;
}

const Set& IterationSpaces::points(const NameSet& inames) const {
  auto found = answers_->points.find(inames);
  if (found == answers_->points.end())
    found = answers_->points.emplace(inames, find_points(inames)).first;
  return found->second;
}

const Conjunction& IterationSpaces::context(const NameSet& inames) const {
  auto found = answers_->contexts.find(inames);
  if (found != answers_->contexts.end()) return found->second;
  const Set& set = points(inames);
  if (set.size() == 1 && kernel_.assumptions.empty()) return set[0];
  Conjunction all = set.size() == 1 ? set[0] : poly::hull(set, kernel_.assumptions);
  all.insert(all.end(), kernel_.assumptions.begin(), kernel_.assumptions.end());
  return answers_->contexts.emplace(inames, std::move(all)).first->second;
}

const NameSet& IterationSpaces::outer_inames(Name iname) const {
  const Domain& domain = kernel_.domain_of(iname);
  const auto [entry, is_new] = answers_->outer_inames.try_emplace(domain.name);
  NameSet& result = entry->second;
  if (!is_new) return result;
  const NameSet own(domain.inames);
  NameSet outer;
  for (const Name name : poly::variables_of(domain.constraints)) {
    if (kernel_.inames.contains(name) && !own.contains(name)) outer.insert(name);
    if (const auto found = answers_->writer_inames.find(name);
        found != answers_->writer_inames.end()) {
      outer |= found->second;
    }
  }
  for (const Name parent : outer - own) outer |= outer_inames(parent);
  result = outer - own;
  return result;
}

const std::vector<Guarded>& IterationSpaces::guards(const std::vector<Expr>& predicates) const {
  const size_t known = std::ranges::mismatch(last_predicates_, predicates).in2 - predicates.begin();
  last_predicates_.resize(known);
  last_guards_.resize(known);
  for (size_t i = known; i < predicates.size(); ++i) {
    Guarded next = i == 0 ? Guarded() : last_guards_.back();
    next.narrow(predicates[i], true, *this);
    last_guards_.push_back(std::move(next));
    last_predicates_.push_back(predicates[i]);
  }
  return last_guards_;
}

NameSet IterationSpaces::bounding_temporaries(const NameSet& inames) const {
  NameSet temporaries;
  if (answers_->writer_inames.empty()) return temporaries;
  auto& known = answers_->bounding_temporaries;
  if (const auto found = known.find(inames); found != known.end()) return found->second;
  for (const Conjunction& part : points(inames)) {
    for (const Name name : poly::variables_of(part)) {
      if (answers_->writer_inames.contains(name)) temporaries.insert(name);
    }
  }
  return known[inames] = temporaries;
}

/// Constraints on `iname` and value arguments that hold wherever any statement uses it.
Conjunction IterationSpaces::all_values_of(Name iname) const {
  const auto others_in = [&](const Conjunction& constraints) {
    NameSet others;
    for (const Name name : poly::variables_of(constraints)) {
      if (name != iname && !kernel_.arguments.contains(name)) others.insert(name);
    }
    return others;
  };
  const auto on_iname = [&](Conjunction constraints) {
    std::erase_if(constraints, [&](const Constraint& c) {
      return !c.value.mentions(iname) && !c.value.is_constant();
    });
    return constraints;
  };
  const NameSet alone{iname};
  Conjunction own;
  for (const Constraint* constraint : constraints_on(iname)) {
    bool is_own = constraint->value.mentions(iname) || constraint->value.is_constant();
    poly::for_each_variable(constraint->value, [&](Name name) {
      is_own = is_own && (name == iname || kernel_.arguments.contains(name));
    });
    if (is_own) own.push_back(*constraint);
  }
  if (BoundedInames(own, alone).unbounded().empty()) return own;

  if (answers_->nests.empty()) {
    std::unordered_set<NameSet, MemberHash> seen;
    const auto add = [&](const NameSet& nest) {
      if (!seen.insert(nest).second) return;
      for (const Name member : nest) answers_->nests[member].push_back(nest);
    };
    // A loop takes its values even where a reduction inside it is empty, so each level counts.
    const std::function<void(const Expr&, const NameSet&)> add_reductions =
        [&](const Expr& expr, const NameSet& around) {
          if (!expr.holds(ExprKind::Reduction)) return;
          const bool is_reduction = expr.is(ExprKind::Reduction);
          const NameSet nest = is_reduction ? around | NameSet(expr->inames) : around;
          if (is_reduction) add(nest);
          for (const Expr& operand : expr->operands) add_reductions(operand, nest);
        };
    for (const Statement& statement : kernel_.statements) {
      add(statement.within);
      for_each_expr(statement, [&](const Expr& expr) { add_reductions(expr, statement.within); });
    }
  }
  std::vector<NameSet>& nests = answers_->nests[iname];
  if (nests.empty()) nests.push_back(alone);
  Set parts;
  Set shadows;  // With what the arguments must be for a part to have points.
  for (const NameSet& nest : nests) {
    const Conjunction bearing = bearing_on(kernel_, iname, context(nest));
    // Floors of other loops go with those. Removing them first loses much, and multiplies the rows.
    const auto has_lasting_floor = [&](const Constraint& each) {
      return std::ranges::any_of(each.value.terms(), [&](const Affine::Term& term) {
        return term.floor && others_in({{term.floor->numerator}}).empty();
      });
    };
    const auto has_floor = [](const Constraint& each) { return each.value.has_floor(); };
    const Conjunction all =
        std::ranges::any_of(bearing, has_lasting_floor) ? poly::without_floors(bearing) : bearing;
    Conjunction part = on_iname(shadows.emplace_back(poly::shadow(all, others_in(all))));
    if (std::ranges::any_of(bearing, has_floor)) part = poly::gist(part);
    if (std::find(parts.begin(), parts.end(), part) == parts.end())
      parts.push_back(std::move(part));
  }
  if (parts.size() == 1) return parts[0];
  const Conjunction hull = poly::hull(parts, kernel_.assumptions);
  const poly::Bounds bounds = poly::bounds_of(hull, iname);
  return bounds.lower.empty() || bounds.upper.empty()
             ? on_iname(poly::hull(shadows, kernel_.assumptions))
             : hull;
}

std::optional<IterationSpaces::Range> IterationSpaces::find_range(Name iname) const {
  const Conjunction values = all_values_of(iname);
  poly::Bounds bounds = poly::bounds_of(values, iname);
  if (bounds.lower.size() != 1 || bounds.upper.size() != 1) {
    if (poly::is_empty(values)) return Range{0, 0, {-1}};
    bounds = poly::bounds_of(poly::gist(values, kernel_.assumptions), iname);
  }
  if (bounds.lower.empty() || bounds.upper.empty()) return std::nullopt;

  const auto cost = [](const Range& range) {
    return std::pair(range.count.is_constant() ? range.count.constant() : INT64_MAX,
                     range.first.terms().size());
  };
  std::optional<Range> best;
  for (const Affine& lower : bounds.lower) {
    for (const Affine& upper : bounds.upper) {
      Range range{lower, upper - lower + 1, bounds.upper};
      if (!range.count.is_constant() && !kernel_.assumptions.empty()) {
        if (const auto most = poly::constant_max(kernel_.assumptions, range.count)) {
          range.count = *most;
        }
      }
      if (!best || cost(range) < cost(*best)) best = std::move(range);
    }
  }
  return best;
}

const std::optional<IterationSpaces::Range>& IterationSpaces::range(Name iname) const {
  auto found = answers_->ranges.find(iname);
  if (found == answers_->ranges.end())
    found = answers_->ranges.emplace(iname, find_range(iname)).first;
  return found->second;
}

}  // namespace polyloom
