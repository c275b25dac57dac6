#include "analysis/sizes.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/types_ranges.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

/// Leaves room for the coefficients that splits and projections bring into bounds.
constexpr int64_t wide_size_limit = int64_t{1} << 52;

/// How much `value` grows at most if each argument in it grows by 1.
double weight_of_arguments(const Kernel& kernel, const Affine& value) {
  double weight = 0;
  for (const Affine::Term& term : value.terms()) {
    const double factor = std::abs(static_cast<double>(term.coefficient));
    if (term.floor) {
      weight += factor * weight_of_arguments(kernel, term.floor->numerator) /
                static_cast<double>(term.floor->denominator);
    } else if (kernel.arguments.contains(term.variable)) {
      weight += factor;
    }
  }
  return weight;
}

}  // namespace

NameSet bound_and_layout_names(const Kernel& kernel) {
  std::vector<Name> names;
  const auto add = [&](const NameSet& more) {
    names.insert(names.end(), more.begin(), more.end());
  };
  for (const Domain& domain : kernel.domains) {
    for (const Constraint& constraint : domain.constraints) add(constraint.value.variables());
  }
  for (const Table<Variable>* variables : {&kernel.arguments, &kernel.temporaries}) {
    for (const Variable& variable : *variables) {
      if (variable.offset) add(free_names(variable.offset));
      for (const Axis& axis : variable.axes) {
        if (axis.extent) add(free_names(axis.extent));
        if (axis.layout.stride) add(free_names(axis.layout.stride));
      }
    }
  }
  return NameSet(std::move(names));
}

NameSet size_names(const Kernel& kernel) {
  return bound_and_layout_names(kernel) | poly::variables_of(kernel.assumptions);
}

NameMap<SizeLimits> size_limits(const Kernel& kernel) {
  NameMap<SizeLimits> limits;
  for (const Name size : size_names(kernel)) {
    if (kernel.arguments.contains(size)) limits[size] = {narrow_size_limit, INT64_MAX};
  }
  for (const Domain& domain : kernel.domains) {
    for (const Constraint& constraint : domain.constraints) {
      const auto weight = static_cast<int64_t>(
          std::clamp(std::ceil(weight_of_arguments(kernel, constraint.value)), 1.0, 1e18));
      poly::for_each_variable(constraint.value, [&](Name name) {
        const auto found = limits.find(name);
        if (found == limits.end()) return;
        auto& [narrow, wide] = found->second;
        narrow = std::min(narrow, narrow_size_limit / weight);
        wide = std::min({wide, wide_size_limit, INT64_MAX / 4 / weight});
      });
    }
  }
  return limits;
}

}  // namespace polyloom
