#include <cstdlib>
#include <optional>

#include "polyloom/affine.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

std::string operand_text(const Affine& value) {
  const bool is_atom =
      value.terms().size() == 1 && value.terms()[0].coefficient == 1 && value.constant() == 0;
  return is_atom ? to_string(value) : "(" + to_string(value) + ")";
}

std::string base_text(const Affine::Term& term) {
  if (!term.floor) return term.variable.str();
  return fmt::format("floor({}/{})", operand_text(term.floor->numerator), term.floor->denominator);
}

void append_summand(std::string& text, bool is_negative, const std::string& magnitude) {
  if (!text.empty()) {
    text += is_negative ? " - " : " + ";
  } else if (is_negative) {
    text += '-';
  }
  text += magnitude;
}

/// "n mod 4 = 1", if that is all the constraint says.
std::optional<std::string> remainder_text(const Constraint& constraint) {
  for (const Affine::Term& term : constraint.value.terms()) {
    if (!term.floor || std::abs(term.coefficient) != term.floor->denominator) continue;
    const int64_t sign = term.coefficient < 0 ? 1 : -1;
    const Affine limit = term.floor->numerator - (constraint.value - Affine(term)) * sign;
    if (!limit.is_constant()) continue;
    const char* inequality = sign > 0 ? ">=" : "<=";
    return fmt::format("{} mod {} {} {}", operand_text(term.floor->numerator),
                       term.floor->denominator, constraint.is_equality ? "=" : inequality,
                       limit.constant());
  }
  return std::nullopt;
}

}  // namespace

std::string to_string(const Affine& value) {
  std::string text;
  for (const bool is_negative : {false, true}) {
    for (const Affine::Term& term : value.terms()) {
      if ((term.coefficient < 0) != is_negative) continue;
      const int64_t size = std::abs(term.coefficient);
      append_summand(text, is_negative,
                     size == 1 ? base_text(term) : fmt::format("{}*{}", size, base_text(term)));
    }
  }
  if (text.empty() || value.constant() != 0) {
    const bool is_negative = value.constant() < 0;
    append_summand(text, is_negative, std::to_string(value.constant()).substr(is_negative ? 1 : 0));
  }
  return text;
}

std::string to_string(const Constraint& constraint) {
  if (auto text = remainder_text(constraint)) return *text;
  Affine small;
  Affine large;
  for (const Affine::Term& term : constraint.value.terms()) {
    (term.coefficient < 0 ? small : large).add(term);
  }
  small *= -1;
  const bool is_strict = !constraint.is_equality && !small.is_constant() &&
                         (large.is_constant() || constraint.value.constant() == -1);
  const Affine constant = Affine(constraint.value.constant()) + (is_strict ? 1 : 0);
  if (small.is_constant()) {
    small -= constant;
    if (constraint.is_equality) std::swap(small, large);
  } else {
    large += constant;
  }
  const char* inequality = is_strict ? "<" : "<=";
  return fmt::format("{} {} {}", to_string(small), constraint.is_equality ? "=" : inequality,
                     to_string(large));
}

std::string to_string(const Conjunction& constraints) {
  std::vector<std::string> parts;
  parts.reserve(constraints.size());
  for (const Constraint& constraint : constraints) parts.push_back(to_string(constraint));
  return parts.empty() ? "true" : join(parts, " and ");
}

std::string to_string(const Set& set) {
  std::vector<std::string> parts;
  parts.reserve(set.size());
  for (const Conjunction& part : set) {
    const bool needs_parentheses = set.size() > 1 && part.size() > 1;
    parts.push_back(needs_parentheses ? "(" + to_string(part) + ")" : to_string(part));
  }
  return parts.empty() ? "false" : join(parts, " or ");
}

}  // namespace polyloom
