#include "runtime/signature.hpp"

#include "analysis/consistency.hpp"
#include "analysis/rules.hpp"
#include "analysis/sizes.hpp"
#include "analysis/types.hpp"
#include "analysis/weak_arguments.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "polyloom/directions.hpp"
#include "support/text.hpp"
#include "transform/occurrences.hpp"

namespace polyloom::runtime {
namespace {

/// It passes in full precision, and each use converts it as it would a literal.
Choice weak_choice(const Scalar& scalar) {
  return {
      .type = scalar.type == int64 && std::in_range<int32_t>(scalar.integer) ? int32 : scalar.type,
      .is_weak = true,
      .is_non_negative = scalar.type == int64 && scalar.integer >= 0};
}

/// The arrays that `qualifies` picks, if every access to them has one index.
template <class Qualifies>
NameSet singly_indexed(const Kernel& kernel, const Qualifies& qualifies) {
  NameSet arrays;
  for (const Variable& variable : kernel.arguments) {
    if (variable.role == Variable::Role::Array && qualifies(variable)) arrays.insert(variable.name);
  }
  if (arrays.empty()) return arrays;
  const Kernel expanded = expand_rules(kernel);
  for (const Statement& statement : expanded.statements) {
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (node.is_access() && node->operands.size() != 1) arrays.erase(node->name);
      });
    });
  }
  return arrays;
}

/// Arrays without a shape are given a size of their own, so that their bounds can be checked.
NameMap<Name> name_counts(const Kernel& kernel) {
  const auto is_shapeless = [](const Variable& array) {
    return array.shape == Variable::Shape::Unknown && array.axes.empty() && !array.offset;
  };
  NameMap<Name> counts;
  for (const Name array : singly_indexed(kernel, is_shapeless)) {
    counts[array] = kernel.fresh_name(array.str() + "_size");
  }
  return counts;
}

bool has_open_axis(const Variable& array) {
  const auto is_strided = [](const Axis& axis) {
    return axis.layout.kind != AxisLayout::Kind::Separate &&
           axis.layout.kind != AxisLayout::Kind::Pointer;
  };
  return array.role == Variable::Role::Array && array.shape == Variable::Shape::Known &&
         std::ranges::all_of(array.axes, is_strided) &&
         std::ranges::any_of(array.axes, [](const Axis& axis) { return !axis.extent; });
}

Expr add_size(Kernel& kernel, Name name) {
  kernel.arguments.put({.name = name, .role = Variable::Role::Value, .type = kernel.index_type});
  kernel.assumptions.push_back(at_least(Affine(name), 0));
  return Expr::variable(name);
}

/// Gives the axes without an extent sizes of their own, so that their bounds can be checked.
void name_open_extents(Kernel& kernel, Name name) {
  Variable array = kernel.arguments.at(name);
  for (size_t i = 0; i < array.axes.size(); ++i) {
    if (array.axes[i].extent) continue;
    array.axes[i].extent = add_size(kernel, kernel.fresh_name(fmt::format("{}_shape{}", name, i)));
  }
  kernel.arguments.put(std::move(array));
}

/// An offset only enters the subscripts that are lowered here.
void require_no_code_uses(const Kernel& kernel, Name array) {
  for (const Statement& statement : kernel.statements) {
    if (statement.kind != Statement::Kind::Code ||
        !(statement.code_reads | written_names(statement)).contains(array))
      continue;
    throw Error(ErrorKind::ArgumentValue,
                fmt::format("'{}' starts inside its buffer, which the C statement '{}' cannot know",
                            array, statement.name),
                {.fix = "pass a copy, or declare an offset and add it in that statement"});
  }
}

bool is_vector_with_constant_offset(const Variable& array) {
  return array.offset && evaluate(array.offset) && array.axes.size() == 1 &&
         array.axes[0].layout.kind == AxisLayout::Kind::Nested;
}

