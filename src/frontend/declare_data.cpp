#include <algorithm>

#include "frontend/registry.hpp"
#include "polyloom/transform/arrays.hpp"
#include "polyloom/transform/buffer.hpp"
#include "polyloom/transform/pipeline.hpp"
#include "polyloom/transform/precompute.hpp"
#include "polyloom/transform/rules.hpp"
#include "polyloom/transform/variables.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// The address space, which has an older name too.
AddressSpace temporary_space(const Arguments& call) {
  const Argument& older = call["temporary_scope"];
  return (older.is_none() ? call["temporary_address_space"] : older).address_space();
}

Value call_precompute(const Arguments& call) {
  const std::vector<Expr> uses = call["subst_use"].exprs();
  if (uses.empty()) call["subst_use"].reject("the name of a rule");
  PrecomputeOptions options{
      .within = call["within"].stack_match(),
      .storage_axes = call["storage_axes"].names(),
      .temporary_name = call["temporary_name"].name(),
      .precompute_inames = call["precompute_inames"].names(),
      .precompute_outer_inames = call["precompute_outer_inames"].optional_name_set(),
      .default_tag = call["default_tag"].loop_tag(),
      .dtype = call["dtype"].dtype(),
      .fetch_bounding_box = call["fetch_bounding_box"].flag(),
      .temporary_address_space = temporary_space(call),
      .compute_insn_id = call["compute_insn_id"].name()};
  for (const auto& [axis, tag] : call["storage_axis_to_tag"].entries()) {
    options.storage_axis_to_tag.emplace_back(axis.name(), tag.loop_tag());
  }
  return call.map_kernels_with({uses[0]->name}, [&](const Kernel& kernel) {
    return precompute(kernel, uses, call["sweep_inames"].names(), options);
  });
}

Value call_add_prefetch(const Arguments& call) {
  const Expr array = call["var_name"].expr();
  if (!array) call["var_name"].reject("the name of an array");
  PrefetchOptions options{.dim_arg_names = call["dim_arg_names"].names(),
                          .rule_name = call["rule_name"].name(),
                          .temporary_name = call["temporary_name"].name(),
                          .temporary_address_space = temporary_space(call),
                          .fetch_bounding_box = call["fetch_bounding_box"].flag(),
                          .fetch_outer_inames = call["fetch_outer_inames"].optional_name_set(),
                          .prefetch_insn_id = call["prefetch_insn_id"].name(),
                          .within = call["within"].stack_match(),
                          .stream_iname = call["stream_iname"].name()};
  const Argument& tag = call["default_tag"];
  const auto* spelled = tag.value().get_if<std::string>();
  if (!tag.is_auto() && (spelled == nullptr || *spelled != "auto")) {
    options.default_tag = tag.loop_tag();
  }
  for (const Argument& subscript : call["footprint_subscripts"].items()) {
    options.footprint_subscripts.push_back(subscript.exprs());
  }
  return call.map_kernels_with({array->name}, [&](const Kernel& kernel) {
    return add_prefetch(kernel, array, call["sweep_inames"].names(), options);
  });
}

Value call_buffer_array(const Arguments& call) {
  const Argument& store = call["store_expression"];
  const bool stores = !store.value().is<bool>() || store.flag();
  const BufferOptions options{.init = call["init_expression"].expr(),
                              .store = store.value().is<bool>() ? Expr() : store.expr(),
                              .stores = stores,
                              .within = call["within"].stack_match(),
                              .default_tag = call["default_tag"].loop_tag(),
                              .space = temporary_space(call),
                              .fetch_bounding_box = call["fetch_bounding_box"].flag()};
  const Name array = call["var_name"].name();
  return call.map_kernels_with({array}, [&](const Kernel& kernel) {
    return buffer_array(kernel, array, call["buffer_inames"].names(), options);
  });
}

