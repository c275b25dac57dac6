#include <algorithm>

#include "analysis/iteration.hpp"
#include "analysis/nesting.hpp"
#include "analysis/rules.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/partition.hpp"
#include "support/text.hpp"
#include "transform/dependencies.hpp"
#include "transform/regrouping.hpp"
#include "transform/rename_inames.hpp"
#include "transform/selection.hpp"
#include "transform/shared_loops.hpp"

namespace polyloom {
namespace {

class Partitioner {
 public:
  Partitioner(const Kernel& kernel, Name iname) : kernel_(expand_rules(kernel)), iname_(iname) {
    const NestingOrder nesting(kernel_);
    std::vector<Name> ids;
    for (const Statement& statement : kernel_.statements) {
      const NameSet loops = loops_of(kernel_, statement);
      if (!loops.contains(iname)) continue;
      if (!statement.within.contains(iname) || statement.kind == Statement::Kind::Code) {
        refuse(fmt::format("cannot partition '{}': statement '{}' cannot be copied with it", iname,
                           statement.name),
               {.span = statement.span});
      }
      const std::vector<Name> order = nesting.sorted(statement.within);
      around_ = NameSet(std::vector(order.begin(), std::find(order.begin(), order.end(), iname)));
      inside_ |= loops - around_;
      ids.push_back(statement.name);
    }
    body_ = NameSet(std::move(ids));
    if (body_.empty()) refuse(fmt::format("cannot partition '{}': it holds no statement", iname));
  }

  Kernel run(const Expr& pivot) && {
    const auto value = to_affine(pivot, [&](Name name) {
      const Variable* argument = kernel_.arguments.find(name);
      return around_.contains(name) ||
             (argument != nullptr && argument->role == Variable::Role::Value &&
              !argument->type.is_float());
    });
    if (!value) {
      refuse(fmt::format("'{}' is not affine in the parameters and the loops around '{}'",
                         to_string(pivot), iname_));
    }
    require_legal_regrouping(kernel_, body_);
    state_bounds(around_);
    state_bounds(around_ | NameSet{iname_});
    const NameSet followers = all_dependents(kernel_, body_) - body_;
    const auto [first, before] = copy_body("_before");
    const auto [last, after] = copy_body("_after");
    constrain(first, less_than(Affine(first), *value));
    constrain(last, less_than(*value, Affine(last)));
    confine_to(*value);
    order(before, body_);
    order(body_, after);
    order(after, followers);
    return std::move(kernel_);
  }

 private:
  /// The copy of the loop, and the ids of the statements in it.
  std::pair<Name, NameSet> copy_body(const std::string& suffix) {
    NameMap<Name> ids;
    for (const Name id : body_) ids[id] = kernel_.fresh_statement_id(id.str() + suffix);
    const size_t originals = kernel_.statements.size();
    std::vector<Name> added;
    for (const Statement& original : Table<Statement>(kernel_.statements)) {
      if (!ids.contains(original.name)) continue;
      Statement statement = original;
      statement.name = added.emplace_back(ids.at(original.name));
      std::vector<Name> needs = original.depends_on.list();
      for (Name& id : needs) id = ids.contains(id) ? ids.at(id) : id;
      statement.depends_on = NameSet(std::move(needs));
      kernel_.statements.put(std::move(statement));
    }
    const Name copy = kernel_.fresh_name(iname_.str() + suffix);
    std::vector<Name> loops = (inside_ - NameSet{iname_}).list();
    loops.insert(loops.begin(), iname_);
    DuplicateOptions options{.new_inames = std::vector<Name>(loops.size())};
    options.new_inames[0] = copy;
    for (const Name loop : loops) {
      const LoopTag& tag = kernel_.inames.at(loop).tag;
      if (tag != LoopTag{}) options.tags.emplace_back(loop, Tag{to_string(tag)});
    }
    const Selection copies(kernel_, [&](const Statement& each) {
      return kernel_.statements.position(each.name) >= originals;
    });
    kernel_ = duplicate_inames_of(kernel_, loops, copies, options);
    return {copy, NameSet(std::move(added))};
  }

  /// Long bodies meet in one `... nop`, so that the dependencies stay linear in number.
  void order(NameSet earlier, const NameSet& later) {
    constexpr size_t few = 32;
    if (std::min(earlier.size(), later.size()) > few) {
      const Name joint = kernel_.fresh_statement_id(iname_.str() + "_done");
      kernel_.statements.put(
          {.name = joint, .kind = Statement::Kind::NoOp, .within = around_, .depends_on = earlier});
      earlier = {joint};
    }
    add_dependencies(kernel_, later, earlier);
  }

  /// A loop may owe its bounds to those inside it. `outer` get bounds of their own where that
  /// changes nothing, since a part of this loop neither has all iterations nor borrows any bounds.
  void state_bounds(const NameSet& outer) {
    const Kernel before = kernel_;
    const IterationSpaces spaces(before);
    const auto is_stated = [&](Name loop, const Constraint& constraint) {
      return std::ranges::any_of(spaces.constraints_on(loop),
                                 [&](const Constraint* each) { return *each == constraint; });
    };
    bool is_changed = false;
    for (const Constraint& constraint : spaces.context(outer)) {
      const NameSet loops = constraint.value.variables() & outer;
      if (std::ranges::all_of(loops, [&](Name loop) { return !is_stated(loop, constraint); }) &&
          !loops.empty()) {
        constrain(std::ranges::max(loops, {},
                                   [&](Name loop) { return spaces.outer_inames(loop).size(); }),
                  constraint);
        is_changed = true;
      }
    }
    if (is_changed && !keeps_points(before, {})) kernel_ = before;
  }

  /// Whether all statements but `excepted` run at the points that they had `before`.
  [[nodiscard]] bool keeps_points(const Kernel& before, const NameSet& excepted) const {
    const IterationSpaces old_spaces(before);
    const IterationSpaces new_spaces(kernel_);
    return std::ranges::all_of(before.statements, [&](const Statement& statement) {
      return excepted.contains(statement.name) ||
             std::ranges::all_of(nests_of(before, statement), [&](const NameSet& nest) {
               return are_same_points(old_spaces.points(nest), {}, new_spaces.points(nest),
                                      before.assumptions);
             });
    });
  }

  /// The domain has to stay if the loops around this one still owe their bounds to it.
  void confine_to(const Affine& pivot) {
    const Constraint at_pivot = equal_to(Affine(iname_), pivot);
    const Kernel before = kernel_;
    constrain(iname_, at_pivot);
    if (keeps_points(before, body_)) return;
    kernel_ = before;
    for (const Name id : body_) {
      kernel_.statements.edit(id, [&](Statement& statement) {
        statement.predicates.insert(statement.predicates.begin(), to_expr(at_pivot));
      });
    }
  }

  void constrain(Name loop, const Constraint& constraint) {
    kernel_.domains.edit(kernel_.inames.at(loop).domain,
                         [&](Domain& domain) { domain.constraints.push_back(constraint); });
  }

  Kernel kernel_;
  Name iname_;
  NameSet body_;
  NameSet around_;
  NameSet inside_;  ///< With the loop itself.
};

}  // namespace

Kernel partition_iname(const Kernel& kernel, Name iname, const Expr& pivot) {
  require_iname(kernel, iname);
  return Partitioner(kernel, iname).run(pivot);
}

}  // namespace polyloom
