#pragma once

#include <vector>

#include "parse/lexer.hpp"

namespace polyloom::syntax {

[[nodiscard]] bool is_set_keyword(std::string_view word);

struct Fraction {
  Affine numerator;
  int64_t denominator = 1;
};

/// What stands on one side of a comparison in a set: the least or greatest of some fractions.
struct SetValue {
  std::vector<Fraction> choices;
  bool is_least = true;  ///< Of no meaning with one choice.
  int64_t weight = 1;    ///< Its size as a tree, which each `mod` doubles.
};

/// Reads the arithmetic of isl's syntax. It refuses what Python would read otherwise, as `3*n//2`.
class SetValueParser {
 public:
  explicit SetValueParser(Lexer& lexer) : lexer_(lexer) {}

  SetValue sum();
  /// The points where `a + gap <= b`.
  Set at_most(const SetValue& a, const SetValue& b, int64_t gap);
  Set equal(const SetValue& a, const SetValue& b);
  Set both(Set a, const Set& b);

  /// Counts toward the limit on the size of one set.
  void spend(size_t work);
  [[nodiscard]] Descent descend() { return {lexer_, depth_}; }

 private:
  SetValue product(bool is_scaled = false);  ///< `is_scaled` after a sign or a coefficient.
  SetValue divisions(SetValue value, bool is_scaled);
  SetValue primary();
  SetValue function(const Token& word);
  SetValue extremum(bool is_least);
  int64_t divisor();
  SetValue add(const SetValue& a, const SetValue& b, const Token& where);
  SetValue multiply(SetValue a, SetValue b, uint32_t begin);
  SetValue remainder(SetValue value, const Token& where);

  Lexer& lexer_;
  int depth_ = 0;
  size_t work_ = 0;
};

}  // namespace polyloom::syntax