/// In the subscripts, the offset is checked against the array's bounds.
Kernel move_offset_into_subscripts(Kernel kernel, Name array) {
  const Expr offset = kernel.arguments.at(array).offset;
  kernel.arguments.edit(array, [](Variable& variable) { variable.offset = {}; });
  return rewrite_occurrences(kernel, {array}, [&](const Expr& access, const Occurrence&) {
    return access.with_operands({access[0] + offset});
  });
}

/// Types that were inferred while the inames had 32 bits would cut the indices that they hold.
/// `narrow` is the same kernel with those inames.
Kernel with_wide_temporaries(Kernel wide, Kernel narrow) {
  std::vector<Name> candidates;
  for (const Variable& temporary : wide.temporaries) {
    if (temporary.type == int32 && temporary.initializer.empty())
      candidates.push_back(temporary.name);
  }
  if (candidates.empty()) return wide;
  const auto inferred = [&](Kernel kernel) {
    for (const Name name : candidates)
      kernel.temporaries.edit(name, [](Variable& each) { each.type = {}; });
    return infer_types(std::move(kernel)).temporaries;
  };
  const Table<Variable> before = inferred(std::move(narrow));
  const Table<Variable> after = inferred(wide);
  for (const Name name : candidates) {
    if (before.at(name).type == int32 && after.at(name).type == int64)
      wide.temporaries.edit(name, [](Variable& each) { each.type = int64; });
  }
  return wide;
}

}  // namespace

void throw_missing(Name argument, const std::string& why) {
  throw Error(ErrorKind::ArgumentType, fmt::format("the argument '{}' is missing", argument),
              {.label = why});
}

void throw_read_only(Name argument) {
  throw Error(ErrorKind::ArgumentValue,
              fmt::format("'{}' is read-only, but the kernel writes to it", argument));
}

Signature::Signature(const Kernel& kernel)
    : counts_(name_counts(kernel)),
      shiftable_(singly_indexed(kernel, is_vector_with_constant_offset)) {
  const std::vector<Direction> directions = argument_directions(kernel);
  const NameSet sizes = size_names(kernel);
  for (size_t i = 0; i < directions.size(); ++i) {
    const Variable& variable = kernel.arguments[i];
    if (has_open_axis(variable)) open_.insert(variable.name);
    if (variable.is_pointer_table()) {
      add_slots(variable, {.name = variable.name,
                           .variable = variable.name,
                           .type = uint64,
                           .role = variable.role,
                           .is_input = true});
      continue;
    }
    add_slots(variable,
              {.name = variable.name,
               .variable = variable.name,
               .type = variable.type,
               .role = variable.role,
               .is_input = directions[i].is_input,
               .is_output = directions[i].is_output,
               .is_written = directions[i].is_written,
               .is_size = variable.role == Variable::Role::Value && sizes.contains(variable.name)});
  }
}

void Signature::add_slots(const Variable& variable, Slot slot) {
  check_fixed_axes(variable);
  int64_t count = 1;
  for (const Axis& axis : variable.axes) {
    if (axis.layout.kind != AxisLayout::Kind::Separate) continue;
    const int64_t extent = evaluate(axis.extent).value_or(0);
    slot.part_counts.push_back(extent);
    slot.part.push_back(0);
    count *= extent;
  }
  const Dims steps = dense_strides(int8, slot.part_counts);
  for (int64_t number = 0; number < count; ++number) {
    std::string name = variable.name.str();
    for (size_t axis = 0; axis < steps.size(); ++axis) {
      slot.part[axis] = number / steps[axis] % slot.part_counts[axis];
      name += fmt::format("_s{}", slot.part[axis]);
    }
    slot.name = name;
    positions_[slot.name] = slots_.size();
    slots_.push_back(slot);
  }
}

