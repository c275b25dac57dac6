#include "verify/corners.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

class CornerFinder {
 public:
  CornerFinder(const Survey& survey, const Site& site) : survey_(survey), site_(site) {}

  std::vector<Corner> run(const Subscript& subscript) && {
    using poly::operator&;
    for (size_t at = subscript.digits.size(); at-- > 0;) {
      const Expr digit = spelled(subscript.digits[at]);
      index_ = index_ ? index_ * spelled(subscript.radices[at]) + digit : digit;
    }
    constexpr size_t most_coordinates = 4;
    if (reads_data_ || coordinates_.size() > most_coordinates) return {};
    Conjunction ties;
    for (const auto& [name, value] : coordinates_) ties.push_back(equal_to(Affine(name), value));
    Set faces{{}};
    for_each_node(index_, [&](const Expr& node) {
      const auto past = node.is(ExprKind::Remainder) ? to_affine(node[0] - node[1]) : std::nullopt;
      const auto is_in_it = [&](const auto& coordinate) {
        return past->mentions(coordinate.first);
      };
      if (past && std::ranges::any_of(coordinates_, is_in_it))
        faces.insert(faces.end(), {{equal_to(*past, -1)}, {equal_to(*past, 0)}});
    });
    for (const Conjunction& points : points_of(site_, survey_.kernel, survey_.spaces)) {
      for (const Conjunction& part : poly::project_out(points & ties, site_.inames)) {
        // Along a slanted side, the coordinate that goes first decides which point is the last.
        for (size_t turn = 0; turn < std::max<size_t>(coordinates_.size(), 1); ++turn) {
          for (const Conjunction& face : faces) visit(part & face, {});
          if (!coordinates_.empty())
            std::rotate(coordinates_.begin(), coordinates_.begin() + 1, coordinates_.end());
        }
      }
    }
    for (Corner& corner : corners_) corner.index = simplify_index(corner.index);
    return std::move(corners_);
  }

 private:
  /// In terms of coordinates, each of which stands for a sum of inames. Split loops are one again.
  Expr spelled(const Affine& value) {
    Affine moving;
    Affine fixed = value.constant();
    Expr opaque = Expr::integer(0);
    for (const Affine::Term& term : value.terms()) {
      const auto& terms = site_.opaque_terms;
      const auto found = std::find_if(terms.begin(), terms.end(), [&](const OpaqueTerm& each) {
        return !term.floor && each.variable == term.variable;
      });
      if (found != terms.end()) {
        opaque = opaque + Expr::integer(term.coefficient) * spelled(*found);
      } else {
        (Affine(term).mentions_any(site_.inames) ? moving : fixed).add(term);
      }
    }
    if (!moving.is_constant()) {
      const auto known = std::find_if(coordinates_.begin(), coordinates_.end(),
                                      [&](const auto& each) { return each.second == moving; });
      fixed += Affine(
          known != coordinates_.end()
              ? known->first
              : coordinates_.emplace_back(fmt::format("@{}", coordinates_.size()), moving).first);
    }
    return opaque + to_expr(fixed);
  }

  Expr spelled(const OpaqueTerm& term) {
    reads_data_ = reads_data_ || !term.function;
    size_t next = 0;
    const Expr filled = rewrite(term.function, [&](const Expr& node) {
      if (node.is(ExprKind::Variable) && node->name == Name("?"))
        return spelled(term.arguments[next++]);
      const bool is_plain = node->kind >= ExprKind::Sum && node->kind <= ExprKind::Conditional &&
                            !node.is(ExprKind::Divide);
      reads_data_ = reads_data_ || !(is_plain || survey_.elements.affine(node));
      return node;
    });
    return reads_data_ ? Expr::integer(0) : filled;
  }

  /// Puts the next coordinate at each of its bounds. `points` has the values `chosen` already.
  void visit(const Conjunction& points, const std::vector<Affine>& chosen) {
    if (poly::is_empty(points)) return;
    if (chosen.size() == coordinates_.size()) return add(points, chosen);
    const Name name = coordinates_[chosen.size()].first;
    NameSet later;
    for (size_t at = chosen.size() + 1; at < coordinates_.size(); ++at)
      later.insert(coordinates_[at].first);
    const poly::Bounds bounds = poly::bounds_of(poly::gist(poly::shadow(points, later)), name);
    std::vector<Affine> ends;
    for (const Affine& low : bounds.lower)
      ends.push_back(low + modulo(bounds.offset - low, bounds.stride));
    for (const Affine& high : bounds.upper)
      ends.push_back(high - modulo(high - bounds.offset, bounds.stride));
    for (const Affine& end : ends) {
      std::vector<Affine> more = chosen;
      more.push_back(end);
      visit(poly::substitute(points, {{name, end}}), more);
    }
  }

  void add(const Conjunction& exists, const std::vector<Affine>& chosen) {
    NameMap<Expr> values;
    for (size_t at = 0; at < chosen.size(); ++at)
      values[coordinates_[at].first] = to_expr(chosen[at]);
    Corner corner{poly::gist(exists, survey_.kernel.assumptions), substitute(index_, values)};
    const auto is_same = [&](const Corner& known) {
      return known.index == corner.index && known.exists == corner.exists;
    };
    if (std::ranges::none_of(corners_, is_same)) corners_.push_back(std::move(corner));
  }

  const Survey& survey_;
  const Site& site_;
  std::vector<std::pair<Name, Affine>> coordinates_;
  Expr index_;
  bool reads_data_ = false;
  std::vector<Corner> corners_;
};

}  // namespace

std::vector<Corner> corners_of(const Survey& survey, const Site& site, size_t axis) {
  if (!site.condition_is_exact || !survey.spaces.bounding_temporaries(site.inames).empty())
    return {};
  return CornerFinder(survey, site).run(site.subscripts[axis]);
}

}  // namespace polyloom
