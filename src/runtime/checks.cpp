#include <algorithm>

#include "poly/sets.hpp"
#include "runtime/binding.hpp"
#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

std::string as_tuple(const std::vector<std::string>& parts) {
  return fmt::format("({}{})", join(parts, ", "), parts.size() == 1 ? "," : "");
}

void check_distinct(const ArrayPlan& array, const ArrayView& view, const char* fix) {
  if (view.shape.size() != array.axes.size() || has_distinct_elements(view)) return;
  throw Error(ErrorKind::ArgumentValue,
              fmt::format("the kernel writes to '{}', whose elements share memory", array.name()),
              {.label = fmt::format("it has the shape {} and the strides {}", to_string(view.shape),
                                    to_string(view.strides)),
               .fix = fix});
}

void check_writable(const ArrayPlan& array, const ArrayView& view) {
  if (view.read_only) throw_read_only(array.name());
  check_distinct(array, view, "pass a copy");
}

}  // namespace

void Binding::check() const {
  const bool is_trusting = plan_->code.kernel.options.skip_arg_checks;
  for (const ArrayPlan& array : plan_->arrays) {
    const ArrayView* view = given(array);
    if (view == nullptr) {
      if (array.is_written && !array.is_image)
        check_distinct(array, layout(array), "declare longer strides");
      continue;
    }
    check_type(array, *view);
    if (!is_trusting) check_shape(array, *view);
    if (view->size() == 0) continue;
    if (!is_trusting && !array.is_image) check_strides(array, *view);
    if (array.offset) check_offset(array, *view);
    if (array.is_written) check_writable(array, *view);
  }
  for (size_t i = 0; !is_trusting && i < plan_->requirements.size(); ++i) {
    const RequirementPlan& planned = plan_->requirements[i];
    if (planned.condition(values_) == 0) check_closely(plan_->code.requirements[i], planned);
  }
}

void Binding::check_closely(const Requirement& requirement, const RequirementPlan& planned) const {
  std::vector<const Formula*> formulas{&planned.condition};
  NameMap<Affine> sizes;
  for (const auto& [name, size] : planned.sizes) {
    formulas.push_back(&size);
    sizes.emplace(name, size(values_));
  }
  const auto is_absent = [&](const Conjunction& part) {
    return poly::is_empty(poly::substitute(part, sizes));
  };
  if (!requirement.violations.empty() && std::ranges::all_of(requirement.violations, is_absent))
    return;
  throw Error(ErrorKind::ArgumentValue, "this call breaks " + requirement.description,
              {.span = requirement.span, .label = explain(formulas)});
}

void Binding::check_type(const ArrayPlan& array, const ArrayView& view) const {
  const DType& type = array.variable->type;
  if (view.type != type && !(array.holds_addresses && view.type == int64)) {
    throw Error(ErrorKind::ArgumentType,
                fmt::format("dtype mismatch on argument '{}': got {}, expected {}", array.name(),
                            to_string(view.type), to_string(type)));
  }
  if (view.memory == Memory::OpenCLImage && !array.is_image) {
    throw Error(ErrorKind::ArgumentType,
                fmt::format("'{}' must be an array, not an image", array.name()));
  }
  const bool becomes_image = view.memory == Memory::Host && !array.is_written;
  if (array.is_image && view.memory != Memory::OpenCLImage && !becomes_image) {
    throw Error(ErrorKind::ArgumentType,
                fmt::format("'{}' must be an image, not an array", array.name()));
  }
}

void Binding::check_shape(const ArrayPlan& array, const ArrayView& view) const {
  if (array.is_shapeless) return;
  const bool has_rank = view.shape.size() == array.axes.size();
  bool matches = has_rank;
  for (size_t i = 0; matches && i < array.axes.size(); ++i) {
    const Formula& extent = array.axes[i].extent;
    matches = !extent || view.shape[i] == std::max<int64_t>(extent(values_), 0);
  }
  if (matches) return;
  std::vector<std::string> expected;
  std::vector<const Formula*> extents;
  for (const AxisPlan& axis : array.axes) {
    expected.push_back(axis.extent ? to_string(axis.extent.expr()) : "any");
    if (has_rank) extents.push_back(&axis.extent);
  }
  throw Error(ErrorKind::ArgumentValue,
              fmt::format("shape mismatch on argument '{}': got {}, expected {}", array.name(),
                          to_string(view.shape), as_tuple(expected)),
              {.label = explain(extents)});
}

void Binding::check_strides(const ArrayPlan& array, const ArrayView& view) const {
  if (array.is_shapeless) {
    if (view.is_dense()) return;
    throw Error(ErrorKind::ArgumentValue,
                fmt::format("'{}' has no declared shape, so it must be dense", array.name()),
                {.label = fmt::format("it has the shape {} and the strides {}",
                                      to_string(view.shape), to_string(view.strides)),
                 .fix = "pass a contiguous copy"});
  }
  const auto expected_at = [&](size_t i) {
    const AxisPlan& axis = array.axes[i];
    const bool matters = view.shape[i] > 1 && (axis.stride || axis.is_vector);
    return matters ? stride_in_bytes(array, axis) : view.strides[i];
  };
  size_t agreeing = 0;
  while (agreeing < array.axes.size() && view.strides[agreeing] == expected_at(agreeing))
    ++agreeing;
  if (agreeing == array.axes.size()) return;
  Dims expected;
  for (size_t i = 0; i < array.axes.size(); ++i) expected.push_back(expected_at(i));
  const bool is_whole = view.strides[agreeing] % array.unit == 0;
  throw Error(ErrorKind::ArgumentValue,
              fmt::format("strides mismatch on argument '{}': got {} bytes, expected {}",
                          array.name(), to_string(view.strides), to_string(expected)),
              {.fix = is_whole ? "pass a copy with those strides, or tag the axes 'stride:auto'"
                               : "pass a copy: a stride must be a whole number of elements"});
}

/// Without a shape, an offset from the caller simply selects part of the array.
void Binding::check_offset(const ArrayPlan& array, const ArrayView& view) const {
  if (array.variable->shape != Variable::Shape::Known && view.offset == 0) return;
  const int64_t offset = array.offset(values_);
  if (view.offset % array.unit == 0 && view.offset / array.unit == offset) return;
  throw Error(ErrorKind::ArgumentValue,
              fmt::format("offset mismatch on argument '{}': it starts {} bytes into its buffer, "
                          "expected {} elements of {} bytes",
                          array.name(), view.offset, offset, array.unit));
}

std::string Binding::explain(const std::vector<const Formula*>& formulas) const {
  std::vector<std::string> parts;
  for (const Formula* formula : formulas) {
    for (const Formula::Use& use : formula->variables()) {
      std::string part = fmt::format("{} = {}", plan_->cell_names[use.number], values_[use.number]);
      if (const size_t origin = origins_[use.number]; origin < plan_->arrays.size()) {
        part += fmt::format(" (from '{}')", plan_->arrays[origin].name());
      }
      if (std::find(parts.begin(), parts.end(), part) == parts.end()) parts.push_back(part);
    }
  }
  return parts.empty() ? "" : "with " + join(parts, ", ");
}

}  // namespace polyloom::runtime
