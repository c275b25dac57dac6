#include <algorithm>

#include "frontend/registry.hpp"
#include "polyloom/transform/fusion.hpp"
#include "polyloom/transform/loop_tags.hpp"
#include "polyloom/transform/map_domain.hpp"
#include "polyloom/transform/nesting.hpp"
#include "polyloom/transform/partition.hpp"
#include "polyloom/transform/rename_inames.hpp"
#include "polyloom/transform/split.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

using InameTags = std::vector<std::pair<Name, Tag>>;

SplitOptions split_options(const Arguments& call) {
  const std::vector<Argument> slabs = call["slabs"].items();
  if (slabs.size() != 2) call["slabs"].reject("a pair such as (0, 1)");
  return {.outer_iname = call["outer_iname"].name(),
          .inner_iname = call["inner_iname"].name(),
          .outer_tag = call["outer_tag"].loop_tag(),
          .inner_tag = call["inner_tag"].loop_tag(),
          .first_slab = slabs[0].integer(),
          .last_slab = slabs[1].integer(),
          .do_tagged_check = call["do_tagged_check"].flag(),
          .within = call["within"].match()};
}

/// Applies `change` to the kernels that have one of the loops `inames` and a statement `within`.
Value map_loop_owners(const Arguments& call, const std::vector<Name>& inames,
                      const std::function<Kernel(const Kernel&)>& change) {
  return call.map_kernels(change, [&](const Kernel& kernel) {
    const StackMatch within = call["within"].stack_match();
    bool has_loop = false;
    bool has_match = within.levels.size() > 1;
    for (const Name iname : inames) has_loop = has_loop || kernel.inames.contains(iname);
    for (const Statement& each : kernel.statements) {
      has_match = has_match || within.matches(kernel, each, {});
    }
    return has_loop && has_match;
  });
}

InameTags iname_tags(const Argument& listed) {
  InameTags tags;
  for (const auto& [inames, given] : listed.entries()) {
    for (const Argument& item : given.items()) {
      const auto* loop = item.value().get_if<LoopTag>();
      const Tag tag = loop != nullptr ? Tag{to_string(*loop)} : item.tag();
      for (const Name iname : inames.names()) tags.emplace_back(iname, tag);
    }
  }
  return tags;
}

Value call_tag_inames(const Arguments& call) {
  const InameTags tags = iname_tags(call["iname_to_tag"]);
  TagOptions options{call["force"].flag(), call["ignore_nonexistent"].flag()};
  const Program program = call.subject().program();
  if (program.kernels.size() > 1 && !options.ignore_nonexistent) {
    Kernel all_loops;
    for (const Kernel& kernel : program.kernels) {
      for (const Iname& iname : kernel.inames) all_loops.inames.put({iname.name, iname.domain});
    }
    for (const auto& entry : tags) all_loops = tag_inames(all_loops, {{entry.first, {"for"}}});
    options.ignore_nonexistent = true;
  }
  return call.map_kernels([&](const Kernel& kernel) { return tag_inames(kernel, tags, options); });
}

/// `kind` is a predicate, a tag, or the start of a loop tag's text: "l" for any "l.N".
bool is_of_tag_type(const Argument& kind, const Tag& tag) {
  if (const auto* test = kind.value().get_if<Value::Function>()) {
    const Value answer = (*test)({tag.user ? Value(tag) : Value(loop_tag(tag.text))});
    return Argument("untag_inames", "tag_type", answer).flag();
  }
  const Tag wanted = kind.value().is<LoopTag>() ? Tag{to_string(kind.loop_tag())} : kind.tag();
  return wanted == tag || (!wanted.user && tag.text.starts_with(wanted.text + "."));
}

Value call_duplicate_inames(const Arguments& call) {
  const std::vector<Name> inames = call["inames"].names();
  return map_loop_owners(call, inames, [&](const Kernel& kernel) {
    const DuplicateOptions options{call["new_inames"].names(), call["suffix"].text(),
                                   iname_tags(call["tags"])};
    return duplicate_inames(kernel, inames, call["within"].stack_match(), options);
  });
}

