#include <algorithm>
#include <climits>

#include "frontend/registry.hpp"
#include "ir/diagnostics.hpp"
#include "ir/transfer.hpp"
#include "polyloom/transform/arithmetic.hpp"
#include "polyloom/transform/nesting.hpp"
#include "polyloom/transform/statements.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

/// A match, or the bare id of a statement.
Match id_or_match(const Argument& given) {
  const auto* text = given.value().get_if<std::string>();
  const bool is_id =
      text != nullptr && !trim(*text).empty() && text->find(':') == std::string::npos;
  return is_id ? Match{Match::Kind::Id, {std::string(trim(*text))}} : given.match();
}

/// Applies `change` to the kernels in which a statement matches.
Value map_matching_kernels(const Arguments& call, const Match& match,
                           const std::function<Kernel(const Kernel&, const Match&)>& change) {
  return call.map_kernels(
      [&](const Kernel& kernel) { return change(kernel, match); },
      [&](const Kernel& kernel) { return !Selection(kernel, match).is_empty(); });
}

Scope scope_named(const Argument& given) {
  const std::string text = given.text();
  if (text == "local") return Scope::Local;
  if (text == "global") return Scope::Global;
  if (text != "any") given.reject(R"("local", "global" or "any")");
  return Scope::Any;
}

Value call_find_instructions(const Arguments& call) {
  const Match match = call["insn_match"].match();
  const Program program = call.subject().program();
  Value::List found;
  for (const Kernel& kernel : program.kernels) {
    for (Statement& each : find_instructions(kernel, match)) found.emplace_back(std::move(each));
  }
  return found;
}

Value call_map_instructions(const Arguments& call) {
  const auto& function = call["f"].as<Value::Function>("a function");
  const auto change = [&](const Statement& statement) -> Statement {
    return Argument("map_instructions", "f", function({statement}))
        .as<Statement>("a function that returns a statement");
  };
  return map_matching_kernels(call, call["insn_match"].match(),
                              [&](const Kernel& kernel, const Match& match) {
                                return map_instructions(kernel, match, change);
                              });
}

Value call_remove_instructions(const Arguments& call) {
  const Argument& given = call["insn_ids"];
  if (given.value().is<std::string>() || given.value().is<Match>()) {
    return map_matching_kernels(
        call, id_or_match(given), [](const Kernel& kernel, const Match& match) {
          if (warn_if_empty(kernel, Selection(kernel, match), "remove_instructions")) return kernel;
          return remove_instructions(kernel, matching_ids(kernel, match));
        });
  }
  const NameSet ids = given.name_set();
  return call.map_kernels([&](const Kernel& kernel) { return remove_instructions(kernel, ids); },
                          [&](const Kernel& kernel) {
                            return std::all_of(ids.begin(), ids.end(), [&](Name id) {
                              return kernel.statements.contains(id);
                            });
                          });
}

Value call_replace_instruction_ids(const Arguments& call) {
  std::vector<std::pair<Name, std::vector<Name>>> replacements;
  for (const auto& [old, ids] : call["replacements"].entries()) {
    replacements.emplace_back(old.name(), ids.names());
  }
  return call.map_kernels(
      [&](const Kernel& kernel) { return replace_instruction_ids(kernel, replacements); },
      [&](const Kernel& kernel) {
        return replacements.empty() || kernel.statements.contains(replacements[0].first);
      });
}

Value call_add_barrier(const Arguments& call) {
  const auto side = [](const Argument& given) {
    const auto* text = given.value().get_if<std::string>();
    const bool is_open = given.is_none() || (text != nullptr && text->empty());
    return is_open ? std::nullopt : std::optional(id_or_match(given));
  };
  const std::optional<Match> before = side(call["insn_before"]);
  const std::optional<Match> after = side(call["insn_after"]);
  BarrierOptions options{call["id_based_on"].name(), call["tags"].tags(),
                         scope_named(call["synchronization_kind"])};
  if (!call["mem_kind"].is_none()) options.memory = scope_named(call["mem_kind"]);
  options.within = call["within_inames"].name_set();
  return map_matching_kernels(call, before.value_or(after.value_or(Match())),
                              [&](const Kernel& kernel, const Match& /*match*/) {
                                return add_barrier(kernel, before, after, options);
                              });
}

