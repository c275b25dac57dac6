// The statements of a launcher: the checks, the temporaries and the launches.

#include "launcher/host_function.hpp"

#include <algorithm>

#include "analysis/sizes.hpp"
#include "emit/library.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "launcher/platform.hpp"
#include "runtime/plan.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// Either a function, which checks for overflow if it takes `&pl_this`, or an operator.
std::string_view host_pattern(ExprKind kind) {
  using enum ExprKind;
  static constexpr std::pair<ExprKind, std::string_view> patterns[] = {
      {Sum, "pl_add(&pl_this, {}, {})"},
      {Product, "pl_mul(&pl_this, {}, {})"},
      {Negate, "pl_mul(&pl_this, -1, {})"},
      {FloorDivide, "pl_div(&pl_this, {}, {})"},
      {Quotient, "pl_div(&pl_this, {}, {})"},
      {Remainder, "pl_mod(&pl_this, {}, {})"},
      {Residue, "pl_mod(&pl_this, {}, {})"},
      {Power, "pl_pow(&pl_this, {}, {})"},
      {ShiftLeft, "pl_shift_left(&pl_this, {}, {})"},
      {ShiftRight, "pl_shift_right(&pl_this, {}, {})"},
      {Minimum, "pl_min({}, {})"},
      {Maximum, "pl_max({}, {})"},
      {BitAnd, "({} & {})"},
      {BitOr, "({} | {})"},
      {BitXor, "({} ^ {})"},
      {BitNot, "~{}"},
      {Less, "({} < {})"},
      {LessEqual, "({} <= {})"},
      {Greater, "({} > {})"},
      {GreaterEqual, "({} >= {})"},
      {Equal, "({} == {})"},
      {NotEqual, "({} != {})"},
      {And, "({} && {})"},
      {Or, "({} || {})"},
      {Not, "!{}"},
      {Conditional, "({} ? {} : {})"},
      {Cast, "{}"},
  };
  for (const auto& [listed, pattern] : patterns) {
    if (listed == kind) return pattern;
  }
  return {};
}

class HostWriter {
 public:
  HostWriter(const GeneratedCode& code, const Launcher& launcher, const LauncherOptions& options)
      : code_(code),
        kernel_(code.kernel),
        launcher_(launcher),
        options_(options),
        platform_(platform_of(launcher.language)) {}

  std::string write() && {
    line(fmt::format("pl_call pl_this = {{0, 0, 0, {}}};",
                     platform_.stream.empty() ? "NULL" : launcher_.parameters.back().name));
    for (size_t i = 0; i < kernel_.arguments.size(); ++i) {
      add_argument(kernel_.arguments[i], launcher_.parameters[i].name);
    }
    check_sizes();
    for (const Requirement& requirement : code_.requirements) {
      line(host_comment(requirement.description));
      line(fmt::format("pl_require(&pl_this, {}, POLYLOOM_BROKEN_REQUIREMENT);",
                       integer(requirement.condition)));
    }
    check_arrays();
    allocate_temporaries(code_.host);
    const bool is_one_launch = code_.host.size() == 1 && !code_.host[0].function.empty();
    if (is_one_launch) {
      write_launch(code_.host[0]);
    } else {
      line("// A first pass launches nothing, so that a call that is refused has no effect.");
      open("for (pl_this.is_rehearsal = 1; pl_this.is_rehearsal >= 0; --pl_this.is_rehearsal) {");
      write_steps(code_.host);
      close();
    }
    for (const std::string& name : temporaries_) line("pl_release(&pl_this, " + name + ");");
    line("return pl_this.status;");
    return std::move(text_);
  }

 private:
  /// What a launch passes for a name.
  struct Passed {
    std::string address;
    std::string size;
  };

  void line(std::string_view text) { text_.append(2 * depth_, ' ').append(text).push_back('\n'); }
  void open(std::string_view text) {
    line(text);
    ++depth_;
  }
  void close() {
    --depth_;
    line("}");
  }

  void pass(Name name, const std::string& variable) {
    passed_[name] = {"(void *)&" + variable, "sizeof " + variable};
  }

  void add_argument(const Variable& argument, const std::string& name) {
    const DType& type = argument.type;
    pass(argument.name, name);
    if (argument.role != Variable::Role::Value) return;
    if (is_composite(type)) {
      passed_[argument.name] = {"(void *)" + name, std::to_string(type.size())};
      line(fmt::format("pl_require(&pl_this, {} != NULL, POLYLOOM_BAD_ARRAY);", name));
    } else if (type.is_integer() || type.is_bool()) {
      integers_[argument.name] = type.kind == DType::Kind::Int ? name : "(int64_t)" + name;
    }
  }

  [[nodiscard]] bool is_computable(const Expr& expr) const {
    return expr && !any_node(expr, [&](const Expr& node) {
             if (node.is(ExprKind::Variable)) return !integers_.contains(node->name);
             return !node.is(ExprKind::Integer) && host_pattern(node->kind).empty();
           });
  }

