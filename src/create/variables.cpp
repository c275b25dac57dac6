#include <algorithm>

#include "analysis/functions.hpp"
#include "create/steps.hpp"
#include "ir/affine_expr.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/rewrite.hpp"

namespace polyloom {
namespace create {
namespace {

Variable::Order default_order(const MakeKernelOptions& options) {
  return options.default_order == MakeKernelOptions::Layout::Fortran ? Variable::Order::Fortran
                                                                     : Variable::Order::Default;
}

Variable laid_out(Variable variable, const MakeKernelOptions& options) {
  if (variable.role == Variable::Role::Value) {
    variable.shape = Variable::Shape::Known;
    return variable;
  }
  if (variable.order == Variable::Order::Default && !variable.is_temporary()) {
    variable.order = default_order(options);
  }
  std::vector<Axis>& axes = variable.axes;
  if (std::all_of(axes.begin(), axes.end(),
                  [](const Axis& axis) { return axis.layout == AxisLayout{}; })) {
    const std::vector<Axis> dense = dense_axes(std::vector<Expr>(axes.size()), variable.order);
    for (size_t i = 0; i < axes.size(); ++i) axes[i].layout = dense[i].layout;
  }
  return variable;
}

void declare_in_statement(Kernel& kernel, const StatementDraft& draft) {
  const std::vector<Expr>& targets = draft.statement.targets;
  for (size_t i = 0; i < std::min(draft.declared.size(), targets.size()); ++i) {
    const std::optional<DType>& type = draft.declared[i];
    if (!type) continue;
    const Expr& target = accessed(targets[i]);
    check_new_name(kernel, target->name, target->span);
    kernel.temporaries.put(
        {.name = target->name,
         .role = Variable::Role::Temporary,
         .type = *type,
         .shape = target.is(ExprKind::Variable) ? Variable::Shape::Known : Variable::Shape::Auto,
         .span = target->span});
  }
}

Kernel with_defined_layouts(Kernel kernel, const MakeKernelOptions& options) {
  return rewrite_layouts(std::move(kernel), [&](const Expr& expr) {
    const auto is_defined = [&](const auto& define) { return mentions(expr, define.first); };
    if (std::none_of(options.defines.begin(), options.defines.end(), is_defined)) return expr;
    return simplify_index(parse_expr(with_defines(to_string(expr), options)));
  });
}

/// How a name without a declaration is used.
struct Evidence {
  Span span;
  bool is_array = false;
  bool is_parameter = false;
};

class ArgumentGuesser {
 public:
  ArgumentGuesser(const Kernel& kernel, const MakeKernelOptions& options)
      : kernel_(kernel), options_(options) {}

  void note_parameter(Name name) {
    if (!kernel_.uses_name(name)) evidence_[name].is_parameter = true;
  }

  void note(const Expr& access, bool is_write) {
    const Name name = access->name;
    const bool is_subscripted = !access.is(ExprKind::Variable);
    if (kernel_.find_variable(name) != nullptr) return;
    if (kernel_.uses_name(name)) {
      if (!is_subscripted) return;
      const bool is_rule = kernel_.rules.contains(name);
      throw Error(
          ErrorKind::General,
          fmt::format("'{}' is a {}, not an array", name, is_rule ? "rule" : "loop variable"),
          {.span = access->span, .fix = is_rule ? fmt::format("write {}(...)", name) : ""});
    }
    Evidence& evidence = evidence_[name];
    if (!evidence.span) evidence.span = access->span;
    evidence.is_array = evidence.is_array || is_write || is_subscripted;
  }

  Variable take(Name name) {
    const Evidence evidence = evidence_[name];
    evidence_.erase(name);
    if (evidence.is_array && evidence.is_parameter) {
      throw Error(
          ErrorKind::General,
          fmt::format("'{}' is a size, and is also assigned or subscripted", name),
          {.span = evidence.span, .fix = "declare a computed bound as a temporary, with '<>'"});
    }
    if (!evidence.is_array)
      return {.name = name, .role = Variable::Role::Value, .span = evidence.span};
    return {.name = name,
            .space = AddressSpace::Global,
            .shape = Variable::Shape::Auto,
            .order = default_order(options_),
            .auto_offset = options_.default_auto_offset,
            .span = evidence.span};
  }

  /// A scalar that is not asked for is left alone: an extension may yet define it.
  [[nodiscard]] NameSet rest(const ArgumentList& list) const {
    std::vector<Name> names;
    for (const auto& [name, evidence] : evidence_) {
      const bool is_needed = evidence.is_array || evidence.is_parameter;
      if (is_needed || (list.wants_rest && !find_builtin_symbol(name) &&
                        !find_extension_symbol(kernel_, name))) {
        names.push_back(name);
      }
    }
    NameSet sorted(std::move(names));
    for (const Name name : sorted) {
      if (list.wants_rest || !evidence_.at(name).is_array) continue;
      throw Error(ErrorKind::General, fmt::format("'{}' is not declared", name),
                  {.span = evidence_.at(name).span,
                   .fix = "list it among the arguments, add \"...\" to them, or declare a "
                          "temporary with '<>'"});
    }
    return sorted;
  }

