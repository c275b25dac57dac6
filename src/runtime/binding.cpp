#include "runtime/binding.hpp"

#include <algorithm>

#include "analysis/types_ranges.hpp"
#include "poly/integers.hpp"
#include "runtime/scalars.hpp"
#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

/// What the arrays of `CallPromises::small_arrays` stay below.
constexpr int64_t small_limit = int64_t{1} << 30U;

[[noreturn]] void throw_shapeless(const ArrayPlan& array) {
  throw_missing(array.name(), "it has no shape, so it cannot be allocated");
}

}  // namespace

void Binding::match(const Plan& plan, std::span<const CallArgument> arguments) {
  plan_ = &plan;
  arguments_ = arguments;
  values_.assign(plan.cell_names.size(), 0);
  origins_.assign(plan.cell_names.size(), unknown);
  unknown_sizes_ = 0;
  take_integers();
  for (const bool even_if_doubtful : {false, true}) {
    for (bool progress = true; progress && unknown_sizes_ > 0;) {
      progress = false;
      for (const Equation& equation : plan_->equations) {
        progress = (unknown_sizes_ > 0 && solve(equation, even_if_doubtful)) || progress;
      }
    }
  }
  if (unknown_sizes_ == 0) return;
  for (const ArrayPlan& array : plan_->arrays) choose_layout(array);
  for (const ValuePlan& value : plan_->values) {
    if (value.is_size && origins_[value.cell] == unknown) {
      throw_missing(value.name, "its value does not follow from the shapes of the arrays");
    }
  }
}

void Binding::set(size_t cell, int64_t value, size_t origin) {
  values_[cell] = value;
  origins_[cell] = origin;
  --unknown_sizes_;
}

void Binding::take_integers() {
  for (const ValuePlan& value : plan_->values) {
    const Scalar* scalar =
        value.slot == no_slot ? nullptr : std::get_if<Scalar>(&arguments_[value.slot]);
    if (scalar == nullptr) {
      unknown_sizes_ += value.is_size ? 1 : 0;
      continue;
    }
    if (value.is_size && (scalar->type.is_float() || scalar->type.is_complex())) {
      throw Error(ErrorKind::ArgumentType, fmt::format("'{}' must be an integer", value.name));
    }
    // A size is converted in full here, since its own type may yet be widened.
    if (value.is_size) store_scalar(value.name, *scalar, int64, &values_[value.cell]);
    const bool is_past_int64 = scalar->type == uint64 && scalar->integer < 0;
    values_[value.cell] = is_past_int64 ? INT64_MAX : scalar->integer;
    origins_[value.cell] = from_caller;
  }
}

/// An empty axis is doubtful, since it also stands for a negative extent. So is a stride that is
/// never taken. A solution that does not come out even is left for `check` to report.
bool Binding::solve(const Equation& equation, bool even_if_doubtful) {
  const ArrayPlan& array = plan_->arrays[equation.array];
  const ArrayView* view = given(array);
  if (view == nullptr) return false;
  const Formula* formula = &array.offset;
  int64_t actual = view->offset;
  if (equation.kind == Equation::Kind::Count) {
    formula = &array.count;
    actual = view->size() * array.unit;
  } else if (equation.kind != Equation::Kind::Offset) {
    if (view->shape.size() != array.axes.size()) return false;
    const AxisPlan& axis = array.axes[equation.axis];
    const int64_t extent = view->shape[equation.axis];
    const bool is_extent = equation.kind == Equation::Kind::Extent;
    const bool is_doubtful =
        is_extent ? extent == 0 && !axis.extent.is_variable() : extent == 1 || view->size() == 0;
    if (is_doubtful && !even_if_doubtful) return false;
    formula = is_extent ? &axis.extent : &axis.stride;
    actual = is_extent ? extent : view->strides[equation.axis];
  }
  if (equation.kind != Equation::Kind::Extent) actual /= array.unit;

  const Formula::Use* wanted = nullptr;
  for (const Formula::Use& use : formula->variables()) {
    if (origins_[use.number] != unknown) continue;
    if (wanted != nullptr || !use.is_linear) return false;
    wanted = &use;
  }
  if (wanted == nullptr) return false;
  if (!formula->is_variable()) {
    values_[wanted->number] = 0;
    const int64_t start = (*formula)(values_);
    values_[wanted->number] = 1;
    const int64_t slope = poly::checked_add((*formula)(values_), -start);
    if (slope == 0) return false;
    actual = poly::checked_add(actual, -start) / slope;
  }
  set(wanted->number, actual, equation.array);
  return true;
}

