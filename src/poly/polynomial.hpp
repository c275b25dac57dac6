#pragma once

#include <gmpxx.h>

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "polyloom/affine.hpp"

namespace polyloom::poly {

/// The values of variables, of any size.
using BigPoint = NameMap<mpz_class>;

[[nodiscard]] mpz_class evaluate(const Affine& value, const BigPoint& point);
[[nodiscard]] bool holds_at(const Constraint& constraint, const BigPoint& point);

/// A polynomial in variables and floors, with rational coefficients.
class Polynomial {
 public:
  /// A product of powers, written as their logarithm: `2*i + j` stands for `i^2 * j`.
  using Monomial = Affine;
  using Summand = std::pair<Monomial, mpq_class>;
  /// Gives what takes the place of a variable or floor, if anything. The coefficient is 1.
  using Replacement = std::function<std::optional<Polynomial>(const Affine::Term&)>;

  Polynomial() = default;
  explicit Polynomial(const Affine& value);

  [[nodiscard]] bool is_zero() const { return summands_.empty(); }
  [[nodiscard]] bool mentions(Name variable) const;
  [[nodiscard]] NameSet variables() const;
  /// Highest degree first, in an order that depends on the value alone.
  [[nodiscard]] std::vector<Summand> summands() const;
  [[nodiscard]] mpq_class evaluate(const BigPoint& point) const;

  [[nodiscard]] Polynomial replace(const Replacement& replacement) const;
  [[nodiscard]] Polynomial substitute(Name variable, const Affine& value) const;
  /// The `F` with `F(x) - F(x - 1)` equal to this. No floor may mention `variable`.
  [[nodiscard]] Polynomial running_sum(Name variable) const;

  /// Adds `factor` times `other`.
  Polynomial& add(const Polynomial& other, const mpq_class& factor = 1);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend bool operator==(const Polynomial&, const Polynomial&) = default;

 private:
  void add_summand(const Monomial& monomial, const mpq_class& coefficient);

  std::unordered_map<Monomial, mpq_class, MemberHash> summands_;
};

}  // namespace polyloom::poly