  /// In 64 bits. Null stands for 1.
  [[nodiscard]] std::string integer(const Expr& expr) const {
    if (!expr) return "1";
    if (!is_computable(expr)) {
      throw Error(ErrorKind::StaticValue,
                  fmt::format("'{}' must be known before the kernel runs", to_string(expr)),
                  {.span = expr->span, .fix = "state it in terms of integer value arguments"});
    }
    if (const auto constant = evaluate(expr)) {
      return *constant == INT64_MIN ? "INT64_MIN" : std::to_string(*constant);
    }
    if (expr.is(ExprKind::Variable)) return integers_.at(expr->name);
    const auto pattern = fmt::runtime(host_pattern(expr->kind));
    std::string text = integer(expr[0]);
    if (expr.is(ExprKind::Conditional)) {
      return fmt::format(pattern, text, integer(expr[1]), integer(expr[2]));
    }
    if (expr.is(ExprKind::Negate) || expr.is(ExprKind::Not) || expr.is(ExprKind::BitNot)) {
      return fmt::format(pattern, text);
    }
    for (size_t i = 1; i < expr->operands.size(); ++i) {
      text = fmt::format(pattern, text, integer(expr[i]));
    }
    return text;
  }

  /// Where an executor would generate code with wider indices.
  void check_sizes() {
    const NameSet sizes = size_names(kernel_);
    const NameMap<SizeLimits> limits = size_limits(kernel_);
    const NameSet narrowed = code_.promises.small_arrays    ? sizes
                             : kernel_.index_type.bits < 64 ? sizes_without_offsets()
                                                            : NameSet();
    for (const Variable& argument : kernel_.arguments) {
      if (!sizes.contains(argument.name) || !integers_.contains(argument.name)) continue;
      const std::string& size = integers_.at(argument.name);
      if (argument.type == uint64) {
        line(fmt::format("pl_require(&pl_this, {} >= 0, POLYLOOM_TOO_LARGE);", size));
      }
      const auto [narrow, wide] = limits.at(argument.name);
      const int64_t limit =
          argument.type.bits < 64 || narrowed.contains(argument.name) ? narrow : wide;
      if (limit < INT64_MAX) line(fmt::format("pl_require_below(&pl_this, {}, {});", size, limit));
    }
  }

  /// A value that is only an offset never meets a loop variable.
  [[nodiscard]] NameSet sizes_without_offsets() const {
    Kernel rest = kernel_;
    for (const Variable& array : kernel_.arguments) {
      rest.arguments.edit(array.name, [](Variable& edited) { edited.offset = {}; });
    }
    return size_names(rest);
  }

