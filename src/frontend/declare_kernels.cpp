#include "frontend/options.hpp"
#include "frontend/registry.hpp"
#include "polyloom/transform/callees.hpp"
#include "polyloom/transform/dtypes.hpp"
#include "polyloom/transform/fusion.hpp"
#include "polyloom/transform/parameters.hpp"
#include "polyloom/transform/to_batched.hpp"
#include "polyloom/verify.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// Callees get their types from their calls, so in a program the types are for an entrypoint.
Value with_added_dtypes(const Arguments& call, Name kernel_name) {
  TypesByName types;
  for (const auto& [names, type] : call["dtype_dict"].entries()) {
    types.emplace_back(join(names.names(), ","), type.dtype());
  }
  const Program program = call.subject().program();
  const Name chosen =
      program.kernels.size() == 1 ? program.kernels[0].name : program.entrypoint(kernel_name).name;
  return call.map_kernels([&](const Kernel& kernel) { return add_dtypes(kernel, types); },
                          [&](const Kernel& kernel) { return kernel.name == chosen; });
}

Value with_inferred_types(const Value& subject, bool expect_completion) {
  if (const auto* kernel = subject.get_if<Kernel>()) {
    return infer_unknown_types(*kernel, expect_completion);
  }
  return infer_unknown_types(Argument("infer_unknown_types", "t_unit", subject).program(),
                             expect_completion);
}

void declare_types(Registry& registry) {
  registry.add("add_dtypes(kernel, dtype_dict: Mapping[Any, DType | None])",
               "Gives types to arguments and temporaries: `{\"a,b\": np.float32}`. A variable that "
               "already has another type is refused.",
               [](const Arguments& call) { return with_added_dtypes(call, {}); });
  registry.add(
      "add_and_infer_dtypes(prog, dtype_dict: Mapping[Any, DType | None], expect_completion=False, "
      "kernel_name: Name = None)",
      "`add_dtypes`, then `infer_unknown_types`.", [](const Arguments& call) {
        return with_inferred_types(with_added_dtypes(call, call["kernel_name"].name()),
                                   call["expect_completion"].flag());
      });
  registry.add("infer_unknown_types(t_unit, expect_completion=False)",
               "Gives each untyped temporary and output the type of what is stored in it. With "
               "`expect_completion`, a variable left without a type is an error.",
               [](const Arguments& call) {
                 return with_inferred_types(call.subject().value(),
                                            call["expect_completion"].flag());
               });
}

void declare_parameters(Registry& registry) {
  registry.add("assume(kernel, assumptions: IslText)",
               "Promises something about integer arguments, such as `\"n mod 16 = 0 and n >= "
               "16\"`. Guards that it makes needless are dropped, and each call checks it.",
               [](const Arguments& call) {
                 const auto* set = call["assumptions"].value().get_if<Domain>();
                 const Conjunction promised = set != nullptr
                                                  ? set->constraints
                                                  : parse_constraints(call["assumptions"].text());
                 std::vector<Name> names;
                 for (const Constraint& each : promised) {
                   for (const Name name : each.value.variables()) names.push_back(name);
                 }
                 return call.map_kernels_with(
                     names, [&](const Kernel& kernel) { return assume(kernel, promised); });
               });
  registry.add("assume_distinct(kernel, arrays: Names)",
               "Declares that no two entries of each of these index arrays are equal, so that "
               "writes through them run in parallel without atomics. Calls do not check this.",
               [](const Arguments& call) {
                 const std::vector<Name> arrays = call["arrays"].names();
                 return call.map_kernels_with(
                     arrays, [&](const Kernel& kernel) { return assume_distinct(kernel, arrays); });
               });
  registry.add("fix_parameters(kernel, *, within: RuleMatch = None, **value_dict: Expression)",
               "Replaces value arguments by numbers, as in `n=128`, in statements, domains and "
               "shapes, and drops the arguments. A value that breaks an assumption is refused; a "
               "name that the kernel lacks gives a warning. If `within` leaves out statements, "
               "only expressions change and the arguments stay.",
               [](const Arguments& call) {
                 std::vector<std::pair<Name, Expr>> values;
                 std::vector<Name> names;
                 for (const auto& [name, value] : call["value_dict"].entries()) {
                   names.push_back(values.emplace_back(name.name(), value.expr()).first);
                 }
                 return call.map_kernels_with(names, [&](const Kernel& kernel) {
                   return fix_parameters(kernel, values, call["within"].stack_match());
                 });
               });
  registry.add("set_options(kernel, options: OptionValues = None, **values: object)",
               R"(Sets options, given as keywords or as text such as `"return_dict, write_code"`.

| option | default | effect |
|---|---|---|
| `write_code`, `write_cl` | `False` | print the source whenever it is generated |
| `return_dict` | `False` | a call from Python returns its outputs by name |
| `build_options` | none | more flags for the compiler |
| `trace_assignments`, `trace_assignment_values` | `False` | the kernel prints each assignment, or each with its value |
| `check_dep_resolution` | `True` | a `dep=` that matches nothing is an error |
| `enforce_variable_access_ordered` | `True` | conflicting statements need a dependency; `"no_check"` turns this off |
| `enforce_array_accesses_within_bounds` | `True` | an access outside its array is an error; `"no_check"` turns this off |
| `insert_gbarriers` | `True` | place a global barrier where a dependency needs one |
| `resident_groups` | `0` | CUDA leaves enough registers for this many groups on a multiprocessor |
| `skip_arg_checks` | `False` | calls do not check their arguments |

These are kept and have no effect: `allow_fp_reordering`, `allow_terminal_colors`,
`annotate_inames`, `cl_exec_manage_array_events`, `disable_global_barriers`, `no_numpy`,
`write_wrapper` and the highlighting options. `edit_code` is refused.)",
               [](const Arguments& call) {
                 return call.map_kernels([&](Kernel kernel) {
                   set_listed_options(kernel.options, call["options"]);
                   set_listed_options(kernel.options, call["values"]);
                   return kernel;
                 });
               });
}

