#include "polyloom/transform/arrays.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "analysis/deferred_types.hpp"
#include "analysis/elements.hpp"
#include "analysis/iteration.hpp"
#include "analysis/substitution.hpp"
#include "analysis/types.hpp"
#include "ir/diagnostics.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "polyloom/parse.hpp"
#include "support/text.hpp"
#include "transform/address_spaces.hpp"
#include "transform/occurrences.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

const Variable& require_array(const Kernel& kernel, Name name) {
  const Variable& array = require_variable(kernel, name);
  if (array.role == Variable::Role::Value || array.role == Variable::Role::Image ||
      (array.shape == Variable::Shape::Known && array.axes.empty())) {
    refuse(fmt::format("'{}' is not an array with axes", name));
  }
  return array;
}

size_t require_axis(const Variable& array, int64_t axis) {
  if (axis < 0 || static_cast<size_t>(axis) >= array.axes.size()) {
    refuse(fmt::format("'{}' has no axis {}: its declaration has {}", array.name, axis,
                       array.axes.size()));
  }
  return static_cast<size_t>(axis);
}

void require_positive(int64_t value, std::string_view what) {
  if (value < 1) refuse(fmt::format("{} must be at least 1, not {}", what, value));
}

/// Applies `change` to each access to one of `arrays`, all of which must have full subscripts.
Kernel rewrite_subscripts(const Kernel& kernel, const NameSet& arrays,
                          const OccurrenceChange& change) {
  for (const Statement& statement : kernel.statements) {
    if (statement.kind != Statement::Kind::Code) continue;
    for (const Name array : (statement.code_reads | written_names(statement)) & arrays) {
      refuse(fmt::format("cannot reshape '{}': the code of statement '{}' uses it", array,
                         statement.name));
    }
  }
  return rewrite_occurrences(kernel, arrays, [&](const Expr& node, const Occurrence& place) {
    if (!node.is(ExprKind::Subscript) ||
        node->operands.size() != kernel.find_variable(node->name)->axes.size()) {
      refuse(fmt::format("cannot reshape '{}': an access does not have one index for each axis",
                         node->name),
             {.span = node->span});
    }
    return change(node, place);
  });
}

/// Whether a temporary has a flat offset, which would mean another element in another layout.
bool has_flat_access(const Kernel& kernel, const Variable& array) {
  bool found = false;
  if (!array.is_temporary() || array.axes.size() < 2) return found;
  for_each_occurrence(kernel, {array.name}, [&](const Expr& node, const Occurrence& /*place*/) {
    found = found || node.is(ExprKind::Linear);
  });
  return found;
}

void put_layout(Kernel& kernel, Variable array) {
  if (has_flat_access(kernel, array) &&
      strides_of(array) != strides_of(*kernel.find_variable(array.name))) {
    refuse(fmt::format("cannot lay '{}' out anew: it is accessed by a flat offset", array.name),
           {.fix = "give that access one index for each axis"});
  }
  kernel.put_variable(std::move(array));
}

Expr from_base(const Kernel& kernel, const Expr& index, const Axis& axis) {
  return axis.base ? widened_index(kernel, index) - axis.base : index;
}

Variable with_split_axis(const Variable& array, size_t at, int64_t count, bool c_order) {
  Variable result = array;
  const Axis& whole = array.axes[at];
  Axis inner{.extent = Expr::integer(count), .layout = whole.layout};
  Axis outer{.layout = {.kind = whole.layout.kind}};
  if (whole.extent) {
    const Expr padded = whole.extent + Expr::integer(count - 1);
    outer.extent = simplify_index(Expr::make(ExprKind::FloorDivide, {padded, inner.extent}));
  }
  if (!whole.name.empty()) {
    outer.name = whole.name.str() + "_outer";
    inner.name = whole.name.str() + "_inner";
  }
  if (whole.layout.kind == AxisLayout::Kind::Stride) {
    outer.layout.stride = inner.extent * whole.layout.stride;
  } else if (whole.layout.kind == AxisLayout::Kind::Nested) {
    for (Axis& other : result.axes) other.layout.level += other.layout.level > whole.layout.level;
    outer.layout.level = whole.layout.level + 1;
  } else {
    refuse(fmt::format("axis {} of '{}' is tagged '{}', and cannot be split", at, array.name,
                       to_string(whole.layout)),
           {.fix = "split it before tagging it"});
  }
  if (!array.initializer.empty() && (!c_order || evaluate(whole.extent).value_or(1) % count != 0)) {
    refuse(fmt::format("'{}' has an initializer, so it splits only evenly, and in C order",
                       array.name));
  }
  result.axes[at] = c_order ? inner : outer;
  result.axes.insert(result.axes.begin() + static_cast<ptrdiff_t>(at), c_order ? outer : inner);
  return result;
}