  /// A `pl_array`. What has no known size counts as its first element.
  [[nodiscard]] std::string describe(const Variable& array, const std::string& name) {
    const bool is_table = array.is_pointer_table();
    const std::vector<Expr> strides = strides_of(array);
    std::vector<std::string> axes;
    bool is_sized = array.shape == Variable::Shape::Known && array.role != Variable::Role::Image;
    bool is_strided = false;
    for (size_t i = 0; i < (is_table ? 1 : array.axes.size()); ++i) {
      const Axis& axis = array.axes[i];
      if (axis.layout.kind == AxisLayout::Kind::Vector) continue;
      const Expr stride = is_table ? Expr::integer(1) : strides[i];
      const bool is_known = is_computable(axis.extent) && is_computable(stride);
      is_sized = is_sized && is_known;
      if (!is_known) continue;
      is_strided =
          is_strided || (axis.layout.kind == AxisLayout::Kind::Stride && !evaluate(stride));
      axes.insert(axes.end(), {integer(axis.extent), integer(stride)});
    }
    std::vector<std::string> flags;
    if (!is_sized) flags.emplace_back("pl_unsized");
    if (is_strided && code_.written.contains(array.name) && options_.checks_overlap) {
      flags.emplace_back("pl_strided");
    }
    if (code_.promises.small_arrays) flags.emplace_back("pl_small");
    if (code_.promises.aligned_arrays && !is_table) flags.emplace_back("pl_aligned");
    if (array.role == Variable::Role::Image) axes.clear();
    if (!axes.empty())
      line(fmt::format("const int64_t pl_axes_{}[] = {{{}}};", name, join(axes, ", ")));
    constexpr int64_t address_size = 8;
    return fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}", name,
                       flags.empty() ? "0" : join(flags, " | "), axes.size() / 2,
                       is_table ? address_size : storage_type(array).size(),
                       is_table ? address_size : runtime::required_alignment(array),
                       !is_table && is_computable(array.offset) ? integer(array.offset) : "0",
                       axes.empty() ? "NULL" : "pl_axes_" + name);
  }

  void check_arrays() {
    std::vector<std::string> written;
    std::vector<std::string> arrays;
    for (size_t i = 0; i < kernel_.arguments.size(); ++i) {
      const Variable& array = kernel_.arguments[i];
      if (array.role == Variable::Role::Value) continue;
      const bool is_written = code_.written.contains(array.name) && !array.is_pointer_table();
      (is_written ? written : arrays).push_back(describe(array, launcher_.parameters[i].name));
    }
    arrays.insert(arrays.begin(), written.begin(), written.end());
    if (arrays.empty()) return;
    line("const pl_array pl_arrays[] = {");
    for (const std::string& array : arrays) line("    " + array + ",");
    line("};");
    const bool separates = options_.checks_overlap && code_.promises.disjoint_arrays;
    line(fmt::format("pl_place pl_places[{}];", arrays.size()));
    line(fmt::format("pl_check_all(&pl_this, pl_arrays, pl_places, {}, {});", arrays.size(),
                     separates ? written.size() : 0));
  }

  void allocate_temporaries(const std::vector<HostStep>& steps) {
    constexpr int64_t widest_vector = 128;
    for (const HostStep& step : steps) {
      allocate_temporaries(step.body);
      for (const Name name : step.arguments) {
        const Variable* temporary = kernel_.temporaries.find(name);
        if (temporary == nullptr || passed_.contains(name)) continue;
        const std::string& variable =
            temporaries_.emplace_back(fmt::format("pl_temporary_{}", temporaries_.size()));
        const std::string count = integer(runtime::allocated_size(*temporary));
        if (code_.promises.small_arrays)
          line("pl_require_below(&pl_this, " + count + ", 1 << 30);");
        line(fmt::format("void *{} = pl_allocate(&pl_this, {}, {}, {});  {}", variable, count,
                         storage_type(*temporary).size(),
                         std::max(temporary->alignment, widest_vector), host_comment(name.str())));
        pass(name, variable);
      }
    }
  }

  void write_steps(const std::vector<HostStep>& steps) {
    for (const HostStep& step : steps) {
      if (step.function.empty()) {
        write_loop(step);
        continue;
      }
      open("{");
      write_launch(step);
      close();
    }
  }

  void write_loop(const HostStep& loop) {
    const std::string count = fmt::format("pl_count_{}", depth_);
    const std::string iname = fmt::format("pl_iname_{}", depth_);
    open(fmt::format("for (int64_t {0} = {1}; {0} <= {2} && !pl_this.status; ++{0}) {{", count,
                     integer(loop.first), integer(loop.last)));
    line(fmt::format("const {0} {1} = ({0}){2};  {3}", host_type(kernel_.index_type), iname, count,
                     host_comment(loop.iname.str())));
    line(fmt::format("pl_require(&pl_this, {} == {}, POLYLOOM_TOO_LARGE);", iname, count));
    integers_[loop.iname] = count;
    pass(loop.iname, iname);
    write_steps(loop.body);
    integers_.erase(loop.iname);
    close();
  }

  void write_launch(const HostStep& launch) {
    std::vector<std::string> addresses;
    std::vector<std::string> sizes;
    for (const Name name : launch.arguments) {
      addresses.push_back(passed_.at(name).address);
      sizes.push_back(passed_.at(name).size);
    }
    const bool needs_sizes = !platform_.buffer.empty() && !sizes.empty();
    line(fmt::format("void *pl_values[] = {{{}}};",
                     addresses.empty() ? "NULL" : join(addresses, ", ")));
    if (needs_sizes) line(fmt::format("const size_t pl_sizes[] = {{{}}};", join(sizes, ", ")));
    const auto triple = [&](const std::array<Expr, 3>& counts) {
      return fmt::format("{{{}, {}, {}}}", integer(counts[0]), integer(counts[1]),
                         integer(counts[2]));
    };
    line("const pl_work pl_step = {");
    line(fmt::format("    {},", triple(launch.groups)));
    line(fmt::format("    {}, {}, {}, pl_values, {}}};", triple(launch.lanes),
                     launch.dynamic_local_bytes, addresses.size(),
                     needs_sizes ? "pl_sizes" : "NULL"));
    line(fmt::format("pl_launch(&pl_this, {}, &pl_step);",
                     fmt::format(fmt::runtime(platform_.function), launch.function,
                                 "pl_source_" + launcher_.name)));
  }

  const GeneratedCode& code_;
  const Kernel& kernel_;
  const Launcher& launcher_;
  const LauncherOptions& options_;
  const Platform& platform_;
  NameMap<std::string> integers_;  ///< The text of each name that sizes may depend on.
  NameMap<Passed> passed_;
  std::vector<std::string> temporaries_;
  std::string text_;
  size_t depth_ = 1;
};

}  // namespace

std::string host_type(const DType& type) {
  if (type == float32 || type == float64) return type == float32 ? "float" : "double";
  return fmt::format("{}int{}_t", type.kind == DType::Kind::Int ? "" : "u", type.bits);
}

std::string host_comment(std::string_view text) {
  std::string comment = "// " + std::string(text);
  // A backslash, or the trigraph for one, would continue the comment on the next line.
  std::replace_if(
      comment.begin(), comment.end(),
      [](char c) { return c == '\n' || c == '\r' || c == '\\' || c == '?'; }, ' ');
  return comment;
}

std::string launcher_body(const GeneratedCode& code, const Launcher& launcher,
                          const LauncherOptions& options) {
  return HostWriter(code, launcher, options).write();
}

}  // namespace polyloom
