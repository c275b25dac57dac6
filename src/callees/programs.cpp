#include <algorithm>

#include "analysis/rules.hpp"
#include "analysis/shapes.hpp"
#include "callees/inliner.hpp"
#include "callees/probes.hpp"
#include "ir/walk.hpp"
#include "parse/lexer.hpp"
#include "polyloom/transform/callees.hpp"
#include "polyloom/transform/dtypes.hpp"
#include "support/text.hpp"
#include "transform/inline_callees.hpp"
#include "transform/rewrite.hpp"

namespace polyloom {
namespace {

using callees::Caller;

constexpr size_t deepest_call = max_nesting / 10;

/// Inlines from the leaves up, so that each kernel is flattened once.
class Flattener {
 public:
  Flattener(const Program& program, callees::Fit fit) : program_(program), fit_(fit) {}

  Kernel flatten(const Kernel& kernel) {
    if (std::find(active_.begin(), active_.end(), kernel.name) != active_.end()) {
      refuse(fmt::format("the kernel '{}' calls itself", kernel.name),
             {.label = fmt::format("{} -> {}", join(active_, " -> "), kernel.name)});
    }
    if (active_.size() >= deepest_call) {
      throw Error(ErrorKind::Limit,
                  fmt::format("calls nest more than {} kernels deep", deepest_call));
    }
    active_.push_back(kernel.name);
    if (active_.size() == 1) inlined_size(kernel, 0);
    Caller caller(kernel);
    // A kernel named like a function that it calls, such as `sin`, means that function.
    const auto is_callee = [&](Name name) {
      return name != kernel.name && program_.kernels.contains(name);
    };
    Kernel result = caller.replace_calls(is_callee, [&](const Statement& call) {
      inline_call(caller, call, flat(call.value->name), fit_);
    });
    active_.pop_back();
    return result;
  }

 private:
  /// Refuses too large a result before any of it is built. Recursion is left to `flatten`.
  size_t inlined_size(const Kernel& kernel, size_t depth) {
    if (const auto [known, is_new] = sizes_.try_emplace(kernel.name); !is_new) return known->second;
    size_t size = kernel.statements.size();
    for (const Statement& statement : kernel.statements) {
      const Expr& value = statement.value;
      const Kernel* callee =
          value.is(ExprKind::Call) ? program_.kernels.find(value->name) : nullptr;
      if (callee == nullptr || depth >= deepest_call) continue;
      size += inlined_size(*callee, depth + 1);
      callees::check_inlined_size(size, statement);
    }
    return sizes_[kernel.name] = size;
  }

  const Kernel& flat(Name name) {
    if (!flat_.contains(name))
      flat_.put(flatten(infer_shapes(expand_rules(program_.kernels.at(name)))));
    return flat_.at(name);
  }

  const Program& program_;
  callees::Fit fit_;
  Table<Kernel> flat_;
  NameMap<size_t> sizes_;
  std::vector<Name> active_;
};

void check_no_call_is_left(const Statement& statement) {
  const Expr& call = statement.value;
  if (!call.is(ExprKind::Call)) return;
  const auto is_part = [](const Expr& expr) { return expr.is(ExprKind::SubArray); };
  if (std::none_of(call->operands.begin(), call->operands.end(), is_part) &&
      std::none_of(statement.targets.begin(), statement.targets.end(), is_part)) {
    return;
  }
  throw Error(
      ErrorKind::General,
      fmt::format("only a kernel takes or gives arrays, and there is no other kernel '{}'",
                  call->name),
      {.span = call->span, .fix = "merge the callee into the program, or pass single elements"});
}

Kernel with_calls_renamed(const Kernel& kernel, Name old_name, Name new_name) {
  if (kernel.rules.contains(old_name) || kernel.name == old_name) return kernel;
  return rewrite_selected(kernel, Selection(kernel), [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      if (!node.is(ExprKind::Call) || node->name != old_name) return node;
      if (kernel.rules.contains(new_name))
        refuse(fmt::format("'{}' has a rule '{}'", kernel.name, new_name));
      return node.with_name(new_name);
    });
  });
}

}  // namespace

