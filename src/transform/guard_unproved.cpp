#include "transform/guard_unproved.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/baseline.hpp"
#include "analysis/conflicts.hpp"
#include "analysis/updates.hpp"
#include "ir/diagnostics.hpp"
#include "ir/evaluation_order.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// What the unproved accesses of a kernel need.
struct Protection {
  std::set<Name> atomic_statements;
  std::map<Name, NameSet> sequential_inames;  ///< By the statement that needs them so.
};

class UnprovedFinder {
 public:
  explicit UnprovedFinder(const Kernel& kernel)
      : kernel_(kernel), spaces_(kernel), conflicts_(kernel, spaces_) {}

  Protection run() && {
    for (const auto& [name, sites] : sites_of_shared_outputs()) {
      if (std::any_of(sites.begin(), sites.end(), [&](const Site& s) { return needs_data(s); })) {
        protect(sites);
      }
    }
    return std::move(protection_);
  }

 private:
  [[nodiscard]] const LoopTag& tag_of(Name iname) const { return kernel_.inames.at(iname).tag; }

  /// Address spaces are yet to be inferred.
  [[nodiscard]] bool is_shared(const Expr& target) const {
    const Variable* variable = kernel_.find_variable(target->name);
    if (variable == nullptr || variable->space == AddressSpace::Private) return false;
    if (!variable->is_temporary() || variable->space != AddressSpace::Auto) return true;
    return any_node(target, [&](const Expr& node) {
      return node.is_access() && kernel_.inames.contains(node->name) &&
             tag_of(node->name).is_local();
    });
  }

  /// Whether `test` is one affine case, or with `holds` unset, its negation is.
  [[nodiscard]] bool is_one_case(const Expr& test, bool holds) const {
    using enum ExprKind;
    if (test.is(Not)) return is_one_case(test[0], !holds);
    if (test.is(holds ? And : Or)) {
      return std::ranges::all_of(test->operands,
                                 [&](const Expr& part) { return is_one_case(part, holds); });
    }
    return test->kind >= Less && test->kind <= NotEqual && !test.is(holds ? NotEqual : Equal) &&
           is_affine(test[0]) && is_affine(test[1]);
  }

  [[nodiscard]] bool is_affine(const Expr& expr) const {
    const Elements& elements = conflicts_.elements();
    return elements.is_obviously_affine(expr) || elements.affine(expr);
  }

  [[nodiscard]] bool has_affine_conditions(const Statement& statement) const {
    const std::vector<Expr>& tests = statement.predicates;
    bool chooses = false;
    for_each_expr(statement, [&](const Expr& expr) {
      chooses = chooses || (holds_lazy(expr) && std::ranges::count(tests, expr) == 0);
    });
    if (chooses || spaces_.has_bounding_temporaries()) return false;
    constexpr size_t few = 4;
    const auto is_simple = [&](const Expr& test) { return is_one_case(test, true); };
    return (tests.size() <= few && std::ranges::all_of(tests, is_simple)) ||
           spaces_.guards(tests).back().condition_is_exact;
  }