/// Axes by number or by name.
std::vector<size_t> listed_axes(const Argument& given, const Variable& array) {
  std::vector<size_t> axes;
  for (const Argument& item : given.items()) {
    if (!item.value().is<std::string>()) {
      if (item.integer() < 0) item.reject("the number or name of an axis");
      axes.push_back(item.integer());
      continue;
    }
    for (const Name name : item.names()) {
      const auto found = std::find_if(array.axes.begin(), array.axes.end(),
                                      [&](const Axis& axis) { return axis.name == name; });
      if (found == array.axes.end()) refuse(fmt::format("'{}' has no axis '{}'", array.name, name));
      axes.push_back(found - array.axes.begin());
    }
  }
  return axes;
}

void declare_statement_edits(Registry& registry) {
  registry.add("find_instructions(program, insn_match: Match | None) -> list[InstructionBase]",
               "Returns the statements that match.", call_find_instructions);
  registry.add(
      "map_instructions(kernel, insn_match: Match | None, f: Callable[[Any], InstructionBase])",
      "Replaces each matching statement by what the function `f` returns for it. Not for kernel "
      "files.",
      call_map_instructions);
  registry.add("tag_instructions(kernel, new_tag: Hashable, within: Match = None)",
               "Adds a tag, which `tag:` matches, to statements.", [](const Arguments& call) {
                 return map_matching_kernels(
                     call, call["within"].match(), [&](const Kernel& kernel, const Match& match) {
                       return tag_instructions(kernel, call["new_tag"].tag(), match);
                     });
               });
  registry.add(
      "set_transfer(kernel, within: Match | None, transfer: Literal['plain', 'async', 'bulk', "
      "'streaming'])",
      "Says how the matching statements move their data, as `{transfer=...}` does: `'plain'`, "
      "`'async'`, `'bulk'` or `'streaming'`.",
      [](const Arguments& call) {
        const std::optional<Transfer> transfer = find_transfer(call["transfer"].text());
        if (!transfer) call["transfer"].reject(transfer_choices);
        return map_matching_kernels(call, call["within"].match(),
                                    [&](const Kernel& kernel, const Match& match) {
                                      return set_transfer(kernel, match, *transfer);
                                    });
      });
  registry.add("set_instruction_priority(kernel, insn_match: Match | None, priority: Integer)",
               "Of the statements that are ready to run, those of higher priority come first.",
               [](const Arguments& call) {
                 const int64_t priority = call["priority"].integer();
                 if (priority < INT_MIN || priority > INT_MAX) call["priority"].reject("an int32");
                 return map_matching_kernels(call, call["insn_match"].match(),
                                             [&](const Kernel& kernel, const Match& match) {
                                               return set_instruction_priority(
                                                   kernel, match, static_cast<int>(priority));
                                             });
               });
  registry.add("remove_instructions(kernel, insn_ids: Match | Names)",
               "Removes statements, given as a set of ids or as a match. What depended on one now "
               "depends on what that one depended on.",
               call_remove_instructions);
  registry.add("replace_instruction_ids(kernel, replacements: Mapping[str, Names])",
               "Takes a dict from old ids to lists of new ones. A statement gets the first of its "
               "list, and what depended on it depends on all of them.",
               call_replace_instruction_ids);
  registry.add(
      "remove_predicates_from_insn(kernel, predicates: Expressions, insn_match: Match | None)",
      "The matching statements no longer test these conditions.", [](const Arguments& call) {
        return map_matching_kernels(
            call, call["insn_match"].match(), [&](const Kernel& kernel, const Match& match) {
              return remove_predicates_from_insn(kernel, call["predicates"].exprs(), match);
            });
      });
}

void declare_statement_loops(Registry& registry) {
  registry.add("add_inames_to_insn(kernel, inames: Names, insn_match: Match | None)",
               "Puts statements inside more loops, so that they run once per iteration of those.",
               [](const Arguments& call) {
                 return map_matching_kernels(call, call["insn_match"].match(),
                                             [&](const Kernel& kernel, const Match& match) {
                                               return add_inames_to_insn(
                                                   kernel, call["inames"].name_set(), match);
                                             });
               });
  registry.add(
      "remove_inames_from_insn(kernel, inames: Names, insn_match: Match | None)",
      "Takes statements out of loops whose variables they do not use.", [](const Arguments& call) {
        return map_matching_kernels(
            call, call["insn_match"].match(), [&](const Kernel& kernel, const Match& match) {
              return remove_inames_from_insn(kernel, call["inames"].name_set(), match);
            });
      });
  registry.add("add_inames_for_unused_hw_axes(kernel, within: Match = None)",
               "Puts statements inside the loop of each `g.N` and `l.N` axis that they lack; such "
               "an axis must have just one loop. A statement stays outside loops that could be "
               "empty where it runs. Code generation does not need this.",
               [](const Arguments& call) {
                 return map_matching_kernels(call, call["within"].match(),
                                             add_inames_for_unused_hw_axes);
               });
}

