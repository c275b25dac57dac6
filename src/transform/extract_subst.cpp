#include <algorithm>

#include "ir/walk.hpp"
#include "polyloom/parse.hpp"
#include "polyloom/transform/rules.hpp"
#include "support/text.hpp"
#include "transform/factors.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

/// Whether a sum or product has the same value, but for rounding, however it is grouped.
bool may_regroup(const Kernel& kernel, const Expr& expr) {
  const TypeScope types(kernel);
  const bool is_real = types.type_of(expr).is_float();
  // Arithmetic on inames does not wrap, so among reals they count as literals do.
  return may_regroup_factors(types, map_operands(expr, [&](const Expr& operand) {
                               const bool is_iname = operand.is(ExprKind::Variable) &&
                                                     kernel.inames.contains(operand->name);
                               return is_real && is_iname ? Expr::integer(2) : operand;
                             }));
}

/// Matches expressions against a pattern in which the names `holes` stand for anything.
class Unifier {
 public:
  Unifier(const Kernel& kernel, NameSet holes) : kernel_(kernel), holes_(std::move(holes)) {}

  /// The value of each hole that the pattern has.
  std::optional<NameMap<Expr>> operator()(const Expr& pattern, const Expr& expr) {
    values_.clear();
    return unify(pattern, expr, [] { return true; }) ? std::optional(values_) : std::nullopt;
  }

 private:
  /// Matches all that remains. If it fails, the choice before it is taken back.
  using Rest = std::function<bool()>;

  [[nodiscard]] bool is_hole(const Expr& pattern) const {
    return pattern.is(ExprKind::Variable) && holes_.contains(pattern->name);
  }

  bool unify(const Expr& pattern, const Expr& expr, const Rest& rest) {
    if (!pattern || !expr) return !pattern && !expr && rest();
    if (is_hole(pattern)) {
      const auto [bound, is_new] = values_.try_emplace(pattern->name, expr);
      if (bound->second == expr && rest()) return true;
      if (is_new) values_.erase(pattern->name);
      return false;
    }
    if (pattern->kind != expr->kind || pattern->name != expr->name) return false;
    if (pattern.is(ExprKind::Sum) || pattern.is(ExprKind::Product)) {
      std::vector<Expr> wanted = pattern->operands;
      if (wanted.size() == expr->operands.size() && in_order(pattern, expr, 0, rest)) return true;
      if (!may_regroup(kernel_, expr)) return as_grouped(pattern, expr, rest);
      std::stable_partition(wanted.begin(), wanted.end(), [&](auto& e) { return !is_hole(e); });
      const bool may_gather = is_hole(wanted.back()) && wanted.size() < expr->operands.size();
      return (may_gather || wanted.size() == expr->operands.size()) &&
             in_any_order(expr->kind, wanted, 0, expr->operands, rest);
    }
    return pattern->operands.size() == expr->operands.size() &&
           pattern.with_operands(expr->operands) == expr && in_order(pattern, expr, 0, rest);
  }

  bool in_order(const Expr& pattern, const Expr& expr, size_t at, const Rest& rest) {
    if (at == pattern->operands.size()) return rest();
    return unify(pattern[at], expr[at], [&] { return in_order(pattern, expr, at + 1, rest); });
  }

  /// Matches the last operation of a sum or product, so that each still computes in its own type.
  bool as_grouped(const Expr& pattern, const Expr& expr, const Rest& rest) {
    const auto halves = [](const Expr& whole) {
      const std::vector<Expr> first(whole->operands.begin(), whole->operands.end() - 1);
      return std::pair(first.size() == 1 ? first[0] : whole.with_operands(first),
                       whole->operands.back());
    };
    const auto wanted = halves(pattern);
    const auto [left, right] = halves(expr);
    const auto matches = [&](const Expr& first, const Expr& last) {
      return unify(wanted.first, first, [&] { return unify(wanted.second, last, rest); });
    };
    // `-a + b` negates in the type of `a`, and `b - a` does not.
    const bool commutes =
        expr.is(ExprKind::Product) || (!left.is(ExprKind::Negate) && !right.is(ExprKind::Negate));
    return matches(left, right) || (commutes && matches(right, left));
  }

  /// The last of `wanted` takes all the operands that are left.
  bool in_any_order(ExprKind kind, const std::vector<Expr>& wanted, size_t at,
                    const std::vector<Expr>& left, const Rest& rest) {
    if (at + 1 == wanted.size()) {
      return unify(wanted[at], left.size() == 1 ? left[0] : Expr::make(kind, left), rest);
    }
    for (auto chosen = left.begin(); chosen != left.end(); ++chosen) {
      const auto others_match = [&] {
        std::vector<Expr> others(left.begin(), chosen);
        others.insert(others.end(), chosen + 1, left.end());
        return in_any_order(kind, wanted, at + 1, others, rest);
      };
      if (unify(wanted[at], *chosen, others_match)) return true;
    }
    return false;
  }

  const Kernel& kernel_;
  NameSet holes_;
  NameMap<Expr> values_;
};

/// Gives a name to each `*` that stands in the place of an operand.
std::string name_wildcards(std::string_view pattern, NameSet& wildcards) {
  std::string named;
  char previous = '(';
  for (const char byte : pattern) {
    if (byte == '*' && std::string_view("([,+-").find(previous) != std::string_view::npos) {
      const std::string name = fmt::format("_any{}", wildcards.size());
      wildcards.insert(name);
      named += name;
    } else {
      named += byte;
    }
    if (byte != ' ') previous = byte;
  }
  return named;
}

