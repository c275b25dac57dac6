#include "analysis/elements.hpp"

#include <algorithm>

#include "analysis/pieces.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

/// A term of a sum, as its factors.
using Factors = std::vector<Expr>;

void collect_factors(const Expr& expr, Factors& factors) {
  if (expr.is(ExprKind::Negate)) factors.push_back(Expr::integer(-1));
  if (expr.is(ExprKind::Product) || expr.is(ExprKind::Negate)) {
    for (const Expr& operand : expr->operands) collect_factors(operand, factors);
  } else {
    factors.push_back(expr);
  }
}

void collect_summands(const Expr& expr, std::vector<Expr>& summands) {
  if (!expr.is(ExprKind::Sum)) return summands.push_back(expr);
  for (const Expr& operand : expr->operands) collect_summands(operand, summands);
}

/// The sum of `terms` divided by `radix`; null unless it is a factor of each.
Expr divide_terms(const std::vector<Factors>& terms, const Expr& radix) {
  Expr sum = Expr::integer(0);
  for (const Factors& factors : terms) {
    const auto found = std::find(factors.begin(), factors.end(), radix);
    if (found == factors.end()) return {};
    Expr product = Expr::integer(1);
    for (const Expr& factor : factors) product = &factor == &*found ? product : product * factor;
    sum = sum + product;
  }
  return sum;
}

bool takes_address(const Expr& node) {
  static const Name misalignment = "misalignment";
  return node.is(ExprKind::Call) && node->name == misalignment && node->operands.size() == 1;
}

bool is_only_located(const Access& access) {
  const auto locates = [&](const Expr& node) {
    return takes_address(node) && node[0].same_node(access.expr);
  };
  if (!any_node(access.statement->value, locates)) return false;
  // A node may be shared by several uses.
  int64_t reads = 0;
  const auto count = [&](const Expr& node) {
    reads += (node.same_node(access.expr) ? 1 : 0) - (locates(node) ? 1 : 0);
  };
  for_each_expr(*access.statement, [&](const Expr& expr) { for_each_node(expr, count); });
  return reads == 0;
}

Name member_touched(const Access& access) {
  Name member;
  size_t uses = 0;
  size_t member_uses = 0;
  const auto visit = [&](const Expr& node) {
    uses += node.same_node(access.expr) ? 1 : 0;
    if (!node.is(ExprKind::Member) || !node[0].same_node(access.expr)) return;
    if (member.empty()) member = node->name;
    member_uses += member == node->name ? 1 : 0;
  };
  for_each_expr(*access.statement, [&](const Expr& expr) { for_each_node(expr, visit); });
  return uses == member_uses ? member : Name();
}

}  // namespace

const Affine* Site::affine_index(size_t axis) const {
  if (axis >= subscripts.size() || !subscripts[axis].radices.empty()) return nullptr;
  const Affine& index = subscripts[axis].digits.front();
  for (const OpaqueTerm& term : opaque_terms) {
    if (index.mentions(term.variable)) return nullptr;
  }
  return &index;
}

bool Site::is_privatized(size_t axis) const {
  return !expr.is(ExprKind::Linear) && axis < variable->axes.size() &&
         variable->axes[axis].privatized;
}

bool is_staged(const Variable& variable) {
  return std::count(variable.tags.begin(), variable.tags.end(), Tag{staged_tag}) > 0;
}

bool are_comparable(const Site& a, const Site& b) {
  if (a.subscripts.size() != b.subscripts.size()) return false;
  if (a.expr.is(ExprKind::Linear) != b.expr.is(ExprKind::Linear)) return false;
  const Variable& x = *a.variable;
  const Variable& y = *b.variable;
  return &x == &y || (x.type == y.type && x.axes == y.axes && x.offset == y.offset);
}

bool touch_different_members(const Site& a, const Site& b) {
  if (a.is_address || b.is_address) return true;
  if (a.variable != b.variable || a.member.empty() || b.member.empty()) return false;
  if (a.member == b.member) return false;
  if (a.variable->type.kind == DType::Kind::Struct) return true;
  // The lanes of a vector have several names, which may overlap: `x`, `s0`, `xy`, `lo`.
  const std::string& x = a.member.str();
  const std::string& y = b.member.str();
  return x.size() == y.size() && (x.size() == 1 || (x.size() == 2 && x[0] == 's' && y[0] == 's'));
}

const std::vector<const Statement*>& Elements::writers(Name variable) const {
  if (!writers_) {
    writers_.emplace();
    for (const Statement& statement : kernel_.statements) {
      for (const Name written : written_names(statement)) {
        (*writers_)[written].push_back(&statement);
      }
    }
  }
  return (*writers_)[variable];
}

bool Elements::is_index_name(Name name) const {
  return !kernel_.temporaries.contains(name) && spaces_.affine_names()(name);
}

std::optional<Affine> Elements::affine(const Expr& expr) const {
  if (!spaces_.has_bounding_temporaries()) return spaces_.affine(expr);
  return to_affine(expr, [&](Name name) { return is_index_name(name); });
}

