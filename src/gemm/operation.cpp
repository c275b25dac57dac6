#include <algorithm>

#include "polyloom/gemm.hpp"
#include "support/text.hpp"

namespace polyloom::gemm {
namespace {

Matrix named_by_default(Matrix matrix, Name name) {
  if (matrix.name.empty()) matrix.name = name;
  return matrix;
}

bool has_one_term_of(const Operation& operation, size_t factors) {
  return operation.terms.size() == 1 && operation.terms[0].factors.size() == factors;
}

}  // namespace

std::string to_string(Addressing addressing) {
  if (addressing == Addressing::None) return "none";
  return addressing == Addressing::Strided ? "strided" : "pointer_based";
}

Addressing addressing_named(std::string_view name) {
  using enum Addressing;
  for (const Addressing addressing : {None, Strided, PointerBased}) {
    if (to_string(addressing) == name) return addressing;
  }
  throw GenerationError(fmt::format("unknown addressing '{}'", name),
                        "use 'none', 'strided' or 'pointer_based'");
}

Coefficient Coefficient::at_run_time(Name parameter) {
  if (parameter.empty()) throw GenerationError("a coefficient given at run time needs a name");
  Coefficient coefficient;
  coefficient.name = parameter;
  return coefficient;
}

bool Operation::is_product() const { return has_one_term_of(*this, 2); }
bool Operation::is_copy() const { return has_one_term_of(*this, 1); }

std::vector<Matrix> Operation::operands() const {
  std::vector<Matrix> found;
  NameSet seen;
  for (const Term& term : terms) {
    for (const Matrix& factor : term.factors) {
      if (seen.insert(factor.name)) found.push_back(factor);
    }
  }
  found.push_back(result);
  return found;
}

std::vector<Name> Operation::coefficients() const {
  std::vector<Name> names;
  const auto add = [&](const Coefficient& coefficient) {
    if (coefficient.is_constant() || std::ranges::count(names, coefficient.name) > 0) return;
    names.push_back(coefficient.name);
  };
  for (const Term& term : terms) add(term.alpha);
  add(beta);
  return names;
}

Operation product(const DType& type, Matrix a, Matrix b, Matrix c, Coefficient alpha,
                  Coefficient beta) {
  Operation operation{
      .type = type,
      .terms = {{alpha,
                 {named_by_default(std::move(a), "A"), named_by_default(std::move(b), "B")}}},
      .result = named_by_default(std::move(c), "C"),
      .beta = beta};
  check(operation);
  return operation;
}

Operation copy_scale_add(const DType& type, Matrix a, Matrix b, Coefficient alpha,
                         Coefficient beta) {
  a = named_by_default(std::move(a), "A");
  b = named_by_default(std::move(b), "B");
  check(a);
  check(b);
  std::optional<Box> frame;
  if (a.transposed == b.transposed && a.used() != b.used() && b.used().contains(a.used())) {
    frame = b.used();
    b.box = a.used();
  }
  Operation operation{type, {{alpha, {std::move(a)}}}, std::move(b), beta, frame};
  check(operation);
  return operation;
}

}  // namespace polyloom::gemm
