// Reading and writing variables, elements, lanes and pixels.

#include <algorithm>
#include <bit>

#include "analysis/functions.hpp"
#include "emit/expressions.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "lower/loop_tree.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

bool is_place(const Expr& expr) {
  if (expr.is(ExprKind::Member) || expr.is(ExprKind::Lane)) return is_place(expr[0]);
  return expr.is(ExprKind::Linear) || (expr.is(ExprKind::Variable) && !is_verbatim(expr));
}

/// Whether `access` is a vector of consecutive elements.
bool spans_elements(const Expr& access, Symbols& symbols) {
  return access.is(ExprKind::Linear) && access->type.is_vector() &&
         !symbols.use(access->name).type.is_vector();
}

bool is_same_in_all_lanes(const Expr& target, Symbols& symbols) {
  return !any_node(target, [&](const Expr& node) {
    const Symbol* symbol = node.is_access() ? symbols.find(node->name) : nullptr;
    return symbol != nullptr && symbol->is_varying;
  });
}

/// Whether it is built from the gang's loop variable and uniform values by sums and products alone.
bool is_linear_in_lanes(const Expr& index, Symbols& symbols) {
  if (is_same_in_all_lanes(index, symbols)) return true;
  if (index.is(ExprKind::Variable)) return symbols.use(index->name).is_lane;
  const bool widens = index.is(ExprKind::Cast) && index->type.bits > index[0]->type.bits;
  return (widens || index.is(ExprKind::Sum) || index.is(ExprKind::Product) ||
          index.is(ExprKind::Negate)) &&
         std::all_of(index->operands.begin(), index->operands.end(),
                     [&](const Expr& operand) { return is_linear_in_lanes(operand, symbols); });
}

/// Whether the one term of `sum` that is no literal is `term`, and that is a negative multiple.
bool is_sole_negative_multiple(const Expr& sum, const Expr& term) {
  const auto is_literal = [](const Expr& each) { return evaluate(each).has_value(); };
  const Expr multiple = is_literal(term) ? Expr() : subtracted_by(term);
  return multiple.is(ExprKind::Product) && evaluate(multiple[0]).value_or(0) > 1 &&
         std::ranges::count_if(sum->operands, is_literal) + 1 == std::ssize(sum->operands);
}

bool is_uneven_remainder(const Expr& node) {
  return (node.is(ExprKind::Remainder) || node.is(ExprKind::Residue)) &&
         node[1].is(ExprKind::Integer) &&
         !std::has_single_bit(static_cast<uint64_t>(node[1]->integer));
}

Expr element_of(const Expr& access, const Expr& lane) {
  const Expr& first = access[0];
  const Expr offset =
      lane.is_integer(0)
          ? first
          : Expr::make(ExprKind::Sum, {first, converted(lane, first->type)}, first->type);
  std::vector<Expr> operands = access->operands;
  operands[0] = offset;
  return access.with_operands(std::move(operands)).with_type(access->type.element());
}

}  // namespace

// ISPC (1.17) takes an index such as `(i + 1) & 31` for consecutive, and loads past the wrap. It
// cannot see through an operand that is 0 only at run time.
std::string ExprPrinter::subscript(const Expr& offset) {
  if (dialect_.uniform.empty() || is_linear_in_lanes(offset, symbols_)) return index(offset);
  return index(offset, Binding::Unary) + " ^ (taskCount >> 31)";
}

// NVIDIA's compiler (CUDA 13.0) takes two parts of a 32-bit offset for positive that are not: the
// `-5*i` of `9 - 5*i`, and what is left of `i % 3` once it has moved a constant into the address.
Expr ExprPrinter::shielded(const Expr& offset, bool is_global) {
  const auto hidden = [&](const Expr& part) {
    return verbatim(library_.call("opaque", int32, {index(part)}), int32);
  };
  return rewrite(offset, [&](const Expr& node) {
    if (node->type != int32) return node;
    if (is_global && is_uneven_remainder(node)) return hidden(node);
    if (!node.is(ExprKind::Sum)) return node;
    return map_operands(node, [&](const Expr& term) {
      return is_sole_negative_multiple(node, term) ? hidden(term) : term;
    });
  });
}