/// Applies `change` to each kernel, for those of `names` that it has. A name that none has is left
/// for `change` to refuse.
Value map_variables(const Arguments& call, const std::vector<Name>& names,
                    const std::function<Kernel(const Kernel&, const std::vector<Name>&)>& change) {
  const Program program = call.subject().program();
  return call.map_kernels([&](const Kernel& kernel) {
    std::vector<Name> own = names;
    std::erase_if(own, [&](Name name) {
      const auto has_it = [&](const Kernel& each) { return each.find_variable(name) != nullptr; };
      return !has_it(kernel) && std::any_of(program.kernels.begin(), program.kernels.end(), has_it);
    });
    return own.empty() ? kernel : change(kernel, own);
  });
}

Value call_split_array_dim(const Arguments& call) {
  const Argument& listed = call["arrays_and_axes"];
  std::vector<Argument> splits = listed.items();
  if (!splits.empty() && !splits[0].value().is<Value::List>()) splits = {listed};
  std::vector<Name> arrays;
  for (const Argument& split : splits) {
    const size_t parts = split.items().size();
    if (parts != 2 && parts != 3) listed.reject("a list of (array, axis) or (array, axis, order)");
    arrays.push_back(split.items()[0].name());
  }
  Keywords keywords;
  for (const auto& [key, value] : call["split_kwargs"].entries()) {
    keywords.emplace_back(key.text(), value.value());
  }
  const int64_t count = call["count"].integer();
  return call.map_kernels_with(arrays, [&](Kernel kernel) {
    for (const Argument& split : splits) {
      const std::vector<Argument> parts = split.items();
      const NameSet inames = inames_indexing(kernel, parts[0].name(), parts[1].integer());
      for (const Name iname : call["auto_split_inames"].flag() ? inames : NameSet()) {
        kernel = *look_up(declared_steps(), "split_iname")
                      .apply({kernel, iname, count}, keywords)
                      .get_if<Kernel>();
      }
      kernel = split_array_axis(kernel, {parts[0].name()}, parts[1].integer(), count,
                                parts.size() == 3 ? parts[2].axis_order() : Variable::Order::C);
    }
    return kernel;
  });
}

void declare_staging(Registry& registry) {
  registry.add(
      "add_prefetch(kernel, var_name: Expression, sweep_inames: Names = None, dim_arg_names: Names "
      "= None, default_tag: LoopTag | type[auto] | None = 'auto', rule_name: Name = None, "
      "temporary_name: Name = None, temporary_address_space: Space = None, temporary_scope: Space "
      "= None, footprint_subscripts: Iterable[Expressions] = None, fetch_bounding_box=False, "
      "fetch_outer_inames: Names = None, prefetch_insn_id: Name = None, within: RuleMatch = None, "
      "stream_iname: Name = None)",
      "Copies what the loops `sweep_inames` read of an array `a` to a temporary `a_fetch`, before "
      "they start. The statement is `a_fetch_rule` and its loops are `a_dim_0`, `a_dim_1` and so "
      "on. `var_name` may be `a$tag` for the reads with that tag, or an access such as `a[e,:]` "
      "that says what to fetch. The lanes of a group share the work if the kernel has idle ones; "
      "`default_tag=None` keeps the loops sequential. With `stream_iname`, what the previous "
      "iteration of that loop fetched is moved along in the temporary and not read again. Refused "
      "if the array may be written between the fetch and a read.",
      call_add_prefetch);
  registry.add(
      "precompute(kernel, subst_use: Expressions, sweep_inames: Names = None, within: RuleMatch = "
      "None, *, storage_axes: Names = None, temporary_name: Name = None, precompute_inames: Names "
      "= None, precompute_outer_inames: Names = None, storage_axis_to_tag: Mapping[str, LoopTag | "
      "None] = None, default_tag: LoopTag = None, dtype: DType = None, fetch_bounding_box=False, "
      "temporary_address_space: Space = None, temporary_scope: Space = None, compute_insn_id: Name "
      "= None, _enable_mirgecom_workaround=False)",
      "Stores the values that a rule `f` takes while the loops `sweep_inames` run in a temporary "
      "`f_0`, before they start. `subst_use` is `f`, `f$tag`, or invocations such as `f(i,j)` that "
      "say what to store. `storage_axes` orders the temporary's axes. A temporary has a type of "
      "its own: for a rule of literals alone that is `int32` or `float64`, unless `dtype` says "
      "otherwise. A global temporary gets a "
      "global barrier, `f_barrier`. Refused if what the rule reads may be written between the new "
      "statement and a use.",
      call_precompute);
  registry.add(
      "buffer_array(kernel, var_name: Name, buffer_inames: Names, init_expression: Expression = "
      "None, store_expression: Expression = None, within: RuleMatch = None, default_tag: LoopTag | "
      "None = 'l.auto', temporary_scope: Space = None, fetch_bounding_box=False, "
      "temporary_address_space: Space = None)",
      "Keeps the part of an array `y` that the loops `buffer_inames` touch in a temporary `y_buf`. "
      "`init_y` loads it and `store_y` stores what was written. The two expressions may name "
      "`base`, the array's element, and the second also `buffer`: `'0'` and `'base + buffer'` "
      "accumulate. `store_expression=False` stores nothing. Refused if another statement may touch "
      "the array in between.",
      call_buffer_array);
  registry.add(
      "pipeline_fetch(kernel, temporary_name: Name, iname: Name, stages=2)",
      "Makes the statement that fills a prefetched temporary run `stages - 1` iterations of the "
      "loop `iname` ahead of its readers. The temporary gets a first axis for the stages, and a "
      "copy of the statement, whose id ends in `_first`, fills those before the loop. Split and "
      "tag the loops of the fetch before this step. Refused if the loop writes what is fetched.",
      [](const Arguments& call) {
        const Name temporary = call["temporary_name"].name();
        return call.map_kernels_with({temporary}, [&](const Kernel& kernel) {
          return pipeline_fetch(kernel, temporary, call["iname"].name(), call["stages"].integer());
        });
      });
}