Value call_rename_inames(const Arguments& call, const std::vector<Name>& inames,
                         bool preserve_tags) {
  const Argument& checks = call["raise_on_domain_mismatch"];
  const RenameOptions options{call["existing_ok"].flag(), call["within"].stack_match(),
                              preserve_tags, checks.is_none() || checks.flag()};
  return map_loop_owners(call, inames, [&](const Kernel& kernel) {
    return rename_inames(kernel, inames, call["new_iname"].name(), options);
  });
}

void declare_splitting(Registry& registry) {
  registry.add(
      "split_iname(kernel, split_iname: Name, inner_length: Integer, *, outer_iname: Name = None, "
      "inner_iname: Name = None, outer_tag: LoopTag = None, inner_tag: LoopTag = None, slabs: "
      "tuple[int, int] = (0, 0), do_tagged_check=True, within: Match = None)",
      "Replaces a loop `i` by `i_outer` and `i_inner`, with `i = i_inner + i_outer*inner_length`. "
      "The length need not divide the trip count. `slabs=(a, b)` gives the first `a` and the last "
      "`b` tiles their own copy of the body, which frees the others of guards. A loop that is "
      "already tagged is refused unless `do_tagged_check` is false.",
      [](const Arguments& call) {
        const Name iname = call["split_iname"].name();
        return map_loop_owners(call, {iname}, [&](const Kernel& kernel) {
          return split_iname(kernel, iname, call["inner_length"].integer(), split_options(call));
        });
      });
  registry.add(
      "chunk_iname(kernel, split_iname: Name, num_chunks: Integer, outer_iname: Name = None, "
      "inner_iname: Name = None, outer_tag: LoopTag = None, inner_tag: LoopTag = None, slabs: "
      "tuple[int, int] = (0, 0), do_tagged_check=True, within: Match = None)",
      "Like `split_iname`, but fixes the number of outer iterations, each of which gets a "
      "contiguous chunk. A loop whose length depends on arguments is refused if a guarded access "
      "may fall outside an array, or if its bounds involve other loops.",
      [](const Arguments& call) {
        const Name iname = call["split_iname"].name();
        return map_loop_owners(call, {iname}, [&](const Kernel& kernel) {
          return chunk_iname(kernel, iname, call["num_chunks"].integer(), split_options(call));
        });
      });
  registry.add("partition_iname(kernel, iname: Name, pivot: Expression)",
               "Runs a loop `j` as three, each with a copy of its body: `j_before` below `pivot`, "
               "`j` at it, and `j_after` above. The pivot is affine in parameters and outer loops.",
               [](const Arguments& call) {
                 const Name iname = call["iname"].name();
                 return call.map_kernels_with({iname}, [&](const Kernel& kernel) {
                   return partition_iname(kernel, iname, call["pivot"].expr());
                 });
               });
  registry.add(
      "join_inames(kernel, inames: Names, new_iname: Name = None, tag: LoopTag = None, within: "
      "RuleMatch = None)",
      "Replaces nested loops, listed outermost first, by one loop over the same points. Joining "
      "`i,j` gives `j_and_i`. Each loop but the first needs a constant bound on its length.",
      [](const Arguments& call) {
        const std::vector<Name> inames = call["inames"].names();
        return map_loop_owners(call, inames, [&](const Kernel& kernel) {
          return join_inames(
              kernel, inames,
              {call["new_iname"].name(), call["tag"].loop_tag(), call["within"].stack_match()});
        });
      });
}

std::pair<Expr, Expr> equation_sides(const Argument& given) {
  if (const auto* text = given.value().get_if<std::string>()) {
    const std::vector<std::string> sides = split(*text, '=');
    if (sides.size() == 2) return {parse_expr(sides[0]), parse_expr(sides[1])};
  } else if (const std::vector<Argument> sides = given.items(); sides.size() == 2) {
    return {sides[0].expr(), sides[1].expr()};
  }
  given.reject(R"(equations such as "k = i + 1")");
}

