#include <algorithm>
#include <unordered_set>

#include "analysis/deferred_types.hpp"
#include "analysis/nesting.hpp"
#include "analysis/rules.hpp"
#include "ir/evaluation_order.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/reductions.hpp"
#include "support/text.hpp"
#include "transform/reduction_builder.hpp"
#include "transform/reduction_inames.hpp"

namespace polyloom {
namespace {

bool has_reduction(const Statement& statement) {
  bool found = false;
  for_each_expr(statement, [&](const Expr& expr) { found = found || holds_reduction(expr); });
  return found;
}

class Realizer {
 public:
  Realizer(const Kernel& kernel, const RealizeOptions& options)
      : builder_(kernel),
        options_(options),
        has_groups_(std::any_of(kernel.inames.begin(), kernel.inames.end(), [](const Iname& iname) {
          return iname.tag.kind == LoopTag::Kind::Group;
        })) {}

  Kernel run() && {
    const Table<Statement> originals = builder_.kernel.statements;
    Table<Statement> statements;
    NameMap<std::vector<Name>> parts;
    for (Statement statement : originals) {
      const bool is_wanted = !options_.statements || options_.statements->contains(statement.name);
      if (is_wanted && has_reduction(statement)) {
        builder_.host = &originals.at(statement.name);
        realize_in(statement);
        for (Statement& part : builder_.added) {
          if (!options_.is_final || part.within.intersects(ordered_))
            part.origin = statement.origin;
          forget_other_loops(part);
          parts[statement.name].push_back(part.name);
          statements.put(std::move(part));
        }
        builder_.added.clear();
        ordered_ = {};
        forget_other_loops(statement);
      }
      statements.put(std::move(statement));
    }
    builder_.kernel.statements = with_waivers_extended(statements, parts);
    if (!options_.is_final) record_order_of_loops(originals);
    return builder_.kernel;
  }

 private:
  using Reads = ReductionBuilder::Reads;

  static Table<Statement> with_waivers_extended(const Table<Statement>& statements,
                                                NameMap<std::vector<Name>>& parts) {
    Table<Statement> result = statements;
    for (const Statement& statement : statements) {
      for (const NoSync& waiver : statement.no_sync_with) {
        result.edit(statement.name, [&](Statement& copy) {
          for (const Name part : parts[waiver.statement])
            copy.no_sync_with.push_back({part, waiver.scope});
        });
      }
    }
    return result;
  }

  /// An origin may speak of a reduction's loops, which only some of the new statements are in.
  void forget_other_loops(Statement& statement) const {
    const auto is_other = [&](Name name) {
      return !statement.within.contains(name) && builder_.kernel.find_variable(name) == nullptr;
    };
    std::erase_if(statement.origin, [&](const Origin& loop) {
      const NameSet names = loop.value.variables();
      return std::any_of(names.begin(), names.end(), is_other);
    });
  }

  /// Verification holds later transformations to the order in which the accumulators are updated.
  void record_order_of_loops(const Table<Statement>& originals) {
    const Kernel realized = builder_.kernel;
    const NestingOrder nesting(realized);
    const std::unordered_set<Name, NameHash> all_reduced(loops_.begin(), loops_.end());
    for (const Statement& statement : realized.statements) {
      NameSet reduced;
      for (const Name iname : statement.within) {
        if (all_reduced.contains(iname)) reduced.insert(iname);
      }
      if (reduced.empty()) continue;
      NameSet recorded;
      for (const Origin& loop : statement.origin) recorded |= loop.value.variables();
      const NameSet loops = originals.contains(statement.name)
                                ? recorded & reduced
                                : statement.within - (recorded - reduced);
      builder_.kernel.statements.edit(statement.name, [&](Statement& copy) {
        for (const Name iname : nesting.sorted(loops)) {
          if (tag_of(iname).is_concurrent()) continue;
          copy.origin.push_back({fmt::format("{} of a reduction", iname), Affine(iname)});
        }
      });
    }
  }