void declare_rule_changes(Registry& registry) {
  registry.add(
      "extract_subst(kernel, subst_name: Name, template: Expression, parameters: Names = (), "
      "within: Match = None)",
      "Makes `template` a rule, and invokes it wherever an expression has that form. Each of "
      "`parameters` matches anything; so does a `*`, which must be the same everywhere. Terms and "
      "factors match in any order, if they are known to have one type.",
      [](const Arguments& call) {
        const Argument& given = call["template"];
        const std::string pattern =
            given.value().is<Expr>() ? to_string(given.expr()) : given.text();
        return call.map_kernels([&](const Kernel& kernel) {
          return extract_subst(kernel, call["subst_name"].name(), pattern,
                               call["parameters"].names(), call["within"].match());
        });
      });
  registry.add(
      "assignment_to_subst(kernel, lhs_name: Name, extra_arguments: Names = (), within: RuleMatch "
      "= None, force_retain_argument=False)",
      "Turns the assignment to `t` into a rule `t_subst`, so that it is computed where it is read. "
      "The assignment and the variable go once nothing reads them. Refused if a read may get its "
      "value from elsewhere, or if what the assignment reads may have changed by then.",
      [](const Arguments& call) {
        const Name variable = call["lhs_name"].name();
        return call.map_kernels_with({variable}, [&](const Kernel& kernel) {
          return assignment_to_subst(kernel, variable,
                                     {call["extra_arguments"].names(), call["within"].stack_match(),
                                      call["force_retain_argument"].flag()});
        });
      });
  registry.add("expand_subst(kernel, within: RuleMatch = None)",
               "Replaces uses of rules by their bodies, and drops the rules that are left unused.",
               [](const Arguments& call) {
                 return call.map_kernels([&](const Kernel& kernel) {
                   return expand_subst(kernel, call["within"].stack_match());
                 });
               });
  registry.add(
      "reduction_arg_to_subst_rule(kernel, inames: Names, insn_match: Match = None, "
      "subst_rule_name: Name = None)",
      "Makes the operand of a reduction over `j` a rule `red_j_arg(j)`, ready for `precompute`.",
      [](const Arguments& call) {
        const std::vector<Name> inames = call["inames"].names();
        return call.map_kernels_with(inames, [&](const Kernel& kernel) {
          return reduction_arg_to_subst_rule(kernel, inames, call["insn_match"].match(),
                                             call["subst_rule_name"].name());
        });
      });
  registry.add("find_rules_matching(kernel, pattern: str) -> list[SubstitutionRule]",
               "The rules whose names match a glob.", [](const Arguments& call) -> Value {
                 const std::vector<Rule> rules =
                     find_rules_matching(call.subject().program(), call["pattern"].text());
                 return Value::List(rules.begin(), rules.end());
               });
  registry.add("find_one_rule_matching(program, pattern: str) -> SubstitutionRule",
               "The rule whose name matches a glob. None or several are an error.",
               [](const Arguments& call) -> Value {
                 return find_one_rule_matching(call.subject().program(), call["pattern"].text());
               });
}