class RuleExtractor {
 public:
  RuleExtractor(const Kernel& kernel, Rule rule, const NameSet& wildcards)
      : typed_(infer_types(kernel)),
        rule_(std::move(rule)),
        wildcards_(wildcards),
        unifier_(typed_, NameSet(rule_.parameters) | wildcards) {
    for_each_node(rule_.body, [&](const Expr& node) { reduced_ |= NameSet(node->inames); });
  }

  /// `hidden` are the parameters of the rule that `expr` is part of.
  Expr in_value(const Expr& expr, const NameSet& hidden) {
    const bool names_a_place = expr.is(ExprKind::SubArray) ||
                               (expr.is(ExprKind::Call) && expr->name.str().starts_with("indexof"));
    if (names_a_place) return map_operands(expr, [&](auto& e) { return in_place(e, hidden); });
    const std::optional<NameMap<Expr>> values = unifier_(rule_.body, expr);
    if (!values || !admit(*values, hidden)) {
      if (const Expr regrouped = with_factors_grouped(expr)) return in_value(regrouped, hidden);
      return map_operands(expr, [&](const Expr& operand) { return in_value(operand, hidden); });
    }
    std::vector<Expr> arguments;
    for (const Name parameter : rule_.parameters) arguments.push_back(values->at(parameter));
    return arguments.empty() ? Expr::variable(rule_.name) : Expr::call(rule_.name, arguments);
  }

  Expr in_place(const Expr& place, const NameSet& hidden) {
    return map_operands(place, [&](const Expr& part) {
      return place.is_access() ? in_value(part, hidden) : in_place(part, hidden);
    });
  }

  /// Nothing if no expression matched.
  [[nodiscard]] std::optional<Rule> rule() const {
    return body_ ? std::optional(Rule{rule_.name, rule_.parameters, body_}) : std::nullopt;
  }

 private:
  /// `w*b` makes `a*(w*b)` of `w*a*b`, if the factors have one type. Null if it does not apply.
  [[nodiscard]] Expr with_factors_grouped(const Expr& expr) const {
    const Expr& wanted = rule_.body;
    if (!wanted.is(ExprKind::Product) || !expr.is(ExprKind::Product) ||
        wanted->operands.size() >= expr->operands.size()) {
      return {};
    }
    std::vector<Expr> others = expr->operands;
    for (const Expr& factor : wanted->operands) {
      const auto found = std::find(others.begin(), others.end(), factor);
      if (found == others.end()) return {};
      others.erase(found);
    }
    if (!may_regroup(typed_, expr)) return {};
    others.push_back(wanted);
    return expr.with_operands(std::move(others));
  }

  bool admit(const NameMap<Expr>& values, const NameSet& hidden) {
    const NameSet parameters(rule_.parameters);
    NameMap<Expr> filled;
    NameSet fixed_names = free_names(rule_.body) - parameters - wildcards_;
    for (const Name wildcard : wildcards_) {
      fixed_names |= free_names(filled[wildcard] = values.at(wildcard));
    }
    if (fixed_names.intersects(hidden | parameters)) return false;
    for (const Name parameter : parameters) {
      if (free_names(values.at(parameter)).intersects(reduced_)) return false;
    }
    const Expr body = substitute(rule_.body, filled);
    if (body_ && body != body_) {
      refuse(fmt::format("a '*' must match the same everywhere, but gives both '{}' and '{}'",
                         to_string(body_), to_string(body)),
             {.fix = "use a parameter in its place, or narrow the match with within="});
    }
    body_ = body;
    return true;
  }

  Kernel typed_;
  Rule rule_;
  NameSet wildcards_;
  Unifier unifier_;
  NameSet reduced_;
  Expr body_;  ///< With the wildcards filled in.
};

}  // namespace

Kernel extract_subst(const Kernel& kernel, Name rule, std::string_view pattern,
                     const std::vector<Name>& parameters, const Match& within) {
  require_free_name(kernel, rule);
  NameSet wildcards;
  const Expr body = parse_expr(name_wildcards(pattern, wildcards));
  for (const Name parameter : NameSet(parameters) - free_names(body)) {
    refuse(fmt::format("the parameter '{}' does not appear in '{}'", parameter, pattern));
  }
  RuleExtractor extractor(kernel, {rule, parameters, body}, wildcards);
  const Selection selection(kernel, within);
  if (warn_if_empty(kernel, selection, "extract_subst")) return kernel;

  Kernel result = kernel;
  for (size_t i = 0; i < kernel.statements.size(); ++i) {
    if (!selection.contains(i)) continue;
    const Statement& statement = kernel.statements[i];
    size_t next = 0;
    auto changed = map_exprs(statement, [&](const Expr& expr) {
      return next++ < statement.targets.size() ? extractor.in_place(expr, {})
                                               : extractor.in_value(expr, {});
    });
    if (changed) result.statements.put(std::move(*changed));
  }
  for (const Rule& other : kernel.rules) {
    const Expr changed = extractor.in_value(other.body, NameSet(other.parameters));
    if (!changed.same_node(other.body)) result.rules.put({other.name, other.parameters, changed});
  }
  std::optional<Rule> extracted = extractor.rule();
  if (!extracted) {
    refuse(fmt::format("no expression has the form '{}'", pattern),
           {.fix = "list the names that stand for any expression in parameters=; terms and "
                   "factors are regrouped only if they are known to have one type"});
  }
  result.rules.put(std::move(*extracted));
  return result;
}

}  // namespace polyloom