  /// The value that `condition` has before any result is stored.
  Expr stored_condition(const Expr& condition, Place& place) {
    const Computed stored = builder_.assign(
        builder_.host->name.str() + "_condition", place,
        elements_of(builder_.add_temporaries("condition", {boolean}, AddressSpace::Private), {}),
        {{condition}, builder_.dependencies_outside(reduction_inames(*builder_.host))},
        Reads::Nothing);
    place.needs |= stored.needs;
    return stored.values[0];
  }

  void realize_in(Statement& statement) {
    const bool has_several_results =
        statement.value.is(ExprKind::Reduction) && statement.targets.size() > 1;
    Place place{statement.within, {}};
    for (Expr& predicate : statement.predicates) {
      predicate = realize(predicate, place, place.needs);
      if (has_several_results && free_names(predicate).intersects(written_names(statement)))
        predicate = stored_condition(predicate, place);
      place.predicates.push_back(predicate);
    }
    NameSet needs = place.needs;
    for (Expr& target : statement.targets) target = realize(target, place, needs);
    if (!has_several_results) {
      statement.value = realize(statement.value, place, needs);
      statement.depends_on |= needs;
      return;
    }
    // The statement keeps its id, and stores the last of the results after the others.
    Computed results = reduce(statement.value, place);
    results.needs |= needs;
    statement.value = results.values.back();
    const Expr last = statement.targets.back();
    statement.targets.pop_back();
    statement.depends_on |= builder_
                                .assign(statement.name.str() + "_result", place, statement.targets,
                                        results, Reads::Operands)
                                .needs;
    statement.targets = {last};
  }

  Expr realize(const Expr& expr, const Place& place, NameSet& needs) {
    if (!holds_reduction(expr)) return expr;
    if (expr.is(ExprKind::Reduction)) {
      const DType type = builder_.types.type_of(expr);
      if (const DType working = working_type(expr->name, type); working != type) {
        return Expr::cast(
            type, realize(expr.with_operands({Expr::cast(working, expr[0])}), place, needs));
      }
      const Computed result = reduce(expr, place);
      if (result.values.size() != 1) {
        throw Error(ErrorKind::Type, fmt::format("'{}' has two results", expr->name),
                    {expr->span, "", "assign them both: 'value, index = ...'"});
      }
      needs |= result.needs;
      return result.values[0];
    }
    if (is_lazy(expr)) return realize_lazily(expr, place, needs);
    return map_operands(expr, [&](const Expr& operand) { return realize(operand, place, needs); });
  }

  /// An operand that is not evaluated may not run its reductions either: they could read out of
  /// bounds.
  Expr realize_lazily(const Expr& expr, Place place, NameSet& needs) {
    const auto negated = [](const Expr& condition) {
      return Expr::make(ExprKind::Not, {condition});
    };
    std::vector<Expr> operands;
    for (const Expr& operand : expr->operands) {
      if (expr.is(ExprKind::Conditional) && operands.size() == 2) {
        place.predicates.back() = negated(operands[0]);
      } else if (!operands.empty()) {
        place.predicates.push_back(expr.is(ExprKind::Or) ? negated(operands.back())
                                                         : operands.back());
      }
      NameSet more;
      operands.push_back(realize(operand, place, more));
      place.needs |= more;
    }
    needs |= place.needs;
    return expr.with_operands(std::move(operands));
  }

  Computed reduce(const Expr& reduction, const Place& place) {
    if (const NameSet taken = place.within & NameSet(reduction->inames); !taken.empty()) {
      throw Error(ErrorKind::General,
                  fmt::format("{} is both reduced over and a loop around the reduction",
                              quoted_list(taken.list())),
                  {reduction->span, "", "reduce over an iname of its own"});
    }
    const size_t first = builder_.added.size();
    Computed result = options_.force_scan
                          ? realize_scan(builder_, reduction, place, options_.scan_sweep)
                          : reduce_by_tags(reduction, place);
    for (size_t i = first; i < builder_.added.size(); ++i) {
      for (const Name iname : builder_.added[i].within - place.within) {
        if (!tag_of(iname).is_concurrent()) loops_.push_back(iname);
      }
    }
    return builder_.results(reduction, std::move(result));
  }

