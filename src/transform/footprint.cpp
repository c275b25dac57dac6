#include "transform/footprint.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "analysis/shapes.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

using poly::operator&;

template <class Keep>
Affine terms_where(const Affine& value, Keep&& keep) {
  Affine kept;
  for (const Affine::Term& term : value.terms()) {
    if (keep(term)) kept.add(term);
  }
  return kept;
}

/// Narrows `where` by the affine parts of a condition, and lists the other parts in `by_data`.
void apply_condition(const Expr& condition, bool holds, const NameFilter& admits, Set& where,
                     std::vector<Expr>& by_data) {
  if (condition.is(ExprKind::Not)) {
    return apply_condition(condition[0], !holds, admits, where, by_data);
  }
  if (condition.is(holds ? ExprKind::And : ExprKind::Or)) {
    for (const Expr& part : condition->operands)
      apply_condition(part, holds, admits, where, by_data);
    return;
  }
  const Expr test = holds ? condition : Expr::make(ExprKind::Not, {condition});
  constexpr size_t most_parts = 64;
  const std::optional<Set> set = to_set(test, admits);
  if (set && set->size() * where.size() <= most_parts) {
    where = poly::intersect(where, *set);
  } else {
    by_data.push_back(test);
  }
}

std::vector<Reach> distinct_reaches(const std::vector<Reach>& reaches) {
  std::vector<Reach> distinct;
  std::unordered_multimap<uint64_t, size_t> seen;
  for (const Reach& reach : reaches) {
    uint64_t hash = reach.inames.hash();
    for (const Affine& index : reach.indices) hash = hash_combine(hash, index.hash());
    for (const Expr& condition : reach.conditions) hash = hash_combine(hash, condition.hash());
    const auto [first, last] = seen.equal_range(hash);
    if (std::any_of(first, last, [&](const auto& at) { return distinct[at.second] == reach; })) {
      continue;
    }
    seen.emplace(hash, distinct.size());
    distinct.push_back(reach);
  }
  return distinct;
}

int64_t length(const std::pair<int64_t, int64_t>& range) { return range.second - range.first + 1; }

/// The largest step between any two of the values, whatever their variables are.
int64_t common_step(const std::vector<Affine>& values) {
  int64_t step = 0;
  for (const Affine& value : values) {
    step = std::gcd(std::gcd(step, value.common_factor()), value.constant() - values[0].constant());
  }
  return std::max<int64_t>(step, 1);
}

}  // namespace

NameFilter loops_and_parameters(const Kernel& kernel, const IterationSpaces& spaces) {
  return
      [&](Name name) { return spaces.affine_names()(name) && !kernel.temporaries.contains(name); };
}

Footprint::Footprint(const Kernel& kernel, const IterationSpaces& spaces,
                     const std::vector<Reach>& reaches, NameSet fixed, const NameSet& sweep,
                     Name label)
    : kernel_(kernel),
      spaces_(spaces),
      fixed_(std::move(fixed)),
      label_(label),
      reaches_(distinct_reaches(reaches)) {
  NameSet bounded = fixed_;
  for (const Name iname : sweep) {
    if (fixed_.includes(spaces.outer_inames(iname))) bounded.insert(iname);
  }
  fixed_ |= spaces.bounding_temporaries(bounded);
  for (const Reach& reach : reaches_) {
    for (Piece& piece : pieces_of(reach, false)) pieces_.push_back(std::move(piece));
  }
  if (pieces_.empty()) return;

  NameMap<Affine> origin;
  for (size_t index = 0; index < pieces_[0].indices.size(); ++index) {
    if (std::optional<Affine> repeat = find_repeat(index)) {
      indices_.push_back(std::move(*repeat));
      continue;
    }
    const Affine anchor = terms_where(pieces_[0].indices[index], [&](const Affine::Term& term) {
      return !Affine(term).mentions_any(pieces_[0].varying);
    });
    std::vector<Affine> values;
    for (const Piece& piece : pieces_) values.push_back(piece.indices[index] - anchor);
    indices_.push_back(anchor + add_axes(index, std::move(values)));
  }
  for (const StorageAxis& axis : axes_) origin.emplace(axis.variable, 0);
  for (const Affine& index : indices_) bases_.push_back(index.substitute(origin));
}