void declare_synchronization(Registry& registry) {
  registry.add("add_dependency(kernel, insn_match: Match | None, depends_on: Match)",
               "Makes the matching statements run after those that `depends_on`, an id or a match, "
               "selects. It is an error if either selects nothing.",
               [](const Arguments& call) {
                 return map_matching_kernels(call, id_or_match(call["insn_match"]),
                                             [&](const Kernel& kernel, const Match& match) {
                                               return add_dependency(
                                                   kernel, match, id_or_match(call["depends_on"]));
                                             });
               });
  registry.add(
      "add_nosync(kernel, scope: Scope, source: Match, sink: Match, bidirectional=False, "
      "force=False, empty_ok=False)",
      "Declares that no barrier of `scope` (`\"local\"`, `\"global\"` or `\"any\"`) is needed "
      "between a source and a sink that depends on it or is in a conflicting group; with `force`, "
      "between any. Finding no such pair is an error unless `empty_ok`.",
      [](const Arguments& call) {
        return map_matching_kernels(
            call, id_or_match(call["sink"]), [&](const Kernel& kernel, const Match& sink) {
              return add_nosync(
                  kernel, scope_named(call["scope"]), id_or_match(call["source"]), sink,
                  {call["bidirectional"].flag(), call["force"].flag(), call["empty_ok"].flag()});
            });
      });
  registry.add(
      "add_barrier(kernel, insn_before: Match | None = '', insn_after: Match | None = '', "
      "id_based_on: Name = None, tags: Iterable[Hashable] = None, synchronization_kind: Scope = "
      "'global', mem_kind: Scope = None, within_inames: Names = None)",
      "Adds a barrier, `g_barrier` or `l_barrier`, that follows the statements `insn_before` and "
      "precedes `insn_after`; either may be left out. `mem_kind` says which memory a local barrier "
      "orders.",
      call_add_barrier);
}

void declare_arithmetic(Registry& registry) {
  registry.add("simplify_indices(kernel)",
               "Collects like terms in indices, and drops the divisions that loop bounds decide.",
               [](const Arguments& call) { return call.map_kernels(simplify_indices); });
  registry.add("fold_constants(kernel)",
               "Computes operations on literals: `2*3*x[i + 1 + 2]` becomes `6*x[i + 3]`. Operands "
               "are regrouped only in indices that read no data, so no rounding changes.",
               [](const Arguments& call) { return call.map_kernels(fold_constants); });
  registry.add("use_reciprocal_roots(kernel, within: Match = None)",
               "Turns `a/sqrt(x)` into `a*rsqrt(x)` where the types are known to be real. The last "
               "bits may change; the results for zeros, infinities and NaN do not.",
               [](const Arguments& call) {
                 return map_matching_kernels(call, call["within"].match(), use_reciprocal_roots);
               });
  registry.add("split_complex_sums(kernel, within: Match = None)",
               "Turns `sum(k, a[k]*b[k])` into four sums over the real and imaginary parts, where "
               "both factors are known to have one complex type. Those can run in vectors. "
               "Rounding may change.",
               [](const Arguments& call) {
                 return map_matching_kernels(call, call["within"].match(), split_complex_sums);
               });
  registry.add(
      "collect_common_factors_on_increment(kernel, var_name: Name, vary_by_axes: Names | "
      "Iterable[int] = ())",
      "For a temporary that is zeroed and then incremented, moves the factors that all increments "
      "share to where it is read. A factor may vary with the indices on the axes `vary_by_axes`, "
      "and with loops in which the temporary starts from zero. Where a factor widens the type of "
      "the others, a 1 of its type stays behind: `w**0` if types are not known yet. Refused if the "
      "temporary bounds a loop, or is an integer whose terms may not be. Rounding may change.",
      [](const Arguments& call) {
        const Name temporary = call["var_name"].name();
        return call.map_kernels_with({temporary}, [&](const Kernel& kernel) {
          const std::vector<size_t> axes =
              listed_axes(call["vary_by_axes"], require_variable(kernel, temporary));
          return collect_common_factors_on_increment(kernel, temporary, axes);
        });
      });
}

}  // namespace

void declare_statement_transformations(Registry& registry) {
  registry.section("Editing statements");
  declare_statement_edits(registry);
  declare_statement_loops(registry);
  registry.section("Dependencies and barriers");
  declare_synchronization(registry);
  registry.section("Arithmetic");
  declare_arithmetic(registry);
}

}  // namespace polyloom
