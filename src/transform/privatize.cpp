#include "transform/privatize.hpp"

#include <algorithm>
#include <bit>

#include "analysis/elements.hpp"
#include "analysis/iteration.hpp"
#include "analysis/nesting.hpp"
#include "analysis/reachability.hpp"
#include "analysis/rules.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "polyloom/transform/privatize.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

struct TemporaryUse {
  NameSet written_within;  ///< The candidate inames around some write.
  NameSet in_written_index;
  const Statement* outside = nullptr;
  std::vector<const Statement*> users;
  std::optional<NameSet> always_within;
};

NameMap<TemporaryUse> find_uses(const Kernel& kernel, const NameSet& inames) {
  NameMap<TemporaryUse> uses;
  for (const Statement& statement : kernel.statements) {
    const NameSet around = statement.within & inames;
    for (const Expr& target : around.empty() ? std::vector<Expr>{} : statement.targets) {
      const Name name = accessed(target)->name;
      if (!kernel.temporaries.contains(name)) continue;
      uses[name].written_within |= around;
      uses[name].in_written_index |= free_names(target) & inames;
    }
  }
  if (uses.empty()) return uses;
  for (const Statement& statement : kernel.statements) {
    for (const Name name : read_names(statement) | written_names(statement)) {
      const auto found = uses.find(name);
      if (found == uses.end()) continue;
      TemporaryUse& use = found->second;
      use.users.push_back(&statement);
      const NameSet around = statement.within | reduction_inames(statement);
      use.always_within = use.always_within.value_or(use.written_within) & around;
      if (!around.includes(use.written_within)) use.outside = &statement;
    }
  }
  return uses;
}

/// Applies `change` to every access of the variables in `affected`.
template <class Affected, class Change>
void rewrite_accesses(Kernel& kernel, const Affected& affected, Change&& change) {
  const Table<Statement> statements = kernel.statements;
  for (const Statement& statement : statements) {
    auto changed = map_exprs(statement, [&](const Expr& expr) {
      return rewrite(expr, [&](const Expr& node) {
        const auto found = node.is_access() ? affected.find(node->name) : affected.end();
        return found == affected.end() ? node : change(node, found->second);
      });
    });
    if (changed) kernel.statements.put(*std::move(changed));
  }
}

Expr with_indices(const Expr& access, std::vector<Expr> indices) {
  if (access.is(ExprKind::Linear)) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("the axes of '{}' cannot change, as it has a flat index", access->name),
                {access->span});
  }
  ExprNode node = *access;
  node.kind = indices.empty() ? ExprKind::Variable : ExprKind::Subscript;
  node.operands = std::move(indices);
  return Expr(std::move(node));
}

/// Whether `first` writes the temporary before any other of its `users` touches it, and runs
/// whenever one of them does.
bool writes_first(const Statement& first, Name temporary,
                  const std::vector<const Statement*>& users, const Reachability& order) {
  const auto follows = [&](const Statement* user) {
    const auto is_tested = [&](const Expr& test) {
      return std::count(user->predicates.begin(), user->predicates.end(), test) > 0;
    };
    return user == &first ||
           (order.leads_to(first, *user) &&
            std::all_of(first.predicates.begin(), first.predicates.end(), is_tested));
  };
  return !read_names(first).contains(temporary) && std::all_of(users.begin(), users.end(), follows);
}

/// Whether each iteration sets the scalar, or fills the fetched array, before anything else uses
/// it.
bool starts_anew(const Variable& temporary, const TemporaryUse& use, const Reachability& order) {
  const Statement& first = *use.users.front();
  const bool is_fetch = is_staged(temporary);
  const auto is_inside = [&](const Statement* user) {
    return user->within.includes(is_fetch ? use.written_within : first.within);
  };
  return (is_fetch || first.targets == std::vector{Expr::variable(temporary.name)}) &&
         first.predicates.empty() && writes_first(first, temporary.name, use.users, order) &&
         std::all_of(use.users.begin(), use.users.end(), is_inside);
}

void require_no_bound(const Kernel& kernel, const NameMap<std::vector<Expr>>& widened) {
  for (const Domain& domain : kernel.domains) {
    for (const Constraint& constraint : domain.constraints) {
      for (const Name name : constraint.value.variables()) {
        if (!widened.contains(name)) continue;
        throw Error(
            ErrorKind::Unsupported,
            fmt::format("'{}' bounds a loop, so it cannot have a value per iteration", name),
            {domain.span});
      }
    }
  }
}