std::vector<Footprint::Piece> Footprint::pieces_of(const Reach& reach, bool exactly) const {
  Set where = exactly ? spaces_.points(reach.inames) : Set{spaces_.context(reach.inames)};
  std::vector<Expr> by_data;
  for (const Expr& condition : reach.conditions) {
    apply_condition(condition, true, loops_and_parameters(kernel_, spaces_), where, by_data);
  }
  std::vector<Piece> pieces;
  for (Conjunction& part : where) {
    part = std::move(part) & reach.bounds;
    if (exactly) part = std::move(part) & kernel_.assumptions;
    if (poly::is_empty(part)) continue;
    std::vector<Name> varying = reach.inames.list();
    for (const Name name : poly::variables_of(part)) {
      if (!kernel_.arguments.contains(name)) varying.push_back(name);
    }
    pieces.push_back({reach.indices, std::move(part), NameSet(varying) - fixed_, by_data});
  }
  return pieces;
}

/// The value of an index that moves in step with an earlier one, as the second does in `a[i,i]`.
std::optional<Affine> Footprint::find_repeat(size_t index) const {
  for (size_t earlier = 0; earlier < index; ++earlier) {
    const Affine distance = pieces_[0].indices[index] - pieces_[0].indices[earlier];
    const auto keeps_distance = [&](const Piece& piece) {
      return !distance.mentions_any(piece.varying) &&
             piece.indices[index] - piece.indices[earlier] == distance;
    };
    if (std::all_of(pieces_.begin(), pieces_.end(), keeps_distance)) {
      return indices_[earlier] + distance;
    }
  }
  return std::nullopt;
}

/// The least and the greatest of `values`, which has one per piece, less `anchor`.
std::optional<std::pair<int64_t, int64_t>> Footprint::constant_range(
    const std::vector<Affine>& values, const Affine& anchor) const {
  std::pair<int64_t, int64_t> range{INT64_MAX, INT64_MIN};
  std::optional<int64_t> least;
  std::optional<int64_t> most;
  Affine asked;
  for (size_t i = 0; i < values.size(); ++i) {
    const Affine value = values[i] - anchor;
    Affine moving = value - value.constant();
    // The taps of a stencil share one answer.
    if (i == 0 || moving != asked || pieces_[i].points != pieces_[i - 1].points) {
      asked = std::move(moving);
      most = asked.is_constant() ? 0 : poly::constant_max(pieces_[i].points, asked);
      least = asked.is_constant() || !most ? 0 : poly::constant_min(pieces_[i].points, asked);
    }
    if (!least || !most) return std::nullopt;
    range = {std::min(range.first, *least + value.constant()),
             std::max(range.second, *most + value.constant())};
  }
  return range;
}

/// Expressions in the fixed inames that the domain keeps `value` close to on both sides, as
/// `i <= j < i + 4` keeps `j` close to `i`.
std::vector<Affine> Footprint::moving_anchors(const Affine& value) const {
  std::vector<Affine> below;
  std::vector<Affine> above;
  for (const Constraint& constraint : pieces_[0].points) {
    if (!constraint.value.mentions_any(fixed_)) continue;
    for (const int64_t sign : {-1, 1}) {
      const Affine bound = value + constraint.value * sign;
      if (bound.mentions_any(pieces_[0].varying)) continue;
      (sign < 0 ? below : above).push_back(bound - bound.constant());
    }
  }
  std::erase_if(below, [&](const Affine& bound) {
    return std::find(above.begin(), above.end(), bound) == above.end();
  });
  return below;
}