Phrase ExprPrinter::place(const Expr& target) {
  if (is_verbatim(target)) return {target->name.str()};
  if (target.is(ExprKind::Lane)) return lane(target, true);
  if (target.is(ExprKind::Member)) {
    return {place(target[0]).operand(Binding::Postfix) + "." +
            library_.field(target[0]->type, target->name)};
  }
  const Symbol& symbol = symbols_.use(target->name);
  if (!symbol.is_array) return {symbol.text};
  if (target->operands.empty()) return {symbol.text + "[0]"};
  // NVIDIA's compiler (CUDA 13.0) can misplace a store when it strength-reduces a signed offset
  // with a variable stride across a branch. It leaves alone arithmetic that may wrap, but
  // then keeps a quarter as many of a loop's loads under way.
  const auto has_variable_stride = [](const Expr& node) {
    return node.is(ExprKind::Product) &&
           std::count_if(node->operands.begin(), node->operands.end(),
                         [](const Expr& factor) { return !factor.is(ExprKind::Integer); }) > 1;
  };
  const auto advances_without_branch = [&](const Expr& node) {
    const Symbol* loop = node.is(ExprKind::Variable) ? symbols_.find(node->name) : nullptr;
    return loop != nullptr && loop->is_straight_loop;
  };
  const bool may_wrap = symbol.is_written_on_device && any_node(target[0], has_variable_stride) &&
                        !any_node(target[0], advances_without_branch);
  std::string array = symbol.text;
  if (target->operands.size() == 2) {
    array = fmt::format(fmt::runtime(dialect_.table_entry), library_.type(symbol.type),
                        array + "[" + subscript(target[1]) + "]");
  }
  const Expr offset = library_.may_reach_nvidia() && !target[0]->operands.empty()
                          ? shielded(target[0], symbol.space == AddressSpace::Global)
                          : target[0];
  return {array + "[" + (may_wrap ? value(offset) : subscript(offset)) + "]"};
}

std::string ExprPrinter::address(const Expr& target) {
  if (!target.is(ExprKind::Lane) || spans_elements(target[0], symbols_)) {
    return "&" + place(target).text;
  }
  return fmt::format("({}{} *){} + {}",
                     library_.qualifier(symbols_.use(accessed(target)->name).space),
                     library_.type(target->type), address(target[0]),
                     print_as(target[1], true).operand(Binding::Multiplicative));
}

Phrase ExprPrinter::load(const Expr& access) {
  if (access.is(ExprKind::Subscript)) return image_access(access, {});
  if (!is_verbatim(access) && symbols_.find(access->name) == nullptr) {
    if (const auto foreign = find_extension_symbol(kernel_, access->name)) {
      library_.require(dialect_.foreign_needs);
      return {"(" + foreign->name_in_target + ")"};
    }
  }
  if (std::optional<std::string> moved = move_vector(access, {})) {
    return {*std::move(moved), Binding::Unary};
  }
  if (!spans_elements(access, symbols_)) return place(access);
  std::vector<Expr> elements;
  for (int lane = 0; lane < access->type.lanes; ++lane) {
    elements.push_back(element_of(access, Expr::integer(lane, int32)));
  }
  return vector_literal(Expr::make(ExprKind::Lanes, std::move(elements), access->type));
}

std::string ExprPrinter::store(const Expr& target, const Expr& value) {
  const Expr stored = converted(value, target->type);
  if (target.is(ExprKind::Subscript)) return image_access(target, stored).text;
  if (std::optional<std::string> moved = move_vector(target, stored)) return *std::move(moved);
  if (!spans_elements(target, symbols_)) {
    // ISPC stores a varying value only through a varying address.
    const bool is_shared = !dialect_.uniform.empty() && is_same_in_all_lanes(target, symbols_);
    std::string text =
        is_shared ? "(" + address(target) + ")[(varying int32)0]" : place(target).text;
    return text.append(" = ").append(this->value(stored));
  }
  const Expr whole = verbatim("pl_lanes", target->type);
  std::string text =
      "{ const " + library_.type(target->type) + " pl_lanes = " + this->value(stored);
  for (int lane = 0; lane < target->type.lanes; ++lane) {
    text += "; " + store(element_of(target, Expr::integer(lane, int32)), lane_of(whole, lane));
  }
  return text + "; }";
}

