#include <algorithm>

#include "analysis/instances.hpp"
#include "analysis/rules.hpp"
#include "analysis/types.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "polyloom/transform/updates.hpp"
#include "support/text.hpp"
#include "transform/dependencies.hpp"
#include "transform/reduction_operation.hpp"
#include "transform/selection.hpp"
#include "transform/update_form.hpp"

namespace polyloom {
namespace {

class UpdateFolder {
 public:
  UpdateFolder(const Kernel& kernel, const std::vector<Name>& inames)
      : kernel_(kernel),
        inames_(inames),
        loops_(inames),
        spaces_(kernel),
        elements_(kernel, spaces_),
        types_(kernel) {
    for (const Statement& statement : kernel.statements) {
      if (statement.kind == Statement::Kind::Barrier) barriers_.push_back(&statement);
      for (const Name name : read_names(statement)) readers_[name].push_back(&statement);
    }
  }

  [[nodiscard]] Statement fold(const Statement& update) const {
    const std::optional<UpdateForm> form = as_update(update);
    if (!form) reject(update, "it is not an update such as 'x = x + ...'");
    const Expr& target = update.targets[0];
    if (free_names(target).intersects(loops_)) reject(update, "its target varies with them");
    check_loops(update);
    check_neighbours(update);
    check_terms(update);
    check_target_exists(update);

    Statement folded = update;
    const DType type = type_of_terms(update);
    Expr term = form->term(kernel_, type);
    // The conditions are tested in order, so those after one that varies move as well.
    const auto varying =
        std::find_if(folded.predicates.begin(), folded.predicates.end(),
                     [&](const Expr& test) { return free_names(test).intersects(loops_); });
    if (varying != folded.predicates.end()) {
      const std::vector<Expr> tests(varying, folded.predicates.end());
      const Expr neutral = ReductionOperation(form->reduced(inames_, term)).neutral({type})[0];
      term = Expr::make(
          ExprKind::Conditional,
          {tests.size() == 1 ? tests[0] : Expr::make(ExprKind::And, tests), term, neutral});
      folded.predicates.erase(varying, folded.predicates.end());
    }
    folded.value = form->applied(target, form->reduced(inames_, term));
    leave_loops(folded, loops_);
    return folded;
  }

 private:
  [[noreturn]] void reject(const Statement& update, const std::string& reason) const {
    refuse(fmt::format("statement '{}' cannot become a reduction over {}: {}", update.name,
                       quoted_list(inames_), reason),
           {.span = update.span});
  }

  [[nodiscard]] DType type_of_terms(const Statement& update) const {
    const DType stored = types_.type_of(update.targets[0]);
    DType computed = types_.type_of(update.value);
    if (!stored.is_known() || !computed.is_known()) reject(update, "its types are not known yet");
    if (stored.is_bool() || (stored != computed && !(stored.is_float() && computed.is_float())))
      reject(update, fmt::format("each step converts to {}", to_string(stored)));
    return computed;
  }

  void check_loops(const Statement& update) const {
    for (const Name iname : update.within - loops_) {
      if (spaces_.outer_inames(iname).intersects(loops_))
        reject(update, fmt::format("the bounds of '{}' depend on them", iname));
    }
  }

  void check_neighbours(const Statement& update) const {
    NameSet written_loops;
    for (const Origin& loop : update.origin) {
      if (loop.value.mentions_any(loops_)) written_loops.insert(loop.iname);
    }
    const NameSet reads = read_names(update) | spaces_.bounding_temporaries(update.within);
    const auto require_outside = [&](const std::vector<const Statement*>& others) {
      for (const Statement* other : others) {
        const bool was_inside =
            std::any_of(other->origin.begin(), other->origin.end(),
                        [&](const Origin& loop) { return written_loops.contains(loop.iname); });
        if (other != &update && (was_inside || other->within.intersects(loops_)))
          reject(update, fmt::format("'{}' runs between its steps", other->name));
      }
    };
    require_outside(barriers_);
    require_outside(readers_.at(update.targets[0]->name));
    for (const Name name : reads) {
      require_outside(elements_.writers(name));
      const Variable* variable = kernel_.find_variable(name);
      if (variable != nullptr && !variable->base_storage.empty())
        reject(update, fmt::format("'{}' shares its storage", name));
    }
  }

  /// In one iteration of the loops that were written around `inames`, no term may read an element
  /// that is updated.
  void check_terms(const Statement& update) const {
    const Expr& target = update.targets[0];
    std::vector<Access> accesses = accesses_of(kernel_, spaces_, update);
    const Site write = elements_.site_of(accesses.back());
    const Instance writer(kernel_, spaces_, write, 0);
    accesses.pop_back();
    accesses.erase(std::find_if(accesses.begin(), accesses.end(),
                                [&](const Access& access) { return access.expr == target; }));
    for (const Access& access : accesses) {
      if (access.expr->name != target->name) continue;
      const Site read = elements_.site_of(access);
      const Instance reader(kernel_, spaces_, read, 1);
      ValuePairs outside;
      for (const Origin& loop : update.origin) {
        if (loop.value.mentions_any(loops_)) break;
        outside.emplace_back(writer(loop.value), reader(loop.value));
      }
      if (find_case(same_element(writer, reader), {{all_equal(outside)}}))
        reject(update, fmt::format("{} may be an element that it updates", to_string(access.expr)));
    }
  }

  /// The statement will also run where the reduction has no term.
  void check_target_exists(const Statement& update) const {
    const Expr& target = update.targets[0];
    const Variable& array = *kernel_.find_variable(target->name);
    const Conjunction& context = spaces_.context(update.within - loops_);
    for (size_t axis = 0; axis < target->operands.size(); ++axis) {
      const bool has_shape =
          array.shape == Variable::Shape::Known && target.is(ExprKind::Subscript);
      const Axis bounds = has_shape ? array.axes.at(axis) : Axis{};
      const auto index = elements_.affine(bounds.base ? target[axis] - bounds.base : target[axis]);
      const auto extent = bounds.extent ? elements_.affine(bounds.extent) : std::nullopt;
      if (!index || !extent ||
          !poly::implies(context, Conjunction{at_least(*index, 0), less_than(*index, *extent)})) {
        reject(update, fmt::format("{} may not exist where they are empty", to_string(target)));
      }
    }
  }

  const Kernel& kernel_;
  const std::vector<Name>& inames_;
  NameSet loops_;
  IterationSpaces spaces_;
  Elements elements_;
  TypeScope types_;
  std::vector<const Statement*> barriers_;
  NameMap<std::vector<const Statement*>> readers_;
};

}  // namespace

Kernel update_to_reduction(const Kernel& kernel, const std::vector<Name>& inames,
                           const Match& within) {
  for (const Name iname : inames) require_iname(kernel, iname);
  const NameSet loops(inames);
  const Kernel typed = infer_types(expand_rules(kernel));
  const Selection selection(typed, [&](const Statement& statement) {
    return !loops.empty() && statement.within.includes(loops) && within.matches(typed, statement);
  });
  if (warn_if_empty(typed, selection, "update_to_reduction")) return kernel;
  const UpdateFolder folder(typed, inames);
  return edit_selected(kernel, selection, [&](Statement& statement) {
    statement = folder.fold(typed.statements.at(statement.name));
  });
}

}  // namespace polyloom