/// A first value and a length that hold all `values`. The length is constant if it can be.
std::pair<Affine, Affine> Footprint::find_window(const std::vector<Affine>& values) const {
  std::optional<std::pair<Affine, Affine>> best;
  const auto try_anchors = [&](const std::vector<Affine>& anchors) {
    for (const Affine& anchor : anchors) {
      const auto range = constant_range(values, anchor);
      if (range && (!best || length(*range) < best->second.constant())) {
        best = {anchor + range->first, length(*range)};
      }
    }
  };
  try_anchors({0});
  try_anchors(moving_anchors(values[0]));
  if (best) return *best;
  const poly::Bounds bounds = poly::range_of(pieces_[0].points, values[0], pieces_[0].varying);
  try_anchors(bounds.lower);
  try_anchors(bounds.upper);
  if (best) return *best;

  std::vector<IndexRange> ranges;
  for (size_t i = 0; i < values.size(); ++i) {
    ranges.push_back({values[i], pieces_[i].points, pieces_[i].varying});
  }
  const std::optional<Affine> first = lower_bound_of(ranges, kernel_.assumptions, true);
  for (IndexRange& range : ranges) {
    range.index -= first.value_or(0);
    range.swept |= fixed_;
  }
  const std::optional<Affine> last = upper_bound_of(ranges, kernel_.assumptions, true);
  if (first && last) return {*first, *last + 1};
  refuse(fmt::format("the storage for '{}' has no size: no one expression in the kernel's "
                     "parameters bounds the index '{}'",
                     label_, to_string(to_expr(values[0]))),
         {.fix = "split the swept loop and sweep its inner part, or state a bound with assume"});
}

/// Stores one run of values, unless it has length 1. Returns the value at a position.
Affine Footprint::add_axis(size_t index, std::vector<Affine> values, int64_t stride) {
  const auto [first, extent] = find_window(values);
  if (extent == 1) return first * stride;
  const Name variable = fmt::format("@{}", axes_.size());
  axes_.push_back({index, variable, stride, extent});
  for (size_t i = 0; i < values.size(); ++i) pieces_[i].position.push_back(values[i] - first);
  return (Affine(variable) + first) * stride;
}

/// Stores one index, with an axis for each of its steps that leaves a gap.
Affine Footprint::add_axes(size_t index, std::vector<Affine> values) {
  std::vector<int64_t> steps;
  int64_t lowest = INT64_MAX;
  for (const Affine& value : values) {
    lowest = std::min(lowest, value.constant());
    for (const Affine::Term& term : value.terms()) steps.push_back(std::abs(term.coefficient));
  }
  std::sort(steps.begin(), steps.end(), std::greater<>());
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  for (Affine& value : values) value -= lowest;

  Affine stored = lowest;
  int64_t room = 0;  // The step of the axis before, which all the rest must fit in.
  for (const int64_t step : steps) {
    const int64_t finest = common_step(values);
    if (step <= finest) break;
    std::vector<Affine> coarse;
    std::vector<Affine> fine;
    for (const Affine& value : values) {
      const auto is_coarse = [&](const Affine::Term& term) { return term.coefficient % step == 0; };
      coarse.push_back((terms_where(value, is_coarse) + value.constant()).divided_by(step));
      fine.push_back(value - coarse.back() * step);
    }
    const auto run = constant_range(fine);
    if (!run || length(*run) + finest > step || coarse[0].mentions_any(fixed_)) continue;
    if (room != 0) {
      const auto runs = constant_range(coarse);
      if (!runs || (length(*runs) - 1) * step + length(*run) > room) continue;
    }
    room = step;
    stored += add_axis(index, std::move(coarse), step);
    values = std::move(fine);
  }
  const int64_t step = common_step(values);
  const int64_t offset = values[0].constant() % step;
  for (Affine& value : values) value = (value - offset).divided_by(step);
  return stored + offset + add_axis(index, std::move(values), step);
}

std::vector<Affine> Footprint::position_at(const std::vector<Affine>& indices) const {
  std::vector<Affine> position;
  Affine rest;
  for (size_t i = 0; i < axes_.size(); ++i) {
    const size_t index = axes_[i].index;
    if (i == 0 || axes_[i - 1].index != index) rest = indices[index] - bases_[index];
    position.push_back(floor_div(rest, axes_[i].stride));
    rest -= position.back() * axes_[i].stride;
  }
  return position;
}