void declare_layouts(Registry& registry) {
  registry.add(
      "tag_array_axes(kernel, ary_names: Names, dim_tags: AxisTags)",
      "Lays arrays out anew, with a tag for each axis: `c`, `f`, `N0` (fastest), `N1` and so on, "
      "`stride:expr`, `stride:auto`, `sep` or `vec`. `'N0,N1'` stores a matrix by columns.",
      [](const Arguments& call) {
        return map_variables(call, call["ary_names"].names(), [&](auto& kernel, auto& arrays) {
          return tag_array_axes(kernel, arrays, call["dim_tags"].axis_tags());
        });
      });
  registry.alias("tag_data_axes", "tag_array_axes", "An older name for `tag_array_axes`.");
  registry.add(
      "set_array_axis_names(kernel, ary_names: Names, dim_names: Names)",
      "Names the axes. Tags can then refer to them, and `add_prefetch` names its loops after them.",
      [](const Arguments& call) {
        return map_variables(call, call["ary_names"].names(), [&](auto& kernel, auto& arrays) {
          return set_array_axis_names(kernel, arrays, call["dim_names"].names());
        });
      });
  registry.alias("set_array_dim_names", "set_array_axis_names",
                 "An older name for `set_array_axis_names`.");
  registry.add(
      "split_array_axis(kernel, array_names: Names, axis_nr: Integer, count: Integer, order: "
      "Literal['C', 'F'] = 'C')",
      "Replaces an axis by two, so `a[j]` becomes `a[j // count, j % count]`; with `order='F'`, "
      "the other way round. The last block is padded to full length.",
      [](const Arguments& call) {
        return map_variables(call, call["array_names"].names(), [&](auto& kernel, auto& arrays) {
          return split_array_axis(kernel, arrays, call["axis_nr"].integer(),
                                  call["count"].integer(), call["order"].axis_order());
        });
      });
  registry.add(
      "split_array_dim(kernel, arrays_and_axes: Sequence[object], count: Integer, "
      "auto_split_inames=True, split_kwargs: Mapping[str, object] = None)",
      "Like `split_array_axis`, for a list of `(array, axis)` or `(array, axis, order)`. It first "
      "splits the loops that index those axes, passing `split_kwargs` to `split_iname`.",
      call_split_array_dim);
  registry.alias("split_arg_axis", "split_array_dim", "An older name for `split_array_dim`.");
  registry.add("add_padding(kernel, variable: Name, axis: Integer, align_bytes: Integer)",
               "Rounds the stride of an axis up to a multiple of `align_bytes` elements.",
               [](const Arguments& call) {
                 const Name array = call["variable"].name();
                 return call.map_kernels_with({array}, [&](const Kernel& kernel) {
                   return add_padding(kernel, array, call["axis"].integer(),
                                      call["align_bytes"].integer());
                 });
               });
  registry.add(
      "find_padding_multiple(kernel, variable: Name, axis: Integer, align_bytes: Integer, "
      "allowed_waste=0.1) -> int",
      "The shortest block to split an axis into, so that `add_padding` on the blocks wastes at "
      "most the fraction `allowed_waste`.",
      [](const Arguments& call) -> Value {
        return find_padding_multiple(call.subject().kernel(), call["variable"].name(),
                                     call["axis"].integer(), call["align_bytes"].integer(),
                                     call["allowed_waste"].real());
      });
  registry.add(
      "add_padding_to_avoid_bank_conflicts(kernel, device: object = None)",
      "Gives the rows of each local temporary an odd length, so that a column spreads over all "
      "memory banks, whichever the device.",
      [](const Arguments& call) { return call.map_kernels(add_padding_to_avoid_bank_conflicts); });
  registry.add("change_arg_to_image(kernel, name: Name)",
               "Reads an array argument of one to three axes through an image.",
               [](const Arguments& call) {
                 const Name argument = call["name"].name();
                 return call.map_kernels_with({argument}, [&](const Kernel& kernel) {
                   return change_arg_to_image(kernel, argument);
                 });
               });
  registry.add("concatenate_arrays(kernel, array_names: Names, new_name: Name = None, axis_nr=0)",
               "Joins temporaries, or arguments, end to end along one axis.",
               [](const Arguments& call) {
                 const std::vector<Name> arrays = call["array_names"].names();
                 return call.map_kernels_with(arrays, [&](const Kernel& kernel) {
                   return concatenate_arrays(kernel, arrays, call["new_name"].name(),
                                             call["axis_nr"].integer());
                 });
               });
}