  /// A cheap test that passes whatever `needs_data`.
  void note_doubts(const Statement& statement, NameMap<bool>& outputs) const {
    std::optional<bool> is_plain;
    const auto is_doubtful = [&](const Expr& access) {
      if (!is_plain) is_plain = has_affine_conditions(statement);
      return !*is_plain || !std::ranges::all_of(access->operands, [&](const Expr& index) {
        return is_affine(index);
      });
    };
    for (const Name name : statement.code_reads) {
      if (outputs.contains(name)) outputs[name] = true;
    }
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        const auto found = node.is_access() ? outputs.find(node->name) : outputs.end();
        if (found == outputs.end() || found->second) return;
        found->second = is_doubtful(node);
      });
    });
  }

  [[nodiscard]] std::map<Name, std::vector<Site>> sites_of_shared_outputs() {
    NameMap<bool> outputs;  // Whether data may decide an access.
    for (const Statement& statement : kernel_.statements) {
      has_barrier_ = has_barrier_ || statement.kind == Statement::Kind::Barrier;
      for (const Expr& target : statement.targets) {
        if (is_shared(accessed(target))) outputs[accessed(target)->name] = false;
      }
    }
    for (const Statement& statement : kernel_.statements) note_doubts(statement, outputs);
    std::erase_if(outputs, [](const auto& output) { return !output.second; });
    if (outputs.empty()) return {};
    const auto is_output = [&](const Expr& node) {
      return node.is_access() && outputs.contains(node->name);
    };
    std::map<Name, std::vector<Site>> sites;
    for (const Statement& statement : kernel_.statements) {
      bool touches = false;
      for_each_expr(statement, [&](const Expr& expr) { touches |= any_node(expr, is_output); });
      if (!touches) continue;
      for (Access& access : accesses_of(kernel_, spaces_, statement)) {
        if (!is_output(access.expr)) continue;
        std::vector<Site>& known = sites[access.expr->name];
        known.push_back(conflicts_.elements().site_of(std::move(access)));
      }
    }
    return sites;
  }

  [[nodiscard]] bool needs_data(const Site& site) const {
    const bool is_flat = std::any_of(site.subscripts.begin(), site.subscripts.end(),
                                     [](const Subscript& index) { return !index.radices.empty(); });
    return is_flat || !site.opaque_terms.empty() || !site.condition_is_exact ||
           !spaces_.bounding_temporaries(site.inames).empty();
  }

  /// The concurrent inames of both whose iterations share the variable.
  [[nodiscard]] NameSet sharing_inames(const Site& a, const Site& b) const {
    const bool is_per_group =
        a.variable->is_temporary() && a.variable->space != AddressSpace::Global;
    NameSet inames;
    for (const Name iname : a.statement->within& b.statement->within) {
      const LoopTag& tag = tag_of(iname);
      if (is_per_group ? tag.is_local() : tag.is_concurrent()) inames.insert(iname);
    }
    return inames;
  }

  /// Barriers order the iterations of the sequential loops around all concurrent ones.
  [[nodiscard]] std::vector<Name> loops_outside(const Site& a, const Site& b) const {
    NameSet outside;
    for (const Origin& loop : a.statement->origin) {
      const NameSet inames = loop.value.variables() & a.statement->within;
      if (std::any_of(inames.begin(), inames.end(),
                      [&](Name iname) { return tag_of(iname).is_concurrent(); })) {
        break;
      }
      outside |= inames;
    }
    return (outside & b.statement->within).list();
  }

  /// The inames across which `write` and `other` may collide, as far as that is for data to tell.
  [[nodiscard]] NameSet unproved_inames(const Site& write, const Site& other) const {
    const Statement& s = *write.statement;
    const Statement& t = *other.statement;
    if (s.atomicity != Atomicity::None && t.atomicity != Atomicity::None) return {};
    if (&s != &t && (has_barrier_ || (write.variable->is_temporary() && !other.is_write)))
      return {};
    const Elements& elements = conflicts_.elements();
    NameSet inames = sharing_inames(write, other) - elements.pinned_by({&write, &other}, {});
    if (inames.empty()) return inames;

    const Instance a = conflicts_.instance(write, 0);
    const Instance b = conflicts_.instance(other, 1);
    std::vector<Set> sets(1);
    if (write.expr != other.expr) {
      sets.push_back({all_equal(value_pairs(a, b, loops_outside(write, other)))});
    }
    if (other.is_write) sets.push_back(storing_different_values(kernel_, elements, a, b));
    if (other.is_write && sets.back().empty()) return {};
    const Meeting cases = same_element(a, b);
    const bool is_indirect_update = !write.opaque_terms.empty() && can_be_atomic(write, other);
    NameSet unproved;
    for (const Name iname : inames) {
      sets.front() = any_differs(value_pairs(a, b, {iname}));
      const auto found = find_case(cases, sets);
      if (found && (!found->is_exact || is_indirect_update)) unproved.insert(iname);
    }
    return unproved;
  }

  [[nodiscard]] bool can_be_atomic(const Site& a, const Site& b) const {
    const DType& type = a.variable->type;
    const bool is_word = (type.is_integer() || type.is_float()) && type.bits >= 32;
    return is_word && !storage_type(*a.variable).is_vector() && updates_commute(kernel_, a, b);
  }

  void protect(const Site& write, const Site& other) {
    if (!needs_data(write) && !needs_data(other)) return;
    const NameSet inames = unproved_inames(write, other);
    if (inames.empty()) return;
    if (can_be_atomic(write, other)) {
      protection_.atomic_statements.insert({write.statement->name, other.statement->name});
    } else if (!races_are_silenced(kernel_, *write.statement) &&
               !races_are_silenced(kernel_, *other.statement)) {
      protection_.sequential_inames[write.statement->name] |= inames;
    }
  }

  void protect(const std::vector<Site>& sites) {
    std::vector<const Site*> all;
    for (const Site& site : sites) all.push_back(&site);
    const NameSet pinned = conflicts_.elements().pinned_by(all, {});
    std::erase_if(all, [&](const Site* s) { return pinned.includes(sharing_inames(*s, *s)); });
    for (const Site* site : all) {
      if (site->is_write) protect(*site, *site);
    }
    // Updates that are atomic by now need not be compared with each other.
    std::vector<const Site*> open;
    std::optional<ExprKind> operation;
    for (const Site* site : all) {
      const bool is_atomic = protection_.atomic_statements.contains(site->statement->name);
      const auto own = is_atomic ? update_operator(kernel_, *site) : std::nullopt;
      if (!operation) operation = own;
      if (!own || own != operation) open.push_back(site);
    }
    for (const Site* a : open) {
      if (pinned_or_protected(*a, pinned)) continue;
      for (const Site* b : all) {
        if (a != b && (a->is_write || b->is_write))
          protect(a->is_write ? *a : *b, a->is_write ? *b : *a);
        if (pinned_or_protected(*a, pinned)) break;
      }
    }
  }

  [[nodiscard]] bool pinned_or_protected(const Site& site, NameSet pinned) const {
    const auto found = protection_.sequential_inames.find(site.statement->name);
    if (found != protection_.sequential_inames.end()) pinned |= found->second;
    return pinned.includes(sharing_inames(site, site));
  }

  const Kernel& kernel_;
  IterationSpaces spaces_;
  Conflicts conflicts_;
  bool has_barrier_ = false;
  Protection protection_;
};