std::vector<Expr> Footprint::position_of(const std::vector<Expr>& spelled,
                                         const Reach& reach) const {
  // What is not affine, such as the use of a rule, goes through the arithmetic under a name.
  std::vector<Affine> indices;
  NameMap<Expr> opaque;
  for (const Expr& index : spelled) {
    const Name stand_in = fmt::format("@index{}", indices.size());
    const std::optional<Affine> value = to_affine(index);
    if (!value) opaque[stand_in] = index;
    indices.push_back(value.value_or(Affine(stand_in)));
  }
  std::vector<Expr> position;
  for (const Affine& value : position_at(indices)) {
    const bool may_simplify = value.has_floor() && indices == reach.indices;
    position.push_back(substitute(
        to_expr(may_simplify ? poly::simplify(value, spaces_.context(reach.inames)) : value),
        opaque));
  }
  return position;
}

NameMap<Affine> Footprint::positions_at(const std::vector<Affine>& position) const {
  NameMap<Affine> values;
  for (size_t i = 0; i < axes_.size(); ++i) values.emplace(axes_[i].variable, position[i]);
  return values;
}

/// The points of a piece, tied to the positions that it takes there.
Conjunction Footprint::placed(const Piece& piece) const {
  Conjunction points = piece.points;
  for (size_t i = 0; i < axes_.size(); ++i) {
    points.push_back(equal_to(Affine(axes_[i].variable), piece.position[i]));
  }
  return points;
}

Conjunction Footprint::hull(bool box) const {
  Set parts;
  Conjunction shadow;
  for (size_t i = 0, model = 0; i < pieces_.size(); ++i) {
    // A piece that is a translate of the one before needs no projection of its own.
    const Piece& piece = pieces_[i];
    bool is_translate = i > 0 && piece.points == pieces_[model].points;
    std::vector<Affine> shifted;
    for (size_t k = 0; k < axes_.size(); ++k) {
      const Affine shift = piece.position[k] - pieces_[model].position[k];
      is_translate = is_translate && shift.is_constant();
      shifted.push_back(Affine(axes_[k].variable) - shift);
    }
    if (!is_translate) {
      model = i;
      shadow = poly::shadow(placed(piece), piece.varying);
    }
    parts.push_back(is_translate ? poly::substitute(shadow, positions_at(shifted)) : shadow);
  }
  Conjunction all = parts.size() == 1 ? parts[0] : poly::hull(parts, kernel_.assumptions);
  NameSet variables;
  for (const StorageAxis& axis : axes_) {
    variables.insert(axis.variable);
    all.push_back(at_least(Affine(axis.variable), 0));
    all.push_back(less_than(Affine(axis.variable), axis.extent));
  }
  const auto couples_axes = [&](const Constraint& constraint) {
    return (constraint.value.variables() & variables).size() > 1;
  };
  if (!box || std::none_of(all.begin(), all.end(), couples_axes)) return all;
  Conjunction sides;
  for (const Name axis : variables) sides = sides & poly::shadow(all, variables - NameSet{axis});
  return sides;
}

bool Footprint::always_meets(const Constraint& constraint) const {
  return std::all_of(pieces_.begin(), pieces_.end(), [&](const Piece& piece) {
    const Affine value = constraint.value.substitute(positions_at(piece.position));
    return !piece.data_conditions.empty() || poly::implies(piece.points, Constraint{value});
  });
}

Conjunction Footprint::missing_bounds(const Conjunction& stated) const {
  NameSet loops;
  for (const Name name : poly::variables_of(stated) & fixed_) {
    if (kernel_.inames.contains(name)) loops.insert(name);
  }
  Conjunction missing;
  if (loops.empty() || !spaces_.bounding_temporaries(loops).empty()) return missing;
  for (const Constraint& bound : spaces_.context(loops)) {
    const auto meets = [&](const Piece& piece) { return poly::implies(piece.points, bound); };
    if (bound.value.mentions_any(loops) &&
        !poly::implies(stated & kernel_.assumptions & missing, bound) &&
        std::all_of(pieces_.begin(), pieces_.end(), meets)) {
      missing.push_back(bound);
    }
  }
  return missing;
}