void declare_variable_changes(Registry& registry) {
  registry.add("rename_argument(kernel, old_name: Name, new_name: Name, existing_ok=False)",
               "Renames an argument. With `existing_ok`, another argument may take its place.",
               [](const Arguments& call) {
                 const Name old_name = call["old_name"].name();
                 return call.map_kernels_with({old_name}, [&](const Kernel& kernel) {
                   return rename_argument(kernel, old_name, call["new_name"].name(),
                                          call["existing_ok"].flag());
                 });
               });
  registry.add("set_argument_order(kernel, arg_names: Names)",
               "Puts the arguments, all of them, in this order.", [](const Arguments& call) {
                 const std::vector<Name> order = call["arg_names"].names();
                 return call.map_kernels_with(order, [&](const Kernel& kernel) {
                   return set_argument_order(kernel, order);
                 });
               });
  registry.add("remove_unused_arguments(kernel)",
               "Drops the arguments that no statement, domain or shape needs.",
               [](const Arguments& call) { return call.map_kernels(remove_unused_arguments); });
  registry.add(
      "set_temporary_address_space(kernel, temp_var_names: Names, address_space: Space)",
      "Puts temporaries in `'private'`, `'local'` or `'global'` memory.",
      [](const Arguments& call) {
        return map_variables(call, call["temp_var_names"].names(), [&](auto& kernel, auto& names) {
          return set_temporary_address_space(kernel, names, call["address_space"].address_space());
        });
      });
  registry.alias("set_temporary_scope", "set_temporary_address_space",
                 "An older name for `set_temporary_address_space`.");
  registry.add(
      "alias_temporaries(kernel, names: Names, base_name_prefix: Name = None, "
      "synchronize_for_exclusive_use=True)",
      "Makes temporaries share their memory. By default the statements of one all run before or "
      "after those of another, and a statement that uses two is refused.",
      [](const Arguments& call) {
        return map_variables(call, call["names"].names(), [&](auto& kernel, auto& names) {
          return alias_temporaries(kernel, names, call["base_name_prefix"].name(),
                                   call["synchronize_for_exclusive_use"].flag());
        });
      });
  registry.add(
      "allocate_temporaries_for_base_storage(kernel, only_address_space: Space = None, "
      "aliased=True, max_nbytes: Integer = None)",
      "With `aliased=False`, places the temporaries of one `base_storage` side by side in it, in "
      "pieces of at most `max_nbytes`. Storage that they overlap in needs no such step: code "
      "generation allocates it.",
      [](const Arguments& call) {
        const Argument& most = call["max_nbytes"];
        return call.map_kernels([&](const Kernel& kernel) {
          if (call["aliased"].flag()) return kernel;
          return pack_base_storage(kernel, call["only_address_space"].address_space(),
                                   most.is_none() ? 0 : most.integer());
        });
      });
}

}  // namespace

void declare_data_transformations(Registry& registry) {
  registry.section("Prefetching and buffering");
  declare_staging(registry);
  registry.section("Rules");
  declare_rule_changes(registry);
  registry.section("Array layouts");
  declare_layouts(registry);
  registry.section("Arguments and temporaries");
  declare_variable_changes(registry);
}

}  // namespace polyloom
