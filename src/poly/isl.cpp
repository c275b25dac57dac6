#include "poly/isl.hpp"

#include <isl/aff.h>
#include <isl/constraint.h>
#include <isl/ilp.h>
#include <isl/local_space.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

#include <algorithm>
#include <ctime>
#include <memory>

#include "poly/integers.hpp"
#include "poly/sets.hpp"
#include "polyloom/error.hpp"

namespace polyloom::poly::isl {
namespace {

struct Free {
  void operator()(isl_ctx* object) const { isl_ctx_free(object); }
  void operator()(isl_val* object) const { isl_val_free(object); }
  void operator()(isl_aff* object) const { isl_aff_free(object); }
  void operator()(isl_set* object) const { isl_set_free(object); }
  void operator()(isl_basic_set* object) const { isl_basic_set_free(object); }
  void operator()(isl_basic_set_list* object) const { isl_basic_set_list_free(object); }
  void operator()(isl_constraint* object) const { isl_constraint_free(object); }
  void operator()(isl_constraint_list* object) const { isl_constraint_list_free(object); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

isl_ctx* thread_context() {
  thread_local const Owned<isl_ctx> context = [] {
    Owned<isl_ctx> fresh(isl_ctx_alloc());
    isl_options_set_on_error(fresh.get(), ISL_ON_ERROR_CONTINUE);

    return fresh;
  }();

  return context.get();
}

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// isl counts operations, which get a thousand times slower as its tableaus and numbers grow. So a
/// question gets a small budget first, and twice that for as long as it runs out quickly.
template <class Ask>
auto within_budget(const Ask& ask) {
  constexpr unsigned long most_operations = 2'000'000;
  constexpr double most_seconds = 1;
  const double start = thread_seconds();
  for (unsigned long operations = most_operations / 32;; operations *= 2) {
    isl_ctx_reset_error(thread_context());
    isl_ctx_reset_operations(thread_context());
    isl_ctx_set_max_operations(thread_context(), operations);
    try {
      return ask();
    } catch (const Error&) {
      if (operations >= most_operations || thread_seconds() - start > most_seconds) throw;
    }
  }
}

[[noreturn]] void throw_failure() {
  throw Error(ErrorKind::Limit, "the loop bounds and indices are too intricate to analyze",
              {.fix = "use fewer coupled constraints, divisions or remainders"});
}

/// isl passes a failure on as a null result, so only the last of a chain of calls is checked.
template <class T>
Owned<T> own(T* object) {
  if (object == nullptr) throw_failure();
  return Owned<T>(object);
}

int checked(int size_or_truth) {
  if (size_or_truth < 0) throw_failure();
  return size_or_truth;
}

int64_t to_integer(isl_val* taken) {
  const Owned<isl_val> value = own(taken);
  constexpr int64_t largest = std::numeric_limits<int64_t>::max();
  if (isl_val_cmp_si(value.get(), largest) > 0 || isl_val_cmp_si(value.get(), -largest) < 0) {
    throw_overflow();
  }
  return isl_val_get_num_si(value.get());
}

int count_constraints(isl_set* set) {
  const Owned<isl_basic_set_list> parts = own(isl_set_get_basic_set_list(set));
  int count = 0;
  for (int at = 0; at < checked(isl_basic_set_list_size(parts.get())); ++at)
    count +=
        checked(isl_basic_set_n_constraint(own(isl_basic_set_list_get_at(parts.get(), at)).get()));
  return count;
}

/// Converts to and from isl's objects, whose dimensions are `variables` in order.
class Question {
 public:
  explicit Question(const NameSet& variables) : variables_(variables.list()) {}

  [[nodiscard]] Owned<isl_aff> to_isl(const Affine& value) const {
    isl_aff* sum =
        isl_aff_val_on_domain(isl_local_space_from_space(space()), number(value.constant()));
    for (const Affine::Term& term : value.terms()) {
      if (term.floor) continue;
      sum = isl_aff_set_coefficient_val(sum, isl_dim_in, position(term.variable),
                                        number(term.coefficient));
    }
    Owned<isl_aff> result = own(sum);
    for (const Affine::Term& term : value.terms()) {
      if (!term.floor) continue;
      isl_aff* part = to_isl(term.floor->numerator).release();
      part = isl_aff_floor(isl_aff_scale_down_val(part, number(term.floor->denominator)));
      result =
          own(isl_aff_add(result.release(), isl_aff_scale_val(part, number(term.coefficient))));
    }
    return result;
  }

  [[nodiscard]] Owned<isl_set> to_isl(const Conjunction& constraints) const {
    Owned<isl_basic_set> result = own(isl_basic_set_universe(space()));
    for (const Constraint& constraint : constraints) {
      isl_aff* value = to_isl(constraint.value).release();
      isl_basic_set* points = isl_basic_set_from_constraint(
          constraint.is_equality ? isl_equality_from_aff(value) : isl_inequality_from_aff(value));
      result = own(isl_basic_set_intersect(result.release(), points));
    }
    return own(isl_set_from_basic_set(result.release()));
  }

  [[nodiscard]] Owned<isl_set> to_isl(const Set& set) const {
    Owned<isl_set> result = own(isl_set_empty(space()));
    for (const Conjunction& part : set) {
      isl_set* points = to_isl(part).release();
      result = own(isl_set_union(result.release(), points));
    }
    return result;
  }

  /// Also forgets the variables, so later conversions must not name them.
  [[nodiscard]] Owned<isl_set> project_out(Owned<isl_set> set, const NameSet& eliminated) {
    for (size_t index = variables_.size(); index-- > 0;) {
      if (!eliminated.contains(variables_[index])) continue;
      set = own(isl_set_project_out(set.release(), isl_dim_set, index, 1));
    }
    std::erase_if(variables_, [&](Name name) { return eliminated.contains(name); });
    return set;
  }

  [[nodiscard]] Set from_isl(isl_set* taken) const {
    const Owned<isl_set> set = own(isl_set_compute_divs(taken));
    const Owned<isl_basic_set_list> parts = own(isl_set_get_basic_set_list(set.get()));
    Set result(checked(isl_basic_set_list_size(parts.get())));
    for (int p = 0; p < static_cast<int>(result.size()); ++p) {
      const Owned<isl_basic_set> part = own(isl_basic_set_list_get_at(parts.get(), p));
      const Owned<isl_constraint_list> list = own(isl_basic_set_get_constraint_list(part.get()));
      for (int c = 0; c < checked(isl_constraint_list_size(list.get())); ++c) {
        const Owned<isl_constraint> constraint = own(isl_constraint_list_get_at(list.get(), c));
        result[p].push_back({from_isl(isl_constraint_get_aff(constraint.get())),
                             checked(isl_constraint_is_equality(constraint.get())) != 0});
      }
    }
    return result;
  }

 private:
  /// The floor of an expression with rational coefficients.
  [[nodiscard]] Affine from_isl(isl_aff* taken) const {
    Owned<isl_aff> aff = own(taken);
    const int64_t denominator = to_integer(isl_aff_get_denominator_val(aff.get()));
    aff = own(isl_aff_scale_val(aff.release(), number(denominator)));
    Affine value = to_integer(isl_aff_get_constant_val(aff.get()));
    for (const Name name : variables_) {
      value.add({name, nullptr,
                 to_integer(isl_aff_get_coefficient_val(aff.get(), isl_dim_in, position(name)))});
    }
    for (int div = 0; div < checked(isl_aff_dim(aff.get(), isl_dim_div)); ++div) {
      const int64_t factor = to_integer(isl_aff_get_coefficient_val(aff.get(), isl_dim_div, div));
      if (factor != 0) value.add(from_isl(isl_aff_get_div(aff.get(), div)), factor);
    }
    return floor_div(value, denominator);
  }

  [[nodiscard]] isl_space* space() const {
    return isl_space_set_alloc(context_, 0, variables_.size());
  }
  [[nodiscard]] isl_val* number(int64_t value) const {
    return isl_val_int_from_si(context_, value);
  }
  [[nodiscard]] int position(Name name) const {
    return static_cast<int>(std::find(variables_.begin(), variables_.end(), name) -
                            variables_.begin());
  }

  isl_ctx* context_ = thread_context();
  std::vector<Name> variables_;
};

/// The same points with a variable for each floor, which isl takes in one piece. Given floors, it
/// would sort and simplify them anew for each constraint, and that takes longer than the answer.
class FlatSet {
 public:
  explicit FlatSet(const Conjunction& constraints, const Affine& objective = 0) {
    Conjunction rows = constraints;
    add_columns(objective, rows);
    for (const Constraint& constraint : constraints) add_columns(constraint.value, rows);
    isl_mat* equalities = matrix_of(rows, true);
    set_ = own(isl_set_from_basic_set(isl_basic_set_from_constraint_matrices(
        space(), equalities, matrix_of(rows, false), isl_dim_cst, isl_dim_set, isl_dim_param,
        isl_dim_div)));
  }

  [[nodiscard]] isl_set* get() const { return set_.get(); }

  [[nodiscard]] Owned<isl_aff> to_isl(const Affine& value) const {
    isl_aff* sum =
        isl_aff_val_on_domain(isl_local_space_from_space(space()), number(value.constant()));
    for (const Affine::Term& term : value.terms())
      sum = isl_aff_set_coefficient_val(sum, isl_dim_in, column(term), number(term.coefficient));
    return own(sum);
  }

 private:
  [[nodiscard]] int column(Affine::Term term) const {
    term.coefficient = 1;
    return static_cast<int>(std::ranges::find(columns_, term) - columns_.begin());
  }

  void add_columns(const Affine& value, Conjunction& rows) {
    for (const Affine::Term& term : value.terms()) {
      if (column(term) < std::ssize(columns_)) continue;
      const Affine added(columns_.emplace_back(Affine::Term{term.variable, term.floor, 1}));
      if (!term.floor) continue;
      const Affine remainder = term.floor->numerator - added * term.floor->denominator;
      rows.insert(rows.end(), {{remainder}, less_than(remainder, term.floor->denominator)});
      add_columns(term.floor->numerator, rows);
    }
  }

  [[nodiscard]] isl_mat* matrix_of(const Conjunction& rows, bool equalities) const {
    const int width = 1 + static_cast<int>(columns_.size());
    isl_mat* matrix = isl_mat_alloc(
        context_, std::ranges::count(rows, equalities, &Constraint::is_equality), width);
    int at = 0;
    for (const auto& [value, is_equality] : rows) {
      if (is_equality != equalities) continue;
      for (int each = 1; each < width; ++each) matrix = isl_mat_set_element_si(matrix, at, each, 0);
      matrix = isl_mat_set_element_val(matrix, at, 0, number(value.constant()));
      for (const Affine::Term& term : value.terms())
        matrix = isl_mat_set_element_val(matrix, at, 1 + column(term), number(term.coefficient));
      ++at;
    }
    return matrix;
  }

  [[nodiscard]] isl_space* space() const {
    return isl_space_set_alloc(context_, 0, columns_.size());
  }
  [[nodiscard]] isl_val* number(int64_t value) const {
    return isl_val_int_from_si(context_, value);
  }

  isl_ctx* context_ = thread_context();
  std::vector<Affine::Term> columns_;
  Owned<isl_set> set_;
};

}  // namespace

bool is_empty(const Conjunction& constraints) {
  return within_budget([&] { return checked(isl_set_is_empty(FlatSet(constraints).get())) != 0; });
}

std::optional<int64_t> maximum(const Conjunction& constraints, const Affine& objective) {
  return within_budget([&]() -> std::optional<int64_t> {
    const FlatSet set(constraints, objective);
    Owned<isl_val> value = own(isl_set_max_val(set.get(), set.to_isl(objective).get()));
    if (checked(isl_val_is_int(value.get())) == 0) return std::nullopt;
    return to_integer(value.release());
  });
}

Set project_out(const Conjunction& constraints, const NameSet& variables) {
  return within_budget([&] {
    Question question(variables_of(constraints));
    Owned<isl_set> set = question.project_out(question.to_isl(constraints), variables);
    return question.from_isl(isl_set_coalesce(isl_set_compute_divs(set.release())));
  });
}

Conjunction shadow(const Conjunction& constraints, const NameSet& variables) {
  return within_budget([&] {
    Question question(variables_of(constraints));
    Owned<isl_set> set = question.to_isl(constraints);
    // Each step can square the number of constraints, which isl's budget takes no account of.
    constexpr int most_constraints = 64;
    for (const Name name : variables) {
      set = own(isl_set_remove_divs(question.project_out(std::move(set), {name}).release()));
      if (count_constraints(set.get()) >
          std::max<int64_t>(most_constraints, 2 * std::ssize(constraints)))
        throw_failure();
    }
    const Set parts = question.from_isl(isl_set_remove_divs(set.release()));
    return parts.empty() ? nowhere() : parts.front();
  });
}

Set coalesce(const Set& set) {
  return within_budget([&] {
    NameSet variables;
    for (const Conjunction& part : set) variables |= variables_of(part);
    const Question question(variables);
    return question.from_isl(isl_set_coalesce(question.to_isl(set).release()));
  });
}

}  // namespace polyloom::poly::isl
