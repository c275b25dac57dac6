// Assignments: plain, atomic, and of several results.

#include <algorithm>

#include "analysis/functions.hpp"
#include "analysis/sub_groups.hpp"
#include "analysis/types_values.hpp"
#include "emit/printer.hpp"
#include "emit/random.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

bool reads_place(const Expr& expr, const Expr& place) {
  return any_node(expr, [&](const Expr& node) { return node == place; });
}

Expr with_place_as(const Expr& expr, const Expr& place, const Expr& replacement) {
  if (expr == place) return replacement;
  return map_operands(expr,
                      [&](const Expr& part) { return with_place_as(part, place, replacement); });
}

/// The `x` of `target = target + x`, or of another operator that hardware may have; else null.
Expr update_operand(const Expr& target, const Expr& value) {
  using enum ExprKind;
  constexpr std::array kinds = {Sum, Minimum, Maximum, BitAnd, BitOr, BitXor};
  if (std::find(kinds.begin(), kinds.end(), value->kind) == kinds.end()) return {};
  std::vector<Expr> others = value->operands;
  const auto found = std::find(others.begin(), others.end(), target);
  if (found == others.end() || others.size() == 1) return {};
  others.erase(found);
  Expr operand = others.size() == 1 ? others[0] : value.with_operands(std::move(others));
  return reads_place(operand, target) ? Expr() : operand;
}

Expr member_of(const Expr& whole, Name member, const DType& type) {
  return Expr({.kind = ExprKind::Member, .name = member, .operands = {whole}, .type = type});
}

Expr part_of(const Expr& number, Name part) {
  return member_of(number, part, real_part_type(number->type));
}

bool has_gaps(const DType& type) {
  if (type.kind != DType::Kind::Struct) return false;
  int64_t filled = 0;
  for (const Record::Field& field : type.record->fields)
    filled += has_gaps(field.type) ? 0 : field.type.size();
  return filled < type.size();
}

}  // namespace

void Printer::print_assignment(const Node& node) {
  if (node.targets.size() != 1) return print_results(node);
  const Expr& target = node.targets[0];
  AddressSpace space = AddressSpace::Private;
  if (node.statement != nullptr && node.statement->atomicity != Atomicity::None) {
    space = symbols_.use(accessed(target)->name).space;
    // In C a group is one thread.
    const bool runs_alone =
        &dialect_ == &c_dialect() && (team_ == nullptr || space == AddressSpace::Local);
    if (runs_alone) space = AddressSpace::Private;
  }
  if (node.statement != nullptr && node.statement->transfer == Transfer::Streaming &&
      can_stream(target)) {
    has_streamed_ = true;
    const std::string value = exprs_.value(converted(node.value, target->type));
    line(library_.call("store_streaming", target->type, {exprs_.address(target), value}) + ";");
  } else if (space == AddressSpace::Private) {
    print_store(target, node.value);
  } else {
    print_atomic(target, converted(node.value, target->type), space);
  }
  print_trace(node);
}

bool Printer::can_stream(const Expr& target) {
  const DType& type = target->type;
  if (!target.is(ExprKind::Linear) || symbols_.use(target->name).type.is_vector() ||
      !std::has_single_bit(type.lanes)) {
    return false;
  }
  return library_.has("store_streaming", type) &&
         (!type.is_vector() || is_native_vector(dialect_, type) ||
          target->tags.contains(aligned_tag));
}

/// Other threads may see streaming stores late, unless theirs ends with a fence.
void Printer::finish_streaming() {
  if (std::exchange(has_streamed_, false) && library_.has("finish_streaming", {}))
    line(library_.call("finish_streaming", {}, {}) + ";");
}

void Printer::print_store(const Expr& target, const Expr& value) {
  // The gaps of a view of some fields hold the other fields.
  if (has_gaps(target->type) &&
      symbols_.use(accessed(target)->name).space == AddressSpace::Global &&
      !mentions(accessed(target)[0], accessed(target)->name)) {
    const Expr whole = hold(value);
    for (const Record::Field& field : target->type.record->fields)
      print_store(member_of(target, field.name, field.type),
                  member_of(whole, field.name, field.type));
    return;
  }
  std::string text = exprs_.store(target, value);
  line(text.starts_with('{') ? text : text.append(";"));
}