Kernel inline_callees(const Program& program, Name entrypoint) {
  const Kernel& kernel = program.entrypoint(entrypoint);
  Kernel flat = program.kernels.size() == 1
                    ? kernel
                    : Flattener(program, callees::Fit::Proved).flatten(kernel);
  for (const Statement& statement : flat.statements) check_no_call_is_left(statement);
  return flat;
}

std::optional<Kernel> inline_callees_with_probes(const Program& program, Name entrypoint) {
  const Kernel& kernel = program.entrypoint(entrypoint);
  const auto needs_probes = [&](const Kernel& callee) {
    return callee.name != kernel.name && !callees::loosely_indexed(expand_rules(callee)).empty();
  };
  if (std::none_of(program.kernels.begin(), program.kernels.end(), needs_probes))
    return std::nullopt;
  return Flattener(program, callees::Fit::Probed).flatten(kernel);
}

Program infer_unknown_types(const Program& program, bool expect_completion) {
  Program result = program;
  Flattener flattener(program, callees::Fit::Possible);
  for (const Kernel& kernel : program.kernels) {
    const bool is_alone = program.kernels.size() == 1;
    if (is_alone || !program.entrypoints.contains(kernel.name)) {
      result.kernels.put(infer_unknown_types(kernel, expect_completion && is_alone));
      continue;
    }
    const Kernel flat = infer_unknown_types(flattener.flatten(kernel), expect_completion);
    Kernel typed = kernel;
    for (const Table<Variable>* variables : {&kernel.arguments, &kernel.temporaries}) {
      for (Variable variable : *variables) {
        variable.type = flat.find_variable(variable.name)->type;
        typed.put_variable(std::move(variable));
      }
    }
    result.kernels.put(std::move(typed));
  }
  return result;
}

Program merge(const std::vector<Program>& programs) {
  Program merged;
  for (const Program& program : programs) {
    merged.entrypoints |= program.entrypoints;
    for (const Kernel& kernel : program.kernels) {
      const Kernel* known = merged.kernels.find(kernel.name);
      if (known != nullptr && *known != kernel) {
        refuse(fmt::format("two different kernels are named '{}'", kernel.name),
               {.fix = "give each its own name=, or use rename_callable"});
      }
      merged.kernels.put(kernel);
    }
  }
  if (merged.kernels.empty()) refuse("there is nothing to merge");
  return merged;
}

Program inline_callable_kernel(const Program& program, Name name) {
  const Kernel callee = infer_shapes(expand_rules(callees::require_kernel(program, name)));
  Program result{};
  result.entrypoints = program.entrypoints;
  for (const Kernel& kernel : program.kernels) {
    if (kernel.name == name) {
      if (program.entrypoints.contains(name) || program.kernels.size() == 1)
        result.kernels.put(kernel);
      continue;
    }
    Caller caller(kernel);
    result.kernels.put(caller.replace_calls(
        [&](Name called) { return called == name; },
        [&](const Statement& call) { inline_call(caller, call, callee, callees::Fit::Possible); }));
  }
  return result;
}

Program rename_callable(const Program& program, Name old_name, Name new_name, bool existing_ok) {
  callees::require_kernel(program, old_name);
  for (int suffix = 0; new_name.empty(); ++suffix) {
    const Name candidate = fmt::format("{}_{}", old_name, suffix);
    if (!program.kernels.contains(candidate)) new_name = candidate;
  }
  if (new_name == old_name) return program;
  if (!syntax::is_identifier(new_name.str()))
    refuse(fmt::format("'{}' is not a valid name", new_name));
  if (program.kernels.contains(new_name) && !existing_ok) {
    refuse(fmt::format("there is a kernel '{}' already", new_name),
           {.fix = "pass existing_ok=True to replace it"});
  }
  Program result{};
  result.entrypoints = program.entrypoints;
  if (result.entrypoints.erase(old_name)) result.entrypoints.insert(new_name);
  for (const Kernel& kernel : program.kernels) {
    if (kernel.name == new_name) continue;
    Kernel renamed = with_calls_renamed(kernel, old_name, new_name);
    if (kernel.name == old_name) renamed.name = new_name;
    result.kernels.put(std::move(renamed));
  }
  return result;
}

}  // namespace polyloom