Value call_fuse_kernels(const Arguments& call) {
  std::vector<Program> programs;
  for (const Argument& each : call["kernels"].items()) programs.push_back(each.program());
  FuseOptions options;
  for (const Argument& each : call["suffixes"].items()) options.suffixes.push_back(each.text());
  for (const Argument& each : call["data_flow"].items()) {
    const std::vector<Argument> parts = each.items();
    if (parts.size() != 3) each.reject(R"(a list of triples such as ("x", 0, 1))");
    options.data_flow.push_back({parts[0].name(), static_cast<size_t>(parts[1].integer()),
                                 static_cast<size_t>(parts[2].integer())});
  }
  return fuse_kernels(programs, options);
}

void declare_whole_kernels(Registry& registry) {
  registry.add(
      "fuse_kernels(kernels: Iterable[AnyKernel], suffixes: Iterable[str] = None, data_flow: "
      "Iterable[tuple[str, int, int]] = None) -> TranslationUnit",
      "Makes one kernel, `a_and_b`, of several. Arguments of the same name must be declared alike "
      "and become one; so do loops of the same name. Temporaries and rules whose names clash get "
      "their kernel's suffix, or a number. Each `(name, i, j)` of `data_flow` makes kernel `j` "
      "wait for what kernel `i` writes to that argument; a reader also waits for an argument's "
      "only writer if that is in an earlier kernel. An array that is handed on like that may be "
      "left out of a call, and then holds only what the kernels write. A waived race stays waived "
      "in its own kernel only. Not for kernel files.",
      call_fuse_kernels);
  registry.add(
      "to_batched(kernel, nbatches: Expression, batch_varying_args: Names, "
      "batch_iname_prefix='ibatch', sequential=False)",
      "Wraps the kernel in a loop `ibatch` of `nbatches` iterations: a number, or the name of an "
      "argument. The variables `batch_varying_args` and the global temporaries get a first axis "
      "for it. With `sequential` the loop is tagged `for`, and the batches share all temporaries.",
      [](const Arguments& call) {
        const NameSet varying = call["batch_varying_args"].name_set();
        const Program program = call.subject().program();
        return call.map_kernels(
            [&](const Kernel& kernel) {
              return to_batched(kernel, call["nbatches"].expr(), varying,
                                {call["batch_iname_prefix"].text(), call["sequential"].flag()});
            },
            [&](const Kernel& kernel) { return program.entrypoints.contains(kernel.name); });
      });
}

}  // namespace

void declare_kernel_transformations(Registry& registry) {
  registry.section("Types, parameters and options");
  declare_types(registry);
  declare_parameters(registry);
  registry.section("Whole kernels");
  declare_whole_kernels(registry);
}

}  // namespace polyloom
