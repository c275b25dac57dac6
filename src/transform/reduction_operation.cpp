#include "transform/reduction_operation.hpp"

#include <array>
#include <limits>

#include "support/text.hpp"

namespace polyloom {
namespace {

Expr extreme_value(const DType& vector_or_scalar, bool largest) {
  const DType type = vector_or_scalar.element();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (type.is_float()) return Expr::real(largest ? infinity : -infinity, type);
  if (type.is_bool()) return Expr::truth(largest);
  if (!type.is_integer()) {
    throw Error(ErrorKind::TypeInference,
                fmt::format("a minimum or maximum needs real operands of known type, not {}",
                            to_string(type)),
                {.fix = type.is_known() ? "" : "give the arguments types with add_dtypes"});
  }
  const uint64_t all_ones = UINT64_MAX >> (64U - type.bits);
  if (type.kind == DType::Kind::UInt) {
    return Expr::integer(largest ? static_cast<int64_t>(all_ones) : 0, type);
  }
  const auto top = static_cast<int64_t>(all_ones >> 1U);
  return Expr::integer(largest ? top : -top - 1, type);
}

}  // namespace

ReductionOperation::ReductionOperation(const Expr& reduction)
    : custom_(find_custom_reduction(reduction->name)) {
  if (custom_) return;
  using enum ExprKind;
  constexpr auto operators =
      std::to_array<std::pair<std::string_view, ExprKind>>({{"sum", Sum},
                                                            {"product", Product},
                                                            {"min", Minimum},
                                                            {"max", Maximum},
                                                            {"any", Or},
                                                            {"all", And}});
  const std::string& name = reduction->name.str();
  tracks_index_ = name.starts_with("arg");
  is_segmented_ = name.starts_with("segmented");
  for (const auto& [word, kind] : operators) {
    if (name.find(word) == std::string::npos) continue;
    operator_ = kind;
    return;
  }
  throw Error(ErrorKind::Unsupported, fmt::format("'{}' is not a reduction", name),
              {reduction->span});
}

std::vector<Expr> ReductionOperation::neutral(const std::vector<DType>& types) const {
  if (custom_) return custom_->neutral(types);
  using enum ExprKind;
  std::vector<Expr> values;
  if (operator_ == Minimum || operator_ == Maximum) {
    values.push_back(extreme_value(types[0], operator_ == Minimum));
  } else if (operator_ == And || operator_ == Or) {
    values.push_back(Expr::truth(operator_ == And));
  } else {
    values.push_back(Expr::integer(operator_ == Product ? 1 : 0));
  }
  if (tracks_index_) values.push_back(extreme_value(types[1], true));
  if (is_segmented_) values.push_back(Expr::integer(0));
  return values;
}

std::vector<Expr> ReductionOperation::combine(const std::vector<DType>& types,
                                              const std::vector<Expr>& left,
                                              const std::vector<Expr>& right) const {
  if (custom_) return custom_->combine(types, left, right);
  using enum ExprKind;
  const auto of = [](ExprKind kind, const Expr& a, const Expr& b) {
    return Expr::make(kind, {a, b});
  };
  const auto right_if = [&](const Expr& condition, const Expr& otherwise, size_t part) {
    return Expr::make(Conditional, {condition, right[part], otherwise});
  };
  if (is_segmented_) {
    const Expr starts = of(NotEqual, right[1], Expr::integer(0));
    return {right_if(starts, of(operator_, left[0], right[0]), 0), right_if(starts, left[1], 1)};
  }
  if (!tracks_index_) return {of(operator_, left[0], right[0])};

  // As in NumPy, a NaN beats any number and the lowest index wins a tie, in whatever order they
  // meet.
  const Expr left_is_number = of(Equal, left[0], left[0]);
  const Expr right_is_nan = of(NotEqual, right[0], right[0]);
  const Expr is_better = of(Or, of(operator_ == Minimum ? Less : Greater, right[0], left[0]),
                            of(And, right_is_nan, left_is_number));
  const Expr wins_tie =
      of(And, of(Or, of(Equal, right[0], left[0]), right_is_nan), of(Less, right[1], left[1]));
  // This one comparison settles most terms.
  const Expr is_worse = of(operator_ == Minimum ? Greater : Less, right[0], left[0]);
  const Expr wins = of(And, Expr::make(Not, {is_worse}), of(Or, is_better, wins_tie));
  return {right_if(wins, left[0], 0), right_if(wins, left[1], 1)};
}

}  // namespace polyloom
