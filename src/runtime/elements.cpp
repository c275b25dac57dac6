#include "runtime/elements.hpp"

#include <algorithm>
#include <cmath>

#include "polyloom/trial.hpp"
#include "runtime/memory.hpp"
#include "runtime/scalars.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace runtime {
namespace {

/// A number inside an element: a lane, a field, or all of it.
struct Component {
  DType type;
  int64_t offset = 0;
};

std::vector<Component> components_of(const DType& type) {
  std::vector<Component> components;
  if (!type.record) {
    for (int lane = 0; lane < type.lanes; ++lane) {
      components.push_back({type.element(), lane * type.element().size()});
    }
    return components;
  }
  for (const Record::Field& field : type.record->fields) {
    for (const Component& inner : components_of(field.type)) {
      components.push_back({inner.type, field.offset + inner.offset});
    }
  }
  return components;
}

bool is_inexact(const DType& type) { return type.is_float() || type.is_complex(); }

double tolerance_of(const DType& type) {
  const int bits = type.is_complex() ? type.bits / 2 : type.bits;
  if (bits == 16) return 2e-2;
  return bits == 32 ? 1e-3 : 1e-6;
}

double average_magnitude(const ArrayView& array, const Component& component) {
  double average = 0;
  const auto count = static_cast<double>(array.size());
  ElementCursor cursor(array);
  for (int64_t left = is_inexact(component.type) ? array.size() : 0; left > 0; --left) {
    const Scalar value = load_scalar(component.type, cursor.next() + component.offset);
    const double magnitude = std::fabs(value.real) + std::fabs(value.imaginary);
    if (std::isfinite(magnitude)) average += magnitude / count;
  }
  return average;
}

bool is_near(double got, double wanted, double allowed) {
  if (std::isnan(wanted)) return std::isnan(got);
  return got == wanted || (std::isfinite(wanted) && std::fabs(got - wanted) <= allowed);
}

std::string show_scalar(const Scalar& value) {
  if (value.type.is_complex()) return fmt::format("{:.9g}{:+.9g}j", value.real, value.imaginary);
  if (value.type.is_float()) return fmt::format("{:.9g}", value.real);
  return value.type == uint64 ? std::to_string(static_cast<uint64_t>(value.integer))
                              : std::to_string(value.integer);
}

std::string show_element(Name name, const Dims& shape, int64_t number) {
  const Dims steps = dense_strides(int8, shape);
  std::vector<std::string> indices;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    indices.push_back(std::to_string(number / steps[axis] % shape[axis]));
  }
  return indices.empty() ? name.str() : fmt::format("{}[{}]", name, join(indices, ", "));
}

}  // namespace

void fill_randomly(const ArrayView& array, uint64_t seed, int64_t first, int64_t last) {
  uint64_t counter = 0;
  const auto draw = [&] { return hash_combine(hash_combine(seed, ++counter), seed) >> 11U; };
  for (const Component& component : components_of(array.type)) {
    Scalar value;
    value.type = component.type;
    const int64_t lowest = component.type.is_bool() ? 0 : first;
    const auto count = static_cast<uint64_t>(component.type.is_bool() ? 2 : last - first + 1);
    ElementCursor cursor(array);
    for (int64_t left = array.size(); left > 0; --left) {
      const uint64_t bits = draw();
      value.integer = lowest + static_cast<int64_t>(bits % count);
      value.real = static_cast<double>(bits) * 0x1p-53;
      if (component.type.is_complex()) value.imaginary = static_cast<double>(draw()) * 0x1p-53;
      store_scalar({}, value, component.type, cursor.next() + component.offset);
    }
  }
}

}  // namespace runtime

std::string first_difference(Name name, const ArrayView& result, const ArrayView& reference) {
  using namespace runtime;
  if (result.type != reference.type) {
    return fmt::format("'{}' is {}, but {} in the reference", name, to_string(result.type),
                       to_string(reference.type));
  }
  const int64_t count = std::min(result.size(), reference.size());
  for (const Component& component : components_of(result.type)) {
    const double average = average_magnitude(reference, component);
    const double tolerance = tolerance_of(component.type);
    ElementCursor results(result);
    ElementCursor references(reference);
    for (int64_t i = 0; i < count; ++i) {
      const Scalar got = load_scalar(component.type, results.next() + component.offset);
      const Scalar wanted = load_scalar(component.type, references.next() + component.offset);
      const double magnitude = std::fabs(wanted.real) + std::fabs(wanted.imaginary);
      const double allowed = tolerance * (average + (std::isfinite(magnitude) ? magnitude : 0));
      if (got.integer == wanted.integer && is_near(got.real, wanted.real, allowed) &&
          is_near(got.imaginary, wanted.imaginary, allowed)) {
        continue;
      }
      return fmt::format("{} is {}, but {} in the reference", show_element(name, result.shape, i),
                         show_scalar(got), show_scalar(wanted));
    }
  }
  return {};
}

}  // namespace polyloom