 private:
  const Kernel& kernel_;
  const MakeKernelOptions& options_;
  NameMap<Evidence> evidence_;
};

void check_bound(const Kernel& kernel, Name name, const Domain& domain) {
  const Variable* variable = kernel.find_variable(name);
  if (variable == nullptr) return;
  const bool is_scalar = variable->role == Variable::Role::Value ||
                         (variable->is_temporary() && variable->axes.empty());
  if (is_scalar && (variable->type.is_integer() || !variable->type.is_known())) return;
  throw Error(
      ErrorKind::Type,
      fmt::format("'{}' bounds a loop, so it must be an integer value or scalar temporary", name),
      {.span = domain.span,
       .fix = "store the bound in a temporary, as in '<int32> bound = ...', and name that"});
}

void add_layout_names(const Variable& variable, std::vector<Name>& names) {
  const auto add = [&](const Expr& expr) {
    for (const Name name : free_names(expr)) names.push_back(name);
  };
  if (variable.offset) add(variable.offset);
  for (const Axis& axis : variable.axes) {
    for (const Expr& expr : {axis.extent, axis.base, axis.layout.stride}) add(expr);
  }
}

}  // namespace

ArgumentList declare_variables(Kernel& kernel, const DataPieces& data, const Drafts& drafts,
                               const MakeKernelOptions& options) {
  ArgumentList list;
  for (const DataPieces::Piece& piece : data.items) {
    const Variable* given = std::get_if<Variable>(&piece);
    const std::string_view names =
        given != nullptr ? given->name.str() : std::get<Text>(piece).view();
    for (const Name name : split_names(names)) {
      if (given == nullptr && name.str() == "...") {
        list.wants_rest = true;
        continue;
      }
      check_new_name(kernel, name, given != nullptr ? given->span : Span());
      if (given == nullptr || !given->is_temporary()) list.names.push_back(name);
      if (given == nullptr) continue;
      Variable variable = laid_out(*given, options);
      variable.name = name;
      kernel.put_variable(std::move(variable));
    }
  }
  if (!options.defines.empty()) kernel = with_defined_layouts(std::move(kernel), options);
  for (const StatementDraft& draft : drafts) declare_in_statement(kernel, draft);
  return list;
}

void guess_arguments(Kernel& kernel, const ArgumentList& list, const std::vector<Uses>& uses,
                     std::vector<Name> parameters, const MakeKernelOptions& options) {
  ArgumentGuesser guesser(kernel, options);
  for (const Domain& domain : kernel.domains) {
    for (const Constraint& constraint : domain.constraints) {
      poly::for_each_variable(constraint.value, [&](Name name) {
        check_bound(kernel, name, domain);
        guesser.note_parameter(name);
      });
    }
  }
  for (const Variable& argument : kernel.arguments) add_layout_names(argument, parameters);
  for (const Variable& temporary : kernel.temporaries) add_layout_names(temporary, parameters);
  for (const Name name : parameters) guesser.note_parameter(name);
  for (const Uses& statement : uses) {
    for (const Expr& access : statement.writes) guesser.note(access, true);
    for (const Expr& access : statement.reads) guesser.note(access, false);
  }

  Table<Variable> arguments;
  for (const Name name : list.names) {
    if (arguments.contains(name) || kernel.temporaries.contains(name)) {
      throw Error(ErrorKind::General, fmt::format("'{}' is declared twice", name));
    }
    const Variable* declared = kernel.arguments.find(name);
    arguments.put(declared != nullptr ? *declared : guesser.take(name));
  }
  for (const Name name : guesser.rest(list)) arguments.put(guesser.take(name));
  kernel.arguments = std::move(arguments);
}

}  // namespace create

Variable array_argument(Name name, const DType& type, const Text& shape, const Text& axis_tags) {
  Variable array{.name = name, .type = type, .space = AddressSpace::Global};
  const std::string_view text = trim(shape.view());
  if (text == "auto" || text == "None") {
    array.shape = text == "auto" ? Variable::Shape::Auto : Variable::Shape::Unknown;
  } else {
    for (const Expr& extent : parse_shape(shape)) array.axes.push_back({.extent = extent});
  }
  if (!axis_tags.view().empty()) array.axes = with_axis_tags(std::move(array.axes), axis_tags);
  return array;
}

Variable value_argument(Name name, const DType& type) {
  return {.name = name, .role = Variable::Role::Value, .type = type};
}

Variable temporary(Name name, const DType& type, const Text& shape, AddressSpace space) {
  Variable variable = array_argument(name, type, shape);
  variable.role = Variable::Role::Temporary;
  variable.space = space;
  return variable;
}

}  // namespace polyloom