void declare_mapping(Registry& registry) {
  registry.add(
      "affine_map_inames(kernel, old_inames: Names, new_inames: Names, equations: str | "
      "Iterable[str | tuple[Expression, Expression]])",
      "Replaces loops by new ones that equations relate to them, such as `\"k = i + j\"`. An "
      "equation may also be a pair of expressions.",
      [](const Arguments& call) {
        std::vector<std::pair<Expr, Expr>> equations;
        for (const Argument& each : call["equations"].items()) {
          equations.push_back(equation_sides(each));
        }
        const std::vector<Name> old = call["old_inames"].names();
        return call.map_kernels_with(old, [&](const Kernel& kernel) {
          return affine_map_inames(kernel, old, call["new_inames"].names(), equations);
        });
      });
  registry.add("map_domain(kernel, transform_map: IslText)",
               "Replaces loops by their images under a map in isl's syntax, such as `\"{[i] -> [a, "
               "b]: i = 4a + b and 0 <= b < 4}\"`. The map must be one-to-one on the whole domain, "
               "and a statement must be inside all of the loops or none.",
               [](const Arguments& call) {
                 const InameMap map = parse_iname_map(call["transform_map"].text());
                 return call.map_kernels_with(
                     map.old_inames, [&](const Kernel& kernel) { return map_domain(kernel, map); });
               });
}

void declare_tagging(Registry& registry) {
  registry.add(
      "tag_inames(kernel, iname_to_tag: InameTags, force=False, ignore_nonexistent=False)",
      R"(Says how loops run: `"i:g.0, j:l.0"` or a dict. Names may be globs. A loop has one of
these tags, which only `force` replaces, and any number of a client's own.

| tag | the loop |
|---|---|
| `g.N` | runs across groups on axis N: thread blocks on a GPU, threads on a CPU |
| `l.N`, `l.auto` | runs across the lanes of a group, on axis N or on one chosen for it |
| `unr`, `unr_hint`, `unr_hint.N` | is unrolled, or the compiler is asked to unroll it |
| `ilp`, `ilp.seq` | goes innermost, unrolled or not, with private storage for each iteration |
| `vec` | runs in the lanes of a vector |
| `for`, `ord` | stays sequential |
| `like.j` | gets the tag of `j` |
| `unused.l`, `unused.g` | gets the first axis that its statements leave free |)",
      call_tag_inames);
  registry.add("untag_inames(kernel, iname_to_untag: Name, tag_type: type | LoopTag)",
               "Removes a loop's tags of one type: a class in Python, or text such as `\"unr\"`, "
               "`\"l.0\"` or `\"l\"`.",
               [](const Arguments& call) {
                 const Name iname = call["iname_to_untag"].name();
                 return call.map_kernels_with({iname}, [&](const Kernel& kernel) {
                   return untag_inames(kernel, iname, [&](const Tag& tag) {
                     return is_of_tag_type(call["tag_type"], tag);
                   });
                 });
               });
  registry.add(
      "find_unused_axis_tag(kernel, kind: type | LoopTag, insn_match: Match = None) -> AxisTag",
      "Returns the first axis of `kind`, `\"l\"` or `\"g\"`, on which no matching statement has a "
      "loop.",
      [](const Arguments& call) -> Value {
        const bool is_local = is_of_tag_type(call["kind"], {"l.0"});
        if (!is_local && !is_of_tag_type(call["kind"], {"g.0"})) {
          call["kind"].reject(R"("l" or "g")");
        }
        return find_unused_axis_tag(call.subject().kernel(),
                                    is_local ? LoopTag::Kind::Local : LoopTag::Kind::Group,
                                    call["insn_match"].match());
      });
  registry.add(
      "prioritize_loops(kernel, loop_priority: Names)",
      "Nests loops in this order, outermost first, wherever the statements leave a choice.",
      [](const Arguments& call) {
        const std::vector<Name> inames = call["loop_priority"].names();
        return call.map_kernels_with(
            inames, [&](const Kernel& kernel) { return prioritize_loops(kernel, inames); });
      });
  registry.alias("set_loop_priority", "prioritize_loops", "An older name of `prioritize_loops`.");
}