bool Elements::is_obviously_affine(const Expr& expr) const {
  using enum ExprKind;
  const auto is_positive = [](const Expr& part) {
    return part.is(Integer) && part->integer > 0 && !part->type.is_bool();
  };
  if (expr.is(Variable)) return is_index_name(expr->name);
  if (expr.is(Integer)) return expr->integer >= 0 && !expr->type.is_bool();
  if (expr.is(Product) && expr->operands.size() == 2) {
    const size_t side = is_positive(expr[0]) ? 0 : 1;
    return is_positive(expr[side]) && expr[1 - side].is(Variable) &&
           is_index_name(expr[1 - side]->name);
  }
  return (expr.is(Sum) || expr.is(Negate)) &&
         std::ranges::all_of(expr->operands,
                             [&](const Expr& part) { return is_obviously_affine(part); });
}

bool Elements::mentions_iname(const Affine& value) const {
  bool found = false;
  poly::for_each_variable(value,
                          [&](Name name) { found = found || kernel_.inames.contains(name); });
  return found;
}

const Statement* Elements::definition_of(const Expr& read, const Statement& user) const {
  const Variable* temporary = read.is_access() ? kernel_.temporaries.find(read->name) : nullptr;
  const bool holds_index = temporary != nullptr && temporary->base_storage.empty() &&
                           (temporary->type == int32 || temporary->type == int64);
  if (!holds_index || writers(read->name).size() != 1) return nullptr;
  const Statement& writer = *writers(read->name).front();
  const bool defines = writer.kind == Statement::Kind::Assign && writer.targets.size() == 1 &&
                       writer.targets.front() == read && reduction_inames(writer).empty() &&
                       !mentions(writer.value, read->name);
  // Otherwise the user could see the value of an earlier iteration.
  const bool runs_first =
      user.within.includes(writer.within) &&
      (!user.dependencies_are_final || user.depends_on.contains(writer.name) ||
       (kernel_.statements.contains(user.name) && reachability_.leads_to(writer, user))) &&
      std::all_of(writer.predicates.begin(), writer.predicates.end(), [&](const Expr& test) {
        return std::count(user.predicates.begin(), user.predicates.end(), test) > 0;
      });
  return defines && runs_first ? &writer : nullptr;
}

Expr Elements::inline_scalars(const Expr& expr, const Statement& user, int& budget) const {
  if (const Statement* writer = budget > 0 ? definition_of(expr, user) : nullptr)
    return inline_scalars(writer->value, *writer, --budget);
  return map_operands(expr,
                      [&](const Expr& operand) { return inline_scalars(operand, user, budget); });
}

std::optional<Subscript> Elements::unflatten(const Expr& index, const Conjunction& context) const {
  std::vector<Expr> summands;
  collect_summands(index, summands);
  Affine low;
  std::vector<Factors> high;
  for (const Expr& summand : summands) {
    if (const auto value = affine(summand)) {
      low += *value;
    } else {
      collect_factors(summand, high.emplace_back());
    }
  }
  if (high.empty()) return Subscript{{low}};
  for (const Expr& factor : high.front()) {
    const auto radix = affine(factor);
    if (!radix || radix->is_constant() || mentions_iname(*radix)) continue;
    const Expr quotient = divide_terms(high, factor);
    if (!quotient || !poly::implies(context, {at_least(low, 0), less_than(low, *radix)})) continue;
    if (auto rest = unflatten(quotient, context)) {
      rest->digits.insert(rest->digits.begin(), low);
      rest->radices.insert(rest->radices.begin(), *radix);
      return rest;
    }
  }
  return std::nullopt;
}

bool Elements::is_injective(const Expr& term) const {
  const Variable* array =
      term.is(ExprKind::Subscript) ? kernel_.find_variable(term->name) : nullptr;
  if (array == nullptr) return false;
  return std::count(array->tags.begin(), array->tags.end(), Tag{distinct_tag}) > 0 &&
         std::all_of(term->operands.begin(), term->operands.end(),
                     [&](const Expr& index) { return affine(index) || is_injective(index); });
}

/// A remainder that wraps around at most once, as `(i + 1) % n` does, is affine in each case.
Set Elements::wrapped_values(const Expr& term, Name variable, const Conjunction& context) const {
  const auto dividend = affine(term[0]);
  const auto divisor = dividend ? affine(term[1]) : std::nullopt;
  if (!divisor) return {};
  const std::optional<int64_t> low = spaces_.stated_extremes(*dividend).low;
  const bool is_near_shift = permutes(*dividend, *divisor) && low >= -1 && low <= 1;
  if (!is_near_shift && !poly::implies(context, {at_least(*dividend, -*divisor),
                                                 less_than(*dividend, *divisor * 2)})) {
    return {};
  }
  const Affine value(variable);
  Set values;
  for (const int64_t turns : {0, 1, -1}) {
    if (is_near_shift && turns != 0 && turns != low) continue;
    values.push_back({equal_to(value, *dividend - *divisor * turns), at_least(value, 0),
                      less_than(value, *divisor)});
  }
  return values;
}