Kernel add_private_axes(const Kernel& kernel, const NameMap<NameSet>& wanted) {
  if (wanted.empty()) return kernel;
  const IterationSpaces spaces(kernel);
  Kernel result = kernel;
  NameMap<std::vector<Expr>> new_indices;
  for (Variable temporary : kernel.temporaries) {
    const auto found = wanted.find(temporary.name);
    if (found == wanted.end()) continue;
    const auto rank = [&](Name iname) {
      return std::pair(kernel.inames.at(iname).tag.kind == LoopTag::Kind::Vector,
                       kernel.inames.position(iname));
    };
    std::vector<Name> inames = found->second.list();
    std::sort(inames.begin(), inames.end(), [&](Name a, Name b) { return rank(a) < rank(b); });
    for (const Name iname : inames) {
      const auto& range = spaces.range(iname);
      if (!range) {
        throw Error(
            ErrorKind::StaticValue,
            fmt::format(
                "'{}' needs an element for each value of '{}', whose number depends on data",
                temporary.name, iname));
      }
      append_axis(temporary, range->count, kernel.inames.at(iname).tag, kernel.target);
      temporary.axes.back().privatized = true;
      new_indices[temporary.name].push_back(to_expr(Affine(iname) - range->first));
    }
    result.temporaries.put(std::move(temporary));
  }
  require_no_bound(kernel, new_indices);
  rewrite_accesses(result, new_indices, [](const Expr& access, const std::vector<Expr>& more) {
    std::vector<Expr> indices = access->operands;
    indices.insert(indices.end(), more.begin(), more.end());
    return with_indices(access, std::move(indices));
  });
  return result;
}

/// A loop whose bounds differ between the iterations of an `ilp` or `vec` iname cannot enclose that
/// iname, which then runs as an ordinary loop.
Kernel untag_loops_around_ragged_rows(Kernel kernel, NameSet& interleaved) {
  NameSet around;
  const IterationSpaces spaces(kernel);
  for (const Statement& statement : kernel.statements) {
    if (!statement.within.intersects(interleaved)) continue;
    for (const Name bound : spaces.bounding_temporaries(statement.within)) around.insert(bound);
  }
  if (around.empty()) return kernel;
  const NameMap<TemporaryUse> uses = find_uses(kernel, interleaved);
  for (const Name bound : around) {
    const auto found = uses.find(bound);
    for (const Name iname : found == uses.end() ? NameSet{} : found->second.written_within) {
      kernel.inames.edit(iname, [](Iname& loop) { loop.tag = {}; });
      interleaved.erase(iname);
    }
  }
  return kernel;
}

/// The iterations of `inames` can share `temporary` unless a loop around them carries its values.
void require_no_carried_value(const Kernel& kernel, const NestingOrder& nesting,
                              const Reachability& reachability, Name temporary,
                              const std::vector<const Statement*>& users, const NameSet& inames) {
  NameSet outside;
  for (const Statement* user : users) {
    const auto passes_all = [&](const Expr& node) {
      return node.is(ExprKind::SubArray) && accessed(node)->name == temporary &&
             inames.intersects(NameSet(node->inames));
    };
    for_each_expr(*user, [&](const Expr& expr) {
      if (!any_node(expr, passes_all)) return;
      throw Error(ErrorKind::Transform,
                  fmt::format("'{}' needs an element for each value of {}", temporary,
                              quoted_list(inames.list())),
                  {user->span, "this call gets them all at once"});
    });
    NameSet passed;
    for (const Name iname : nesting.sorted(user->within)) {
      if (inames.contains(iname)) {
        outside |= passed;
      } else if (!kernel.inames.at(iname).tag.is_concurrent()) {
        passed.insert(iname);
      }
    }
  }
  if (outside.empty()) return;
  const auto sets_it_anew = [&](const Statement* first) {
    const auto is_partial = [&](const Expr& target) {
      return free_names(target).intersects(outside);
    };
    return std::none_of(first->targets.begin(), first->targets.end(), is_partial) &&
           writes_first(*first, temporary, users, reachability);
  };
  if (std::any_of(users.begin(), users.end(), sets_it_anew)) return;
  throw Error(ErrorKind::Transform,
              fmt::format("'{}' needs an element for each value of {}", temporary,
                          quoted_list(inames.list())),
              {users.front()->span, fmt::format("it may keep its values between iterations of {}",
                                                quoted_list(outside.list()))});
}

/// Rules that do not can stay, for later transformations to use.
template <class Value>
bool rules_name_any(const Kernel& kernel, const NameMap<Value>& temporaries) {
  return std::any_of(kernel.rules.begin(), kernel.rules.end(), [&](const Rule& rule) {
    return any_node(rule.body, [&](const Expr& node) { return temporaries.contains(node->name); });
  });
}

}  // namespace

void append_axis(Variable& temporary, const Affine& extent, LoopTag tag, const Target& target) {
  const int64_t most_lanes = target.language == Target::Language::C ? 64
                             : target.is_like_cuda()                ? 0
                                                                    : 16;
  const int64_t lanes = extent.is_constant() ? extent.constant() : 0;
  const DType type = storage_type(temporary);
  const bool as_vector = tag.kind == LoopTag::Kind::Vector && lanes > 1 && lanes <= most_lanes &&
                         std::has_single_bit(static_cast<uint64_t>(lanes)) && !type.is_vector() &&
                         (type.is_integer() || type == float32 || type == float64) &&
                         temporary.space == AddressSpace::Private && temporary.base_storage.empty();
  for (Axis& axis : temporary.axes) {
    if (as_vector) break;
    ++axis.layout.level;
    if (axis.layout.stride) axis.layout.stride = axis.layout.stride * to_expr(extent);
  }
  temporary.axes.push_back(
      {.extent = to_expr(extent),
       .layout = {.kind = as_vector ? AxisLayout::Kind::Vector : AxisLayout::Kind::Nested}});
}

