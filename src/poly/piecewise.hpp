#pragma once

#include <vector>

#include "poly/polynomial.hpp"

namespace polyloom::poly {

/// A piecewise quasi-polynomial: the sum of the pieces whose guards hold. Guards may overlap.
class Piecewise {
 public:
  struct Piece {
    Conjunction guard;
    Polynomial value;
  };

  Piecewise() = default;
  explicit Piecewise(const Affine& value) { add({{}, Polynomial(value)}); }

  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] NameSet variables() const;
  /// `point` must have each of the variables.
  [[nodiscard]] mpq_class evaluate(const BigPoint& point) const;

  void add(Piece piece);
  /// Adds `factor` times `other`.
  void add(const Piecewise& other, const mpq_class& factor = 1);
  friend Piecewise operator*(const Piecewise& a, const Piecewise& b);

 private:
  std::vector<Piece> pieces_;
  std::vector<uint64_t> guard_hashes_;
};

/// The number of values of `variables` in `set`, as a function of the other names, wherever
/// `context` holds for those. Throws if it is infinite somewhere.
[[nodiscard]] Piecewise count_points(const Set& set, const NameSet& variables,
                                     const Conjunction& context = {});

/// The same function within `context`, for people to read: no floor that `context` resolves, and,
/// unless they are very many, disjoint pieces, merged where one polynomial serves for two.
[[nodiscard]] Piecewise tidy(const Piecewise& function, const Conjunction& context);

}  // namespace polyloom::poly