  Computed reduce_by_tags(const Expr& reduction, const Place& place) {
    std::vector<Name> sequential;
    std::vector<Name> concurrent;
    for (const Name iname : reduction->inames) {
      (tag_of(iname).is_concurrent() ? concurrent : sequential).push_back(iname);
    }
    if (!ReductionOperation(reduction).commutes()) {
      if (!concurrent.empty() && reduction->inames.size() > 1) {
        throw Error(ErrorKind::Unsupported,
                    "a segmented reduction over a parallel iname cannot have a second iname",
                    {reduction->span});
      }
      ordered_ |= NameSet(sequential);
    }
    loops_.insert(loops_.end(), sequential.begin(), sequential.end());
    // The cheapest exchange goes innermost.
    std::stable_sort(concurrent.begin(), concurrent.end(),
                     [&](Name a, Name b) { return tag_of(a).kind < tag_of(b).kind; });

    const std::vector<DType> types = builder_.accumulator_types(reduction, place.within);
    Place around = place.inside(NameSet(concurrent));
    Computed result = terms_of(reduction, around.inside(NameSet(sequential)), types);
    if (!sequential.empty() || concurrent.empty()) {
      result = reduce_sequentially(reduction, types, sequential, around, result);
    }
    for (const Name iname : concurrent) {
      around.within.erase(iname);
      result = reduce_concurrently(builder_, reduction, types, iname, around, result);
    }
    return result;
  }

  Computed terms_of(const Expr& reduction, const Place& place, const std::vector<DType>& types) {
    const std::vector<Expr>& operands = reduction->operands;
    if (operands.size() < types.size() && operands[0].is(ExprKind::Reduction)) {
      return reduce(operands[0], place);
    }
    if (operands.size() != types.size()) {
      throw Error(
          ErrorKind::Type,
          fmt::format("'{}' needs {} operands after its inames", reduction->name, types.size()),
          {reduction->span});
    }
    Computed terms;
    for (const Expr& operand : operands)
      terms.values.push_back(realize(operand, place, terms.needs));
    return terms;
  }

  Computed reduce_sequentially(const Expr& reduction, const std::vector<DType>& types,
                               const std::vector<Name>& inames, const Place& place,
                               const Computed& terms) {
    const std::vector<Name> accumulators = builder_.add_accumulators(
        reduction, "acc_" + join(inames, "_"), types, AddressSpace::Private);
    const NameSet loops(inames);
    const Computed neutral = has_groups_ ? builder_.late_neutral(reduction, types)
                                         : Computed{builder_.neutral(reduction, types)};
    // A loop bound may have a value only where the conditions hold.
    const bool reads_bounds = !builder_.spaces.bounding_temporaries(place.within).empty();
    const Computed start = builder_.assign(builder_.id_for(inames, "init"),
                                           reads_bounds ? place : Place{place.within, {}},
                                           elements_of(accumulators, {}), neutral, Reads::Nothing);
    return builder_.accumulate(builder_.id_for(inames, "update"), place.inside(loops), reduction,
                               start, terms, Reads::Operands);
  }

  [[nodiscard]] const LoopTag& tag_of(Name iname) const {
    return builder_.kernel.inames.at(iname).tag;
  }

  ReductionBuilder builder_;
  const RealizeOptions& options_;
  bool has_groups_;
  std::vector<Name> loops_;  ///< The sequential ones that were reduced over.
  NameSet ordered_;          ///< Those of the present statement whose terms do not commute.
};

}  // namespace

Kernel realize_reduction(const Kernel& kernel, const RealizeOptions& options) {
  const Kernel expanded = expand_rules(kernel);
  const auto& statements = expanded.statements;
  if (std::none_of(statements.begin(), statements.end(),
                   [](const Statement& statement) { return has_reduction(statement); })) {
    return expanded;
  }
  return Realizer(separate_reduction_loops(infer_types(expanded)), options).run();
}

}  // namespace polyloom