void require_joinable(const Variable& first, const Variable& other, size_t along) {
  const auto differ = [&](const char* what) {
    refuse(
        fmt::format("cannot join '{}' and '{}': they differ in {}", first.name, other.name, what));
  };
  if (first.role != other.role) differ("being an argument");
  if (first.type != other.type) differ("type");
  if (first.space != other.space) differ("address space");
  if (first.axes.size() != other.axes.size()) differ("their number of axes");
  for (size_t i = 0; i < first.axes.size(); ++i) {
    const Axis& axis = other.axes[i];
    if (!axis.extent || axis.layout.kind != AxisLayout::Kind::Nested ||
        !other.base_storage.empty() || !other.initializer.empty()) {
      refuse(
          fmt::format("cannot join '{}': it must be dense and of known shape, with no "
                      "initializer or base storage",
                      other.name));
    }
    if (i != along && !simplify_index(axis.extent - first.axes[i].extent).is_integer(0)) {
      differ("the length of another axis");
    }
  }
}

}  // namespace

Kernel tag_array_axes(const Kernel& kernel, const std::vector<Name>& arrays,
                      std::string_view tags) {
  Kernel result = kernel;
  for (const Name name : arrays) {
    Variable array = require_array(kernel, name);
    array.axes = with_axis_tags(std::move(array.axes), tags);
    int vector_axes = 0;
    for (const Axis& axis : array.axes) {
      if (axis.layout.kind != AxisLayout::Kind::Vector) continue;
      if (++vector_axes > 1 || array.type.is_vector()) {
        refuse(fmt::format("'{}' can have only one vector axis", name));
      }
    }
    put_layout(result, std::move(array));
  }
  return result;
}

Kernel set_array_axis_names(const Kernel& kernel, const std::vector<Name>& arrays,
                            const std::vector<Name>& names) {
  Kernel result = kernel;
  for (const Name name : arrays) {
    Variable array = require_array(kernel, name);
    if (array.axes.size() != names.size() || NameSet(names).size() != names.size()) {
      refuse(fmt::format("'{}' needs {} different names for its axes, not {}", name,
                         array.axes.size(), quoted_list(names)));
    }
    for (size_t i = 0; i < names.size(); ++i) array.axes[i].name = names[i];
    result.put_variable(std::move(array));
  }
  return result;
}

Kernel split_array_axis(const Kernel& kernel, const std::vector<Name>& arrays, int64_t axis,
                        int64_t count, Variable::Order order) {
  require_positive(count, "the length of the new axis");
  const bool c_order = order != Variable::Order::Fortran;
  std::vector<Variable> reshaped;
  for (const Name name : arrays) {
    const Variable& array = require_array(kernel, name);
    reshaped.push_back(with_split_axis(array, require_axis(array, axis), count, c_order));
  }
  if (count == 1) return kernel;

  const IterationSpaces spaces(kernel);
  const auto at = static_cast<size_t>(axis);
  struct Halves {
    NameSet inames;
    Expr outer;
    Expr inner;
  };
  std::unordered_map<Expr, Halves, MemberHash> known;
  const auto halves_of = [&](const Expr& index, const NameSet& inames) -> Halves {
    const std::optional<Affine> value = to_affine(index, spaces.affine_names());
    if (!value) {
      return {inames, Expr::make(ExprKind::FloorDivide, {index, Expr::integer(count)}),
              Expr::make(ExprKind::Remainder, {index, Expr::integer(count)})};
    }
    const Affine block = poly::simplify(floor_div(*value, count), spaces.context(inames));
    return {inames, to_expr(block), to_expr(*value - block * count)};
  };
  const auto split_index = [&](const Expr& node, const Occurrence& place) {
    const Expr index = from_base(kernel, node[at], kernel.find_variable(node->name)->axes[at]);
    Halves& halves = known[index];
    if (!halves.outer || halves.inames != place.inames) halves = halves_of(index, place.inames);
    const auto& [inames, outer, inner] = halves;
    std::vector<Expr> indices = node->operands;
    indices[at] = c_order ? inner : outer;
    indices.insert(indices.begin() + axis, c_order ? outer : inner);
    return node.with_operands(std::move(indices));
  };
  Kernel result = rewrite_subscripts(kernel, NameSet(arrays), split_index);
  for (Variable& array : reshaped) result.put_variable(std::move(array));
  return result;
}

NameSet inames_indexing(const Kernel& kernel, Name array, int64_t axis) {
  const size_t at = require_axis(require_array(kernel, array), axis);
  NameSet inames;
  for_each_occurrence(kernel, {array}, [&](const Expr& node, const Occurrence& place) {
    if (!node.is(ExprKind::Subscript) || at >= node->operands.size()) return;
    const Expr index = place.resolve(kernel, node[at]);
    if (index.is(ExprKind::Variable) && place.inames.contains(index->name))
      inames.insert(index->name);
  });
  return inames;
}