Kernel privatize_interleaved(const Kernel& kernel) {
  NameSet interleaved;
  for (const Iname& iname : kernel.inames) {
    if (iname.tag.is_interleaved()) interleaved.insert(iname.name);
  }
  if (interleaved.empty()) return kernel;
  const Kernel untagged = untag_loops_around_ragged_rows(kernel, interleaved);
  NameMap<NameSet> wanted;
  for (const auto& [name, use] : find_uses(untagged, interleaved)) {
    const NameSet inames = use.always_within.value_or(NameSet{}) - use.in_written_index;
    if (!inames.empty() && kernel.temporaries.at(name).space != AddressSpace::Global) {
      wanted[name] = inames;
    }
  }
  return add_private_axes(untagged, wanted);
}

Kernel privatize_temporaries_with_inames(const Kernel& kernel, const NameSet& inames,
                                         const std::optional<NameSet>& only) {
  for (const Name iname : inames) require_iname(kernel, iname);
  for (const Name name : only.value_or(NameSet{})) require_variable(kernel, name);
  const Kernel expanded = expand_rules(kernel);
  const NameMap<TemporaryUse> uses = find_uses(expanded, inames);
  NameMap<NameSet> wanted;
  for (const Variable& temporary : expanded.temporaries) {
    const auto found = uses.find(temporary.name);
    if (found == uses.end() || (only && !only->contains(temporary.name))) continue;
    const TemporaryUse& use = found->second;
    if (use.outside != nullptr) {
      throw Error(ErrorKind::Transform,
                  fmt::format("'{}' cannot be private to each iteration of {}", temporary.name,
                              quoted_list(use.written_within.list())),
                  {use.outside->span, "it is also used outside"});
    }
    wanted[temporary.name] = use.written_within;
  }
  Kernel result = add_private_axes(rules_name_any(kernel, wanted) ? expanded : kernel, wanted);
  // Where no value can pass between iterations, verification need not tell the new axes from
  // others.
  const Reachability order(expanded);
  for (const auto& entry : wanted) {
    if (!starts_anew(kernel.temporaries.at(entry.first), uses.at(entry.first), order)) continue;
    result.temporaries.edit(entry.first, [](Variable& temporary) {
      for (Axis& axis : temporary.axes) axis.privatized = false;
    });
  }
  return result;
}

Kernel unprivatize_temporaries_with_inames(const Kernel& kernel, const NameSet& inames,
                                           const std::optional<NameSet>& only) {
  for (const Name iname : inames) require_iname(kernel, iname);
  for (const Name name : only.value_or(NameSet{})) require_variable(kernel, name);
  const Kernel expanded = expand_rules(kernel);
  NameMap<std::vector<const Statement*>> users;
  NameMap<std::vector<Affine>> dropped;  // For each axis its index, or 0 if it stays.
  for (const Statement& statement : expanded.statements) {
    for (const Name name : read_names(statement) | written_names(statement))
      users[name].push_back(&statement);
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (!node.is(ExprKind::Subscript) || !kernel.temporaries.contains(node->name) ||
            (only && !only->contains(node->name))) {
          return;
        }
        std::vector<Affine> axes;
        for (const Expr& index : node->operands) {
          const auto value = to_affine(index);
          axes.push_back(value && (value->variables() & inames).size() == 1 &&
                                 !value->has_floor() && (value->variables() - inames).empty()
                             ? *value
                             : Affine());
        }
        if (dropped.try_emplace(node->name, axes).first->second == axes) return;
        throw Error(ErrorKind::Transform,
                    fmt::format("'{}' is not always indexed by {} in the same way", node->name,
                                quoted_list(inames.list())),
                    {node->span});
      });
    });
  }
  const auto kept = [](const auto& items, const std::vector<Affine>& axes) {
    std::decay_t<decltype(items)> rest;
    for (size_t i = 0; i < items.size(); ++i) {
      if (axes[i].is_constant()) rest.push_back(items[i]);
    }
    return rest;
  };
  const NestingOrder nesting(expanded);
  const Reachability reachability(expanded);
  Kernel result = rules_name_any(kernel, dropped) ? expanded : kernel;
  for (const auto& entry : dropped) {
    NameSet merged;
    for (const Affine& index : entry.second) merged |= index.variables();
    if (!merged.empty())
      require_no_carried_value(expanded, nesting, reachability, entry.first, users.at(entry.first),
                               merged);
    result.temporaries.edit(entry.first, [&](Variable& temporary) {
      temporary.axes = kept(temporary.axes, entry.second);
    });
  }
  rewrite_accesses(result, dropped, [&](const Expr& access, const std::vector<Affine>& axes) {
    return with_indices(access, kept(access->operands, axes));
  });
  return result;
}

}  // namespace polyloom