Set Elements::extreme_values(const Expr& term, Name variable) const {
  return piecewise_values(term, variable, [&](Name name) { return is_index_name(name); });
}

void Elements::find_slope(const Expr& product, const Conjunction& context, OpaqueTerm& term) const {
  if (product->operands.size() != 2) return;
  for (const size_t side : {0, 1}) {
    const auto slope = affine(product[side]);
    const auto argument = affine(product[1 - side]);
    if (!slope || !argument || mentions_iname(*slope) ||
        !poly::implies(context, at_least(*slope, 0)))
      continue;
    term.function = Expr::variable("?") * to_expr(*slope);
    term.arguments = {*argument};
    term.slope = slope;
    return;
  }
}

/// Whether `dividend` has at most `divisor` values in a row, as `i + 1` has where `0 <= i < n`.
bool Elements::permutes(const Affine& dividend, const Affine& divisor) const {
  if (mentions_iname(divisor)) return false;
  const std::optional<int64_t> low = spaces_.stated_extremes(dividend).low;
  return low && spaces_.stated_extremes(dividend - divisor).high.value_or(*low) < *low;
}

bool Elements::may_change(const Expr& term) const {
  if (!term) return false;
  if (term.is(ExprKind::Reduction) || (term.is_access() && !writers(term->name).empty())) {
    return true;
  }
  // An element keeps its address whatever is stored there.
  const std::vector<Expr>& parts = takes_address(term) ? term[0]->operands : term->operands;
  return std::any_of(parts.begin(), parts.end(),
                     [&](const Expr& part) { return may_change(part); });
}

Affine Elements::abstract(const Expr& index, Site& site) const {
  std::vector<OpaqueTerm>& terms = site.opaque_terms;
  if (auto value = affine(index)) return *value;
  if (index.is(ExprKind::Negate)) return -abstract(index[0], site);
  if (index.is(ExprKind::Sum)) {
    Affine sum;
    for (const Expr& operand : index->operands) sum += abstract(operand, site);
    return sum;
  }
  if (index.is(ExprKind::Product) && index->operands.size() == 2) {
    for (const size_t side : {0, 1}) {
      if (!index[side].is(ExprKind::Integer)) continue;
      return abstract(index[1 - side], site) * index[side]->integer;
    }
  }
  OpaqueTerm term{Name("?" + std::to_string(terms.size())), {}, {}, is_injective(index)};
  const std::function<Expr(const Expr&)> punch = [&](const Expr& node) {
    auto argument = affine(node);
    if (!argument) return map_operands(node, punch);
    term.arguments.push_back(std::move(*argument));
    return Expr::variable("?");
  };
  if (!may_change(index)) term.function = punch(index);
  if (index.is(ExprKind::Remainder) && index[1].is(ExprKind::Integer)) {
    term.modulus = std::max<int64_t>(index[1]->integer, 0);
  }
  const Conjunction& context = spaces_.context(site.inames);
  if (index.is(ExprKind::Product)) find_slope(index, context, term);
  term.values = index.is(ExprKind::Remainder) ? wrapped_values(index, term.variable, context)
                                              : extreme_values(index, term.variable);
  if (index.is(ExprKind::Remainder) && !term.values.empty())
    term.is_injective = permutes(term.arguments[0], term.arguments[1]);
  terms.push_back(std::move(term));
  return Affine(terms.back().variable);
}

bool Elements::takes_addresses(const Statement& statement) const {
  if (!statement.value.holds(ExprKind::Call)) return false;
  if (!last_value_.same_node(statement.value)) {
    last_value_ = statement.value;
    last_takes_addresses_ = any_node(statement.value, takes_address);
  }
  return last_takes_addresses_;
}

Site Elements::site_of(Access access) const {
  Site site{std::move(access)};
  site.variable = kernel_.find_variable(site.expr->name);
  if (!site.variable->type.is_number() || site.variable->type.is_vector()) {
    site.member = member_touched(site);
  }
  site.is_address = site.variable->role == Variable::Role::Array && !site.is_write &&
                    takes_addresses(*site.statement) && is_only_located(site);
  site.subscripts.reserve(site.expr->operands.size());
  const auto reads_temporary = [&](const Expr& index) {
    return spaces_.has_bounding_temporaries() && any_node(index, [&](const Expr& node) {
             return node.is(ExprKind::Variable) && kernel_.temporaries.contains(node->name);
           });
  };
  for (size_t axis = 0; axis < site.expr->operands.size(); ++axis) {
    if (axis < site.indices.size() && site.indices[axis] && !reads_temporary(site.expr[axis])) {
      site.subscripts.emplace_back().digits.push_back(*site.indices[axis]);
      continue;
    }
    int budget = 32;
    const Expr index = inline_scalars(site.expr[axis], *site.statement, budget);
    auto subscript = unflatten(index, spaces_.context(site.inames));
    site.subscripts.push_back(subscript ? *subscript : Subscript{{abstract(index, site)}});
  }
  return site;
}

}  // namespace polyloom