Expr Printer::hold(const Expr& value) {
  const std::string name = fmt::format("pl_value_{}", held_values_++);
  const std::string type = library_.type(value->type);
  line(fmt::format("const {} {} = {};", type, name, exprs_.value(value)));
  return verbatim(name, value->type);
}

/// All results are computed before any is stored.
void Printer::print_results(const Node& node) {
  const Expr& call = node.value;
  std::vector<Expr> results;
  if (calls_extension(call)) {
    const Extension::Function function = library_.foreign_function(call);
    std::vector<std::string> arguments;
    for (const Expr& operand : call->operands) arguments.push_back(exprs_.value(operand));
    for (size_t i = 1; i < function.results.size(); ++i) {
      const std::string name = fmt::format("pl_value_{}", held_values_++);
      line(library_.type(function.results[i]) + " " + name + ";");
      arguments.push_back("&" + name);
      results.push_back(verbatim(name, function.results[i]));
    }
    const std::string text = function.name_in_target + "(" + join(arguments, ", ") + ")";
    if (node.targets.empty()) return line(text + ";");
    results.insert(results.begin(), hold(verbatim(text, call->type)));
  } else if (node.targets.empty()) {
    return;  // Built-in functions have no effects.
  } else if (const auto shape = find_matrix_shape(call->name)) {
    const std::string name = fmt::format("pl_value_{}", held_values_++);
    std::vector<std::string> arguments = {name};
    for (const Expr& operand : call->operands) arguments.push_back(exprs_.value(operand));
    line(fmt::format("double {}[{}];", name, shape->of_c()));
    line(library_.call(call->name.str(), float64, arguments) + ";");
    for (int i = 0; i < shape->of_c(); ++i)
      results.push_back(verbatim(fmt::format("{}[{}]", name, i), float64));
  } else if (call->name == Name("make_tuple")) {
    for (const Expr& operand : call->operands) results.push_back(hold(operand));
  } else {
    const Expr counter = hold(call[0]);
    const std::string next = next_counter_function(counter->type, library_, exprs_);
    results = {hold(call.with_operands({counter, call[1]})),
               verbatim(next + "(" + counter->name.str() + ")", counter->type)};
  }
  if (results.size() != node.targets.size()) {
    throw Error(ErrorKind::Type,
                fmt::format("'{}' gives {} values, not {}", call->name, results.size(),
                            node.targets.size()),
                {.span = call->span});
  }
  for (size_t i = 0; i < results.size(); ++i) print_store(node.targets[i], results[i]);
  print_trace(node);
}

void Printer::print_operation(const Node& node) {
  const std::string& recipe = node.value->name.str();
  if (!library_.has(recipe, node.type)) return;
  std::vector<std::string> arguments;
  for (const Expr& place : node.targets) arguments.push_back(exprs_.address(place));
  for (const Expr& operand : node.value->operands) arguments.push_back(exprs_.bound(operand));
  line(library_.call(recipe, node.type, arguments) + ";");
}

void Printer::print_trace(const Node& node) {
  const bool with_values = kernel_.options.trace_assignment_values;
  if (!with_values && !kernel_.options.trace_assignments) return;
  if (!dialect_.has_printf) {
    throw Error(ErrorKind::Unsupported, fmt::format("{} cannot trace assignments", dialect_.name));
  }
  library_.require(dialect_.print_needs);
  for (const Expr& target : node.targets) {
    const Expr& access = accessed(target);
    std::string format = "write " + symbols_.use(access->name).text;
    std::string arguments;
    const auto show = [&](const Expr& number) {
      const bool is_whole = !number->type.is_float();
      format += !is_whole ? "%g" : dialect_.long_suffix.size() == 1 ? "%ld" : "%lld";
      const DType type = is_whole ? int64 : number->type == float16 ? float32 : number->type;
      arguments += ", " + exprs_.value(converted(number, type));
    };
    for (const Expr& index : access->operands) {
      format += "[";
      show(index);
      format += "]";
    }
    if (with_values && target->type.is_number() && !access.is(ExprKind::Subscript)) {
      for (int lane = 0; lane < target->type.lanes; ++lane) {
        const Expr number = lane_of(target, lane);
        format += lane == 0 ? " = " : ", ";
        show(number->type.is_complex() ? part_of(number, "real") : number);
        if (!number->type.is_complex()) continue;
        format += " + 1j*";
        show(part_of(number, "imag"));
      }
    }
    line(fmt::format("printf(\"{}\\n\"{});", format, arguments));
  }
}