bool Footprint::depends_on_data() const {
  return std::any_of(pieces_.begin(), pieces_.end(),
                     [](const Piece& piece) { return !piece.data_conditions.empty(); });
}

/// `condition` in terms of the position in the storage, rather than of the swept loops.
Expr Footprint::in_positions(const Piece& piece, const Expr& condition) const {
  Expr result = condition;
  std::vector<Affine> position = piece.position;
  for (size_t i = 0; i < position.size(); ++i) {
    for (const Name iname : piece.varying) {
      const int64_t sign = position[i].coefficient(iname);
      if (std::abs(sign) != 1) continue;
      const Affine value = (Affine(axes_[i].variable) - position[i] + Affine(iname, sign)) * sign;
      result = substitute(result, {{iname, to_expr(value)}});
      for (Affine& other : position) other = other.substitute(iname, value);
      break;
    }
  }
  result = simplify_index(result, [&](Name name) {
    return name.str().starts_with('@') || spaces_.affine_names()(name);
  });
  const NameSet left = free_names(result) & piece.varying;
  if (left.empty()) return result;
  refuse(fmt::format("cannot tell which values of '{}' are safe to touch: its use is guarded by "
                     "'{}', which varies with {} apart from the index",
                     label_, to_string(condition), quoted_list(left.list())),
         {.span = condition->span, .fix = "sweep fewer loops, or give the array a shape"});
}

Expr Footprint::exact_condition(const std::vector<Reach>& reaches, const Conjunction& context,
                                bool by_data) const {
  Set certain;
  std::vector<Expr> alternatives;
  for (const Reach& reach : distinct_reaches(reaches)) {
    for (Piece& piece : pieces_of(reach, true)) {
      piece.position = position_at(piece.indices);
      for (Affine& value : piece.position) value = poly::simplify(value, piece.points);
      for (Conjunction& part : poly::project_out(placed(piece), piece.varying)) {
        part = poly::gist(part, context);
        if (!by_data || piece.data_conditions.empty()) {
          certain.push_back(std::move(part));
          continue;
        }
        std::vector<Expr> tests;
        if (!part.empty()) tests.push_back(to_expr(part));
        for (const Expr& test : piece.data_conditions) tests.push_back(in_positions(piece, test));
        alternatives.push_back(tests.size() == 1 ? tests[0] : Expr::make(ExprKind::And, tests));
      }
    }
  }
  if (poly::is_subset({context}, certain)) return {};
  if (!certain.empty() || alternatives.empty()) {
    alternatives.insert(alternatives.begin(), to_expr(poly::coalesce(certain)));
  }
  return alternatives.size() == 1 ? alternatives[0] : Expr::make(ExprKind::Or, alternatives);
}

bool Footprint::covers(const Reach& reach) const {
  Set taken;
  for (const Reach& own : reaches_) {
    for (const Piece& piece : pieces_of(own, true)) {
      Conjunction tied = piece.points;
      for (size_t i = 0; i < piece.indices.size(); ++i) {
        tied.push_back(equal_to(Affine(Name(fmt::format("@index{}", i))), piece.indices[i]));
      }
      for (Conjunction& part : poly::project_out(tied, piece.varying)) {
        taken.push_back(std::move(part));
      }
    }
  }
  NameMap<Affine> wanted;
  for (size_t i = 0; i < reach.indices.size(); ++i) {
    wanted.emplace(fmt::format("@index{}", i), reach.indices[i]);
  }
  for (Conjunction& part : taken) part = poly::substitute(part, wanted);
  const std::vector<Piece> pieces = pieces_of(reach, true);
  return std::all_of(pieces.begin(), pieces.end(),
                     [&](const Piece& piece) { return poly::is_subset({piece.points}, taken); });
}

}  // namespace polyloom