Kernel add_padding(const Kernel& kernel, Name array, int64_t axis, int64_t multiple) {
  require_positive(multiple, "the alignment");
  Variable padded = require_array(kernel, array);
  AxisLayout& layout = padded.axes[require_axis(padded, axis)].layout;
  if (layout.kind != AxisLayout::Kind::Nested) {
    refuse(fmt::format("axis {} of '{}' is tagged '{}', and cannot be padded", axis, array,
                       to_string(layout)),
           {.fix = "state the padded stride in its tag"});
  }
  layout.pad_to = std::lcm(layout.pad_to, multiple);
  Kernel result = kernel;
  put_layout(result, std::move(padded));
  return result;
}

int64_t find_padding_multiple(const Kernel& kernel, Name array, int64_t axis, int64_t multiple,
                              double allowed_waste) {
  require_positive(multiple, "the alignment");
  const Variable& variable = require_array(kernel, array);
  const int64_t stride = evaluate(strides_of(variable)[require_axis(variable, axis)]).value_or(0);
  if (stride < 1) refuse(fmt::format("axis {} of '{}' has no constant stride", axis, array));
  for (int64_t steps = 1;; ++steps) {
    const int64_t size = steps * stride;
    const int64_t waste = (multiple - size % multiple) % multiple;
    if (waste == 0 || static_cast<double>(waste) <= allowed_waste * static_cast<double>(size)) {
      return steps;
    }
  }
}

Kernel add_padding_to_avoid_bank_conflicts(const Kernel& kernel) {
  Kernel result = kernel;
  const Kernel placed = infer_address_spaces(kernel);
  for (Variable temporary : kernel.temporaries) {
    const auto is_nested = [](const Axis& axis) {
      return axis.layout.kind == AxisLayout::Kind::Nested;
    };
    if (placed.temporaries.at(temporary.name).space != AddressSpace::Local ||
        !temporary.initializer.empty() || !temporary.base_storage.empty() ||
        std::count_if(temporary.axes.begin(), temporary.axes.end(), is_nested) < 2 ||
        has_flat_access(kernel, temporary)) {
      continue;
    }
    for (Axis& axis : temporary.axes) {
      const std::optional<int64_t> length = evaluate(axis.extent);
      if (length && is_nested(axis) && axis.layout.level == 0) {
        axis.extent = Expr::integer(*length + 1 - *length % 2);
      }
    }
    result.put_variable(std::move(temporary));
  }
  return result;
}

Kernel change_arg_to_image(const Kernel& kernel, Name argument) {
  Variable image = require_array(kernel, argument);
  if (image.is_temporary() || image.axes.empty() || image.axes.size() > 3) {
    refuse(fmt::format("'{}' is not an argument with one to three axes", argument));
  }
  image.role = Variable::Role::Image;
  image.offset = {};
  image.auto_offset = false;
  Kernel result = kernel;
  result.put_variable(std::move(image));
  return result;
}

Kernel concatenate_arrays(const Kernel& kernel, const std::vector<Name>& arrays, Name joined,
                          int64_t axis) {
  const NameSet parts(arrays);
  if (parts.empty() || parts.size() != arrays.size()) refuse("list each array to join once");
  const Kernel typed = infer_types(kernel);
  Variable whole = require_array(typed, arrays[0]);
  const size_t along = require_axis(whole, axis);
  NameMap<Expr> starts;
  Expr length = Expr::integer(0);
  for (const Name name : arrays) {
    const Variable& part = require_array(typed, name);
    require_joinable(whole, part, along);
    if (part.is_temporary() && !part.type.is_known() && arrays.size() > 1) {
      refuse(fmt::format("cannot join '{}': its type is not known yet", name),
             {.fix = "give the arguments types with add_dtypes"});
    }
    starts[name] = length;
    length = simplify_index(length + part.axes[along].extent);
    whole.for_atomic = whole.for_atomic || part.for_atomic;
  }
  whole.name = claim_name(kernel, joined, "concatenated_array");
  if (arrays.size() > 1) std::erase(whole.tags, Tag{distinct_tag});
  whole.is_input = whole.is_output = std::nullopt;
  whole.axes[along].extent = length;
  for (Axis& each : whole.axes) each.base = {};

  Kernel result = rewrite_subscripts(kernel, parts, [&](const Expr& node, const Occurrence&) {
    std::vector<Expr> indices;
    for (const Axis& each : kernel.find_variable(node->name)->axes) {
      indices.push_back(from_base(kernel, node[indices.size()], each));
    }
    const Expr& start = starts.at(node->name);
    if (!start.is_integer(0)) indices[along] = start + widened_index(kernel, indices[along]);
    return node.with_operands(std::move(indices)).with_name(whole.name);
  });
  NameMap<Name> renamed;
  for (const Name name : arrays) renamed[name] = whole.name;
  for (const Variable& temporary : kernel.temporaries)
    result.temporaries.edit(temporary.name,
                            [&](Variable& each) { follow_renaming(each, renamed); });
  Table<Variable>& table = whole.is_temporary() ? result.temporaries : result.arguments;
  table.replace(arrays[0], {whole});
  table.remove_if([&](const Variable& each) { return parts.contains(each.name); });
  return result;
}

}  // namespace polyloom