void Printer::print_atomic(const Expr& target, const Expr& value, AddressSpace space) {
  const DType& type = target->type;
  if (const Expr operand = update_operand(target, value)) {
    print_update(target, value->kind, operand, space);
  } else if (type.is_vector() && !reads_place(value, target)) {
    const Expr held = hold(value);
    for (int i = 0; i < type.lanes; ++i) print_atomic(lane_of(target, i), lane_of(held, i), space);
  } else if (type == complex128 && !reads_place(value, target)) {
    const Expr held = hold(value);
    for (const char* part : {"real", "imag"}) {
      print_exchange_loop(part_of(target, part), part_of(held, part), space);
    }
  } else {
    print_exchange_loop(target, value, space);
  }
}

/// Lanes and the parts of a complex sum do not affect each other, so each is updated by itself.
void Printer::print_update(const Expr& target, ExprKind kind, const Expr& operand,
                           AddressSpace space) {
  const DType& type = target->type;
  const std::string recipe = "atomic_" + ExprPrinter::operation_name(Expr::make(kind, {}));
  if (library_.has(recipe, type)) {
    const std::string amount = exprs_.value(operand);
    return line(library_.call(recipe, type, {exprs_.address(target), amount}, space) + ";");
  }
  const Expr held = hold(operand);
  if (type.is_vector()) {
    for (int i = 0; i < type.lanes; ++i)
      print_update(lane_of(target, i), kind, lane_of(held, i), space);
  } else if (type.is_complex()) {
    for (const char* part : {"real", "imag"}) {
      print_update(part_of(target, part), kind, part_of(held, part), space);
    }
  } else {
    print_exchange_loop(target, Expr::make(kind, {target, held}, type), space);
  }
}

// Compares bits, so that it ends even if the value is NaN.
void Printer::print_exchange_loop(const Expr& target, const Expr& value, AddressSpace space) {
  const int64_t size = target->type.size();
  if (size > 8 || !std::has_single_bit(static_cast<uint64_t>(size))) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("{} cannot update '{}' of {} atomically in this way", dialect_.name,
                            accessed(target)->name, to_string(target->type)),
                {.span = accessed(target)->span, .fix = "write the update as a sum"});
  }
  const DType word{DType::Kind::UInt, static_cast<uint8_t>(8 * size)};
  const std::string bits = library_.type(word);
  const std::string pointer = fmt::format("{}{} *", library_.qualifier(space), bits);
  open("");
  line(fmt::format("{0}pl_place = ({0})({1});", pointer, exprs_.address(target)));
  line(fmt::format("{} pl_expected, pl_seen = {};", bits,
                   library_.call("atomic_read", word, {"pl_place"}, space)));
  open("do");
  const DType& type = target->type;
  line("pl_expected = pl_seen;");
  line(fmt::format("const {} pl_old = {};", library_.type(type),
                   library_.reinterpret("pl_seen", word, type)));
  const std::string updated = exprs_.value(with_place_as(value, target, verbatim("pl_old", type)));
  line(fmt::format("const {} pl_new = {};", bits, library_.reinterpret(updated, type, word)));
  line("pl_seen = " +
       library_.call("compare_swap", word, {"pl_place", "pl_expected", "pl_new"}, space) + ";");
  --depth_;
  line("} while (pl_seen != pl_expected);");
  close();
}

}  // namespace polyloom