/// A fetch that was checked with the iterations of `inames` in step would, in a plain loop, see
/// what the earlier ones wrote.
bool fetches_in_step(const Kernel& kernel, const NameSet& inames) {
  NameSet fetched;
  for (const Statement& statement : kernel.statements) {
    const auto is_unordered = [&](Name iname) {
      return statement.within.contains(iname) && !origin_mentions(statement, iname);
    };
    if (std::any_of(inames.begin(), inames.end(), is_unordered)) fetched |= read_names(statement);
  }
  return std::any_of(kernel.statements.begin(), kernel.statements.end(),
                     [&](const Statement& each) {
                       const NameSet written = written_names(each) & fetched;
                       return std::any_of(written.begin(), written.end(), [&](Name name) {
                         return kernel.find_variable(name)->space != AddressSpace::Private;
                       });
                     });
}

/// Lanes that meet at a barrier or in a shared temporary mean something else as a plain loop.
bool has_cooperation(const Kernel& kernel, const NameSet& inames) {
  const auto cooperates = [&](const Statement& statement) {
    if (statement.kind == Statement::Kind::Barrier) {
      return statement.barrier_scope != Scope::Global || statement.within.intersects(inames);
    }
    return std::any_of(statement.targets.begin(), statement.targets.end(), [&](const Expr& target) {
      const Variable* temporary = kernel.temporaries.find(accessed(target)->name);
      return temporary != nullptr && temporary->space != AddressSpace::Private &&
             free_names(target).intersects(inames);
    });
  };
  return std::any_of(kernel.statements.begin(), kernel.statements.end(), cooperates);
}

}  // namespace

Kernel guard_unproved(Kernel kernel) {
  if (std::count(kernel.tags.begin(), kernel.tags.end(), Tag{as_written_tag}) > 0 ||
      std::none_of(kernel.inames.begin(), kernel.inames.end(),
                   [](const Iname& iname) { return iname.tag.is_concurrent(); })) {
    return kernel;
  }
  const Protection protection = UnprovedFinder(kernel).run();
  NameSet untagged;
  for (const auto& [id, inames] : protection.sequential_inames) {
    if (!untagged.includes(inames)) {
      if (has_cooperation(kernel, inames) || fetches_in_step(kernel, inames)) continue;
      warn(kernel, fmt::format("unproved_race({})", id),
           fmt::format("{} will not run in parallel, since only the data can tell whether "
                       "iterations of '{}' collide. If they never do, say so with "
                       "assume_distinct or silenced_warnings=\"write_race({})\"",
                       quoted_list(inames.list()), id, id));
      untagged |= inames;
    }
    kernel.statements.edit(id, [](Statement& s) { s.tags.push_back({made_sequential_tag}); });
  }
  for (const Name name : untagged) kernel.inames.edit(name, [](Iname& iname) { iname.tag = {}; });
  for (const Name id : protection.atomic_statements) {
    kernel.statements.edit(id, [](Statement& statement) {
      statement.atomicity = Atomicity::Update;
      statement.tags.push_back({made_atomic_tag});
    });
    Variable updated = *kernel.find_variable(accessed(kernel.statements.at(id).targets[0])->name);
    updated.for_atomic = true;
    kernel.put_variable(std::move(updated));
  }
  return kernel;
}

}  // namespace polyloom