/// An array that the call allocates is dense wherever the kernel leaves that open.
void Binding::choose_layout(const ArrayPlan& array) {
  const auto choose = [&](const Formula& formula, int64_t value) {
    if (!formula.is_variable()) return;
    const size_t cell = formula.variables()[0].number;
    if (origins_[cell] == unknown) set(cell, value, by_default);
  };
  const ArrayView* view = given(array);
  if (view == nullptr && array.is_shapeless) throw_shapeless(array);
  if (view != nullptr && view->shape.size() != array.axes.size() && !array.is_shapeless) {
    check_shape(array, *view);  // The wrong rank is why sizes are left open.
  }
  choose(array.offset, 0);
  int64_t stride = 1;
  const bool first_is_fastest = array.variable->order == Variable::Order::Fortran;
  for (size_t i = 0; i < array.axes.size(); ++i) {
    const AxisPlan& axis = array.axes[first_is_fastest ? i : array.axes.size() - 1 - i];
    if (axis.is_vector) continue;
    require_known(axis.extent);
    choose(axis.stride, stride);
    if (axis.extent) {
      stride = poly::checked_multiply(stride, std::max<int64_t>(axis.extent(values_), 1));
    }
  }
}

void Binding::require_known(const Formula& formula) const {
  for (const Formula::Use& use : formula.variables()) {
    if (origins_[use.number] != unknown) continue;
    throw_missing(plan_->cell_names[use.number],
                  "its value does not follow from the shapes of the arrays");
  }
}

int64_t Binding::stride_in_bytes(const ArrayPlan& array, const AxisPlan& axis) const {
  return axis.is_vector ? array.element_size
                        : poly::checked_multiply(axis.stride(values_), array.unit);
}

ArrayView Binding::layout(const ArrayPlan& array) const {
  ArrayView view = {.type = array.variable->type};
  const auto has_extent = [](const AxisPlan& axis) { return static_cast<bool>(axis.extent); };
  if (array.is_shapeless || !std::all_of(array.axes.begin(), array.axes.end(), has_extent)) {
    throw_shapeless(array);
  }
  for (const AxisPlan& axis : array.axes) {
    view.shape.push_back(std::max<int64_t>(axis.extent(values_), 0));
  }
  view.strides = dense_strides(view.type, view.shape);
  if (view.size() == 0 || array.is_image) return view;
  for (size_t i = 0; i < array.axes.size(); ++i) {
    const AxisPlan& axis = array.axes[i];
    if (axis.stride || axis.is_vector) view.strides[i] = stride_in_bytes(array, axis);
  }
  if (array.offset) view.offset = poly::checked_multiply(array.offset(values_), array.unit);
  return view;
}

int64_t Binding::bytes_of(const TemporaryPlan& temporary) const {
  return poly::checked_multiply(std::max<int64_t>(temporary.size(values_), 0), temporary.unit);
}

void Binding::measure(Needs& needs) const {
  bool is_wide = false;
  bool is_small = true;
  for (const ValuePlan& value : plan_->values) {
    const auto reaches = [size = values_[value.cell]](int64_t limit) {
      return size >= limit || size <= -limit;
    };
    if (!value.is_size || !reaches(value.limits.narrow)) continue;
    is_wide = true;
    if (reaches(value.limits.wide)) {
      throw Error(
          ErrorKind::Limit,
          fmt::format("'{}' is {}, which is too large for a size or a loop bound", value.name,
                      values_[value.cell]),
          {.fix = fmt::format("keep its magnitude below {}, and add any offset in the statements",
                              value.limits.wide)});
    }
  }
  const auto measure_array = [&](const ArrayPlan& array, const ArrayView& view) {
    const ByteRange range = byte_range(view);
    const int64_t elements =
        (range.end - std::min<int64_t>(range.begin, 0)) / std::max<int64_t>(array.element_size, 1);
    if (elements < small_limit) return;
    is_small = false;
    // A kernel may hold a flat offset in a temporary, whose type follows that of the inames.
    is_wide = is_wide || array.is_shapeless || elements > INT32_MAX;
    for (const int64_t extent : view.shape) is_wide = is_wide || extent >= narrow_size_limit;
  };
  for (const ArrayPlan& array : plan_->arrays) {
    if (const ArrayView* view = given(array)) {
      measure_array(array, *view);
    } else {
      measure_array(array, layout(array));
    }
  }
  for (const TemporaryPlan& temporary : plan_->temporaries) {
    is_small = is_small && temporary.size(values_) < small_limit / temporary.lanes;
  }
  needs.promises.small_arrays = is_small && !is_wide;
  needs.wide_indices = is_wide;
}

}  // namespace polyloom::runtime
