#pragma once

#include <list>

#include "analysis/sizes.hpp"
#include "runtime/formula.hpp"
#include "runtime/signature.hpp"

namespace polyloom::runtime {

constexpr size_t no_slot = SIZE_MAX;

/// A *cell* is a number for anything that a launch can take: an argument of the lowered kernel, a
/// global temporary or the iname of a host loop.
struct ValuePlan {
  Name name;
  DType type;
  size_t cell = 0;
  size_t slot = no_slot;  ///< None for an automatic offset or stride.
  bool is_size = false;
  bool is_in_formula = false;  ///< An integer that a size, requirement, grid or host loop names.
  SizeLimits limits = {};      ///< If it is a size.
};

struct AxisPlan {
  Formula extent;  ///< Null if any will do.
  Formula stride;  ///< In units; null if unknown, and for the vector axis.
  bool is_vector = false;
};

struct ArrayPlan {
  const Variable* variable = nullptr;
  size_t cell = 0;
  size_t slot = 0;
  bool is_written = false;
  bool is_image = false;
  bool holds_addresses = false;
  bool is_shapeless = false;  ///< Any dense array will do.
  int64_t element_size = 0;
  int64_t unit = 0;  ///< The bytes of an element, or of a vector if there is a vector axis.
  int64_t alignment = 0;
  std::vector<AxisPlan> axes = {};
  Formula count = {};  ///< Of the elements, if it is shapeless and the kernel asks.
  Formula offset = {};

  [[nodiscard]] Name name() const { return variable->name; }
};

struct TemporaryPlan {
  size_t cell = 0;
  Formula size;  ///< In units.
  int64_t unit = 0;
  int64_t lanes = 1;
  int64_t alignment = 0;
};

/// An extent, stride, offset or element count of an array, from which a size may be solved.
struct Equation {
  enum class Kind : uint8_t { Extent, Stride, Offset, Count };
  Kind kind = Kind::Extent;
  size_t array = 0;
  size_t axis = 0;
};

struct RequirementPlan {
  Formula condition;
  NameMap<Formula> sizes = {};
};

struct StepPlan {
  bool is_loop = false;
  size_t function = 0;
  std::vector<size_t> cells = {};  ///< A launch's arguments, or a loop's iname.
  std::array<Formula, 3> groups = {};
  std::array<Formula, 3> lanes = {};
  Formula first = {};
  Formula last = {};
  std::vector<StepPlan> body = {};
};

/// In bytes, of the address that a kernel is passed.
[[nodiscard]] int64_t required_alignment(const Variable& variable);
/// Of a global temporary, in units.
[[nodiscard]] Expr allocated_size(const Variable& temporary);

/// Generated code with every name that a call needs turned into a number.
struct Plan {
  Plan(GeneratedCode generated, const Signature& signature);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  GeneratedCode code;
  std::vector<Name> cell_names;
  std::vector<ValuePlan> values;
  std::vector<ArrayPlan> arrays;
  std::list<Variable> tables;  ///< What a call passes for each array with an axis of pointers.
  std::vector<TemporaryPlan> temporaries;
  std::vector<Equation> equations;
  std::vector<RequirementPlan> requirements;  ///< One for each of the code's.
  std::vector<Name> functions;
  std::vector<StepPlan> steps;
};

}  // namespace polyloom::runtime