std::optional<size_t> Signature::find(Name name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

Name Signature::count_of(Name array) const {
  const auto found = counts_.find(array);
  return found == counts_.end() ? Name() : found->second;
}

void Signature::check_kinds(std::span<const CallArgument> arguments) const {
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    const auto* array = std::get_if<ArrayView>(&arguments[i]);
    if (std::holds_alternative<std::monostate>(arguments[i])) {
      const bool is_plain_value = slot.role == Variable::Role::Value && !slot.is_size;
      if (!slot.is_input && !is_plain_value) continue;
      throw_missing(slot.name, slot.is_written ? "the kernel reads it as well as writing it" : "");
    }
    if (slot.role != Variable::Role::Value && array == nullptr) {
      throw Error(ErrorKind::ArgumentType,
                  fmt::format("'{}' must be an array, not a number", slot.name));
    }
    if (slot.role == Variable::Role::Value && array != nullptr &&
        (array->shape.size() != 0 || array->memory != Memory::Host)) {
      throw Error(ErrorKind::ArgumentType,
                  fmt::format("'{}' must be a number, not an array", slot.name));
    }
    if (array != nullptr && array->strides.size() != array->shape.size()) {
      throw Error(ErrorKind::ArgumentValue,
                  fmt::format("the view of '{}' needs one stride for each axis", slot.name));
    }
  }
}

Choice Signature::choice(size_t slot, const CallArgument& argument,
                         Target::Language language) const {
  if (const auto* array = std::get_if<ArrayView>(&argument)) {
    return {slots_[slot].type.is_known() ? DType() : array->type,
            array->offset != 0 && language == Target::Language::OpenCL &&
                array->memory != Memory::OpenCLShared,
            array->offset == 0 && shiftable_.contains(slots_[slot].variable),
            open_.contains(slots_[slot].variable)};
  }
  const auto* scalar = std::get_if<Scalar>(&argument);
  return scalar == nullptr ? Choice() : choice(slot, *scalar);
}

Choice Signature::choice(size_t slot, const Scalar& scalar) const {
  const Slot& own = slots_[slot];
  if (own.is_size && (own.type.is_known() || scalar.is_weak || !scalar.type.is_integer()))
    return {};
  Choice made;
  if (!own.type.is_known())
    made = scalar.is_weak && !scalar.type.is_bool() ? weak_choice(scalar) : Choice{scalar.type};
  made.is_short = !own.is_size && (own.type == int32 || made.type == int32) &&
                  scalar.type.is_integer() && -short_limit < scalar.integer &&
                  scalar.integer < short_limit;
  return made;
}

Kernel Signature::specialize(Kernel kernel, const std::vector<Choice>& choices,
                             bool wide_indices) const {
  std::optional<Kernel> narrow;
  if (wide_indices) {
    narrow = specialize(kernel, choices, false);
    kernel.index_type = int64;
  }
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (choices[i].includes_offset) {
      kernel = move_offset_into_subscripts(std::move(kernel), slots_[i].variable);
    }
    const Name count = count_of(slots_[i].variable);
    if (!count.empty()) add_size(kernel, count);
    if (choices[i].shows_extents) name_open_extents(kernel, slots_[i].variable);
    const Variable& declared = kernel.arguments.at(slots_[i].variable);
    if (choices[i].has_offset && !declared.offset && !declared.auto_offset)
      require_no_code_uses(kernel, declared.name);
    kernel.arguments.edit(slots_[i].variable, [&](Variable& variable) {
      if (!count.empty()) {
        variable.shape = Variable::Shape::Known;
        variable.axes = dense_axes({Expr::variable(count)});
      }
      if (!variable.type.is_known()) variable.type = choices[i].type;
      if (choices[i].is_weak) variable.tags.push_back(weak_tag);
      if (choices[i].is_non_negative) variable.tags.push_back(non_negative_tag);
      if (choices[i].is_short) variable.tags.push_back(short_tag);
      if (choices[i].has_offset && !variable.offset) variable.auto_offset = true;
      if (slots_[i].is_size &&
          (!variable.type.is_known() || (wide_indices && variable.type == int32))) {
        variable.type = kernel.index_type;
      }
    });
  }
  return narrow ? with_wide_temporaries(std::move(kernel), *std::move(narrow)) : kernel;
}

}  // namespace polyloom::runtime