/// A load, or a store of `written`, that takes a recipe: the widest that is known to be aligned.
std::optional<std::string> ExprPrinter::move_vector(const Expr& access, const Expr& written) {
  const DType& type = access->type;
  if (!access.is(ExprKind::Linear) || !type.is_vector()) return std::nullopt;
  const Symbol& array = symbols_.use(access->name);
  const bool is_native = is_native_vector(dialect_, type);
  const bool holds_vectors = array.type.is_vector();
  if (holds_vectors ? is_native || array.space == AddressSpace::Private
                    : !std::has_single_bit(type.lanes)) {
    return std::nullopt;
  }

  const std::string plain = written ? "store" : "load";
  const std::string aligned = plain + "_aligned";

  const bool is_aligned = library_.has(aligned, type) &&
                          (holds_vectors ? array.is_aligned : access->tags.contains(aligned_tag));
  // Element by element, a private array stays in registers.
  if (!is_native && array.space == AddressSpace::Private) return std::nullopt;
  if (holds_vectors && !is_aligned) return std::nullopt;
  std::vector<std::string> operands = {address(access) + (holds_vectors ? ".s[0]" : "")};
  if (written) operands.push_back(value(written));
  return library_.call(is_aligned ? aligned : plain, type, operands, array.space);
}

Phrase ExprPrinter::lane(const Expr& expr, bool is_target) {
  const Expr& vector = expr[0];
  const Expr& position = expr[1];
  if (spans_elements(vector, symbols_)) return place(element_of(vector, position));
  const auto whole = [&] {
    return (is_target || is_place(vector) ? place(vector) : print(vector))
        .operand(Binding::Postfix);
  };
  const bool is_native = is_native_vector(dialect_, vector->type);
  if (!is_native || dialect_.indexes_vectors) {
    return {whole() + (is_native ? "[" : ".s[") + subscript(position) + "]"};
  }
  if (position.is(ExprKind::Integer)) return {fmt::format("{}.s{:x}", whole(), position->integer)};
  if (is_target || is_place(vector)) return {"*(" + address(expr) + ")", Binding::Unary};
  return {library_.call("lane", vector->type, arguments(expr))};
}

// The last axis of the array is the image's first.
Phrase ExprPrinter::image_access(const Expr& access, const Expr& written) {
  const DType& pixel = symbols_.use(access->name).type;
  const DType channel = pixel.element();
  const std::vector<Axis>& axes = kernel_.find_variable(access->name)->axes;
  std::vector<Expr> indices;
  Expr chosen_lane;
  for (size_t axis = access->operands.size(); axis-- > 0;) {
    if (axis < axes.size() && axes[axis].layout.kind == AxisLayout::Kind::Vector) {
      chosen_lane = access[axis];
    } else {
      indices.push_back(converted(access[axis], int32));
    }
  }
  const size_t rank = indices.size();
  if (rank < 1 || rank > 3 || pixel.lanes > 4 || (written && chosen_lane) ||
      (channel != float32 && channel != int32 && channel != uint32)) {
    throw Error(ErrorKind::Unsupported, fmt::format("'{}' cannot be an image", access->name),
                {.span = access->span,
                 .fix = "give it 1 to 3 axes of float32, int32 or uint32, and write whole pixels"});
  }

  if (rank == 3) {
    indices.push_back(Expr::integer(0, int32));
    if (written) library_.require("#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable");
  }
  const DType point = int32.with_lanes(static_cast<int64_t>(indices.size()));
  const std::string at =
      print_as(rank == 1 ? indices[0] : Expr::make(ExprKind::Lanes, indices, point), true).text;
  const std::string& image = symbols_.use(access->name).text;
  const char* suffix = channel == float32 ? "f" : channel == int32 ? "i" : "ui";
  if (!written) {
    const std::string read = fmt::format("read_image{}({}, {})", suffix, image, at);
    if (!chosen_lane) return {read + "." + std::string("xyzw", pixel.lanes)};
    const Expr all = verbatim(read, channel.with_lanes(4));
    return lane(Expr::make(ExprKind::Lane, {all, chosen_lane}, channel), false);
  }
  std::string channels = value(written);
  for (int lane = pixel.lanes; lane < 4; ++lane) channels += ", 0";
  return {fmt::format("write_image{}({}, {}, ({})({}))", suffix, image, at,
                      library_.type(channel.with_lanes(4)), channels)};
}

}  // namespace polyloom
