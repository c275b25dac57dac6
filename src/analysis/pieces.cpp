#include "analysis/pieces.hpp"

#include "poly/sets.hpp"

namespace polyloom {
namespace {

struct Piece {
  Conjunction where;
  Affine value;
};

/// Together they cover all points. None stands for a value of another kind.
using Pieces = std::vector<Piece>;

Pieces if_few(Pieces pieces) {
  constexpr size_t most_pieces = 8;
  if (pieces.size() > most_pieces) pieces.clear();
  return pieces;
}

/// Calls `combine` on each two pieces, with where both apply and the result so far.
template <class Combine>
Pieces for_each_two(const Pieces& a, const Pieces& b, const Combine& combine) {
  Pieces result;
  for (const Piece& first : a) {
    for (const Piece& second : b)
      combine(poly::operator&(first.where, second.where), first.value, second.value, result);
  }
  return if_few(std::move(result));
}

Pieces sum_of(const Pieces& a, const Pieces& b) {
  return for_each_two(a, b, [](auto where, const Affine& x, const Affine& y, Pieces& result) {
    result.push_back({std::move(where), x + y});
  });
}

Pieces extreme_of(const Pieces& a, const Pieces& b, bool is_least) {
  return for_each_two(
      a, b, [&](const auto& where, const Affine& x, const Affine& y, Pieces& result) {
        result.push_back({poly::operator&(where, at_most(x, y)), is_least ? x : y});
        result.push_back({poly::operator&(where, less_than(y, x)), is_least ? y : x});
      });
}

Pieces scaled(Pieces pieces, int64_t factor) {
  for (Piece& piece : pieces) piece.value *= factor;
  return pieces;
}

class PieceFinder {
 public:
  explicit PieceFinder(const NameFilter& admits) : admits_(admits) {}

  [[nodiscard]] Pieces of(const Expr& expr) const {
    using enum ExprKind;
    if (auto value = to_affine(expr, admits_)) return {{{}, *std::move(value)}};
    switch (expr->kind) {
      case Negate:
        return scaled(of(expr[0]), -1);
      case Product:
        return expr->operands.size() == 2 && expr[0].is(Integer)
                   ? scaled(of(expr[1]), expr[0]->integer)
                   : Pieces();
      case Sum:
      case Minimum:
      case Maximum:
        return of_chain(expr);
      case Conditional:
        return of_choice(expr);
      case Cast:  // A narrower type could wrap around.
        return expr->type == int64 ? of(expr[0]) : Pieces();
      case Call:
        return of_call(expr);
      default:
        return {};
    }
  }

 private:
  [[nodiscard]] Pieces of_chain(const Expr& chain) const {
    Pieces result = of(chain[0]);
    for (size_t at = 1; at < chain->operands.size() && !result.empty(); ++at) {
      result = chain.is(ExprKind::Sum)
                   ? sum_of(result, of(chain[at]))
                   : extreme_of(result, of(chain[at]), chain.is(ExprKind::Minimum));
    }
    return result;
  }

  [[nodiscard]] Pieces of_choice(const Expr& choice) const {
    Pieces result;
    for (const bool holds : {true, false}) {
      const auto set = to_set(holds ? choice[0] : Expr::make(ExprKind::Not, {choice[0]}), admits_);
      if (!set) return {};
      Pieces tests;
      for (const Conjunction& part : *set) tests.push_back({part, 0});
      const Pieces branch = sum_of(tests, of(choice[holds ? 1 : 2]));
      if (branch.empty() && !tests.empty()) return {};
      result.insert(result.end(), branch.begin(), branch.end());
    }
    return if_few(std::move(result));
  }

  [[nodiscard]] Pieces of_call(const Expr& call) const {
    const std::string& name = call->name.str();
    const size_t count = call->operands.size();
    if ((name == "abs" || name == "absolute") && count == 1) {
      Pieces result;
      for (const auto& [where, value] : of(call[0])) {
        result.push_back({poly::operator&(where, at_least(value, 0)), value});
        result.push_back({poly::operator&(where, less_than(value, 0)), -value});
      }
      return if_few(std::move(result));
    }
    if ((name == "clamp" || name == "clip") && count == 3)
      return extreme_of(extreme_of(of(call[0]), of(call[1]), false), of(call[2]), true);
    return {};
  }

  const NameFilter& admits_;
};

}  // namespace

Set piecewise_values(const Expr& expr, Name variable, const NameFilter& admits) {
  Set values;
  for (Piece& piece : PieceFinder(admits).of(expr)) {
    piece.where.push_back(equal_to(Affine(variable), piece.value));
    values.push_back(std::move(piece.where));
  }
  return values;
}

}  // namespace polyloom