void declare_renaming(Registry& registry) {
  registry.add(
      "duplicate_inames(kernel, inames: Names, within: RuleMatch | None, new_inames: Name | "
      "Iterable[Name | None] = None, suffix: str = None, tags: InameTags = None)",
      "Gives the matching statements their own copies of loops, which distributes those loops. The "
      "copy of `i` is `i_0`. `tags` tags the copies, by their old names.",
      call_duplicate_inames);
  registry.add(
      "rename_iname(kernel, old_iname: Name, new_iname: Name, existing_ok=False, within: RuleMatch "
      "= None, preserve_tags=True, raise_on_domain_mismatch: bool = None)",
      "Renames a loop. With `existing_ok` the new name may be a loop already, which fuses the two; "
      "their bounds must agree unless `raise_on_domain_mismatch` is false.",
      [](const Arguments& call) {
        return call_rename_inames(call, {call["old_iname"].name()}, call["preserve_tags"].flag());
      });
  registry.add(
      "rename_inames(kernel, old_inames: Names, new_iname: Name, existing_ok=False, within: "
      "RuleMatch = None, raise_on_domain_mismatch: bool = None)",
      "Fuses several loops into one of the new name, as `rename_iname` does for one.",
      [](const Arguments& call) {
        return call_rename_inames(call, call["old_inames"].names(), true);
      });
  registry.add("rename_inames_in_batch(kernel, batches: Mapping[str, Names])",
               "`rename_inames` for each entry of a dict from new names to sets of loops.",
               [](const Arguments& call) {
                 InameBatches batches;
                 std::vector<Name> all;
                 for (const auto& [name, inames] : call["batches"].entries()) {
                   batches.emplace_back(name.name(), inames.name_set());
                   for (const Name iname : batches.back().second) all.push_back(iname);
                 }
                 return call.map_kernels_with(all, [&](const Kernel& kernel) {
                   return rename_inames_in_batch(kernel, batches);
                 });
               });
  registry.add("remove_unused_inames(kernel, inames: Names = None)",
               "Removes the loops, of `inames` or of all, that no statement uses.",
               [](const Arguments& call) {
                 return call.map_kernels_with(call["inames"].names(), [&](const Kernel& kernel) {
                   return remove_unused_inames(kernel, call["inames"].optional_name_set());
                 });
               });
}

void declare_nesting_queries(Registry& registry) {
  registry.add(
      "get_kennedy_unweighted_fusion_candidates(kernel, candidates: Names, *, prefix='ifused') -> "
      "dict[str, frozenset[str]]",
      "Returns a dict for `rename_inames_in_batch` that fuses those of the loops `candidates` that "
      "have the same bounds, tag and outer loops, wherever that breaks no dependence.",
      [](const Arguments& call) -> Value {
        const InameBatches batches = get_kennedy_unweighted_fusion_candidates(
            call.subject().kernel(), call["candidates"].name_set(), call["prefix"].text());
        return Value::Dict(batches.begin(), batches.end());
      });
  registry.add("has_schedulable_iname_nesting(kernel) -> bool",
               "Returns whether the sequential loops form a tree, as they must to be generated.",
               [](const Arguments& call) -> Value {
                 const Program program = call.subject().program();
                 return std::all_of(program.kernels.begin(), program.kernels.end(),
                                    has_schedulable_iname_nesting);
               });
  registry.add(
      "get_iname_duplication_options(kernel) -> list[tuple[str, str]]",
      "If the loops form no tree, returns pairs `(iname, within)` for `duplicate_inames` that part "
      "an entangled loop in two. More than one may be needed.",
      [](const Arguments& call) -> Value {
        Value::List pairs;
        for (const auto& [iname, within] : get_iname_duplication_options(call.subject().kernel())) {
          pairs.emplace_back(Value::List{iname, within});
        }
        return pairs;
      });
}

}  // namespace

void declare_iname_transformations(Registry& registry) {
  registry.section("Splitting and mapping loops");
  declare_splitting(registry);
  declare_mapping(registry);
  registry.section("Tagging and nesting loops");
  declare_tagging(registry);
  registry.section("Distributing and fusing loops");
  declare_renaming(registry);
  declare_nesting_queries(registry);
}

}  // namespace polyloom
