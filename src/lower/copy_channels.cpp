#include "lower/copy_channels.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"
#include "ir/transfer.hpp"
#include "ir/walk.hpp"

namespace polyloom {
namespace {

constexpr int64_t most_stages = 8;  // Each has a bit in a byte.

}  // namespace

Expr moving_part(const Expr& access, const NameSet& inames) {
  const std::function<Expr(const Expr&)> of_index = [&](const Expr& index) {
    if (!free_names(index).intersects(inames)) return Expr::integer(0);
    return index.is(ExprKind::Sum) ? map_operands(index, of_index) : index;
  };
  return map_operands(access, of_index);
}

CopyChannels::CopyChannels(const Kernel& kernel, const IterationSpaces& spaces,
                           const ScheduleNode& launch, const NameSet& spills, bool has_warps)
    : kernel_(kernel), conflicts_(kernel, spaces) {
  std::vector<Name> loops;
  number(launch.body, loops);
  const auto storage_named = [&](const Expr& access) {
    return storage_of(*kernel.find_variable(access->name));
  };
  for (const Statement* statement : statements_) {
    if (!is_asynchronous(statement->transfer)) continue;
    by_storage_.try_emplace(storage_named(statement->targets[0]));
    by_storage_.try_emplace(storage_named(statement->value));
  }
  for (const Statement* statement : statements_) {
    for (Access& access : accesses_of(kernel, spaces, *statement)) {
      const auto found = by_storage_.find(storage_named(access.expr));
      if (found == by_storage_.end()) continue;
      found->second.push_back(
          &sites_.emplace_back(conflicts_.elements().site_of(std::move(access))));
    }
  }
  for (const Statement* statement : statements_) {
    if (is_asynchronous(statement->transfer) && can_be_asynchronous(*statement, spills))
      asynchronous_.insert(statement->name);
  }
  for (const Statement* statement : statements_) {
    if (asynchronous_.contains(statement->name)) add_copy(*statement, has_warps);
  }
}

void CopyChannels::number(const std::vector<ScheduleNode>& nodes, std::vector<Name>& loops) {
  for (const ScheduleNode& node : nodes) {
    if (node.kind == ScheduleNode::Kind::Run) {
      positions_[node.name] = {statements_.size(), loops};
      statements_.push_back(&kernel_.statements.at(node.name));
    } else if (node.kind == ScheduleNode::Kind::Loop) {
      loops.push_back(node.name);
      number(node.body, loops);
      loops.pop_back();
    }
  }
}

size_t CopyChannels::number_of(const Site& site) const {
  return positions_.at(site.statement->name).number;
}

std::vector<Name> CopyChannels::common_loops(const Site& a, const Site& b) const {
  const std::vector<Name>& first = positions_.at(a.statement->name).loops;
  const std::vector<Name>& second = positions_.at(b.statement->name).loops;
  return {first.begin(),
          std::mismatch(first.begin(), first.end(), second.begin(), second.end()).first};
}

const CopyChannels::SiteList& CopyChannels::sites_of(Name variable) const {
  return by_storage_.at(storage_of(*kernel_.find_variable(variable)));
}

const Site& CopyChannels::side_of(const Statement& copy, AddressSpace space) const {
  const bool loads = kernel_.find_variable(copy.targets[0]->name)->space == AddressSpace::Local;
  const Expr& access = loads == (space == AddressSpace::Local) ? copy.targets[0] : copy.value;
  const SiteList& sites = sites_of(access->name);
  return **std::find_if(sites.begin(), sites.end(), [&](const Site* site) {
    return site->statement == &copy && site->expr == access;
  });
}

/// Whether `first` may touch an element that `second` touches later.
bool CopyChannels::may_precede(const Site& first, const Site& second,
                               const std::optional<ValuePairs>& unless_equal) const {
  const std::vector<Name> common = common_loops(first, second);
  const bool comes_first = number_of(first) < number_of(second);
  const Elements& elements = conflicts_.elements();
  if (elements.obviously_disjoint(first, second) ||
      (!comes_first && elements.pinned_by({&first, &second}, {}).includes(NameSet(common)))) {
    return false;
  }
  const Instance a = conflicts_.instance(first, 0);
  const Instance b = conflicts_.instance(second, 1);
  std::vector<Set> sets = {precedes(value_pairs(a, b, common), comes_first)};
  if (unless_equal) {
    ValuePairs values;
    for (const auto& [in_first, in_second] : *unless_equal)
      values.emplace_back(a(in_first), b(in_second));
    sets.push_back(any_differs(values));
  }
  return find_case(same_element(a, b), sets).has_value();
}

/// Bulk copies take their own way to global memory, which no barrier orders with the lanes' way.
bool CopyChannels::can_be_asynchronous(const Statement& copy, const NameSet& spills) const {
  const Site& local = side_of(copy, AddressSpace::Local);
  const Site& global = side_of(copy, AddressSpace::Global);
  if (spills.contains(storage_of(*local.variable))) return false;
  const SiteList& others = sites_of(global.expr->name);
  return std::none_of(others.begin(), others.end(), [&](const Site* other) {
    return (copy.transfer == Transfer::Bulk && other->is_write && may_precede(*other, global)) ||
           (global.is_write && other != &global && may_precede(global, *other));
  });
}

/// The index on axis 0, if all lanes agree on it.
std::optional<Affine> CopyChannels::stage_of(const Site& site) const {
  const Affine* index = site.expr.is(ExprKind::Subscript) ? site.affine_index(0) : nullptr;
  if (index == nullptr) return std::nullopt;
  for (const Name name : index->variables()) {
    const Iname* iname = kernel_.inames.find(name);
    if (iname != nullptr && iname->tag.is_concurrent()) return std::nullopt;
  }
  return *index;
}

/// Axis 0 counts stages if some copy fills one at a time, while other statements run.
int64_t CopyChannels::count_stages(const SiteList& local) const {
  const Variable& array = *local.front()->variable;
  if (array.axes.size() < 2 || array.axes[0].base) return 1;
  bool fills_one = false;
  for (const Site* site : local) {
    if (!are_comparable(*site, *local.front())) return 1;
    if (!asynchronous_.contains(site->statement->name)) continue;
    const auto stage = stage_of(*site);
    if (!stage) return 1;
    fills_one = fills_one || stage->is_constant() ||
                std::any_of(local.begin(), local.end(), [&](const Site* other) {
                  return !asynchronous_.contains(other->statement->name) &&
                         stage->mentions_any(other->statement->within);
                });
  }
  const int64_t extent = evaluate(array.axes[0].extent).value_or(1);
  return fills_one && extent <= most_stages ? extent : 1;
}

bool CopyChannels::stays_in_warps(const Statement& copy) const {
  for (const AddressSpace space : {AddressSpace::Local, AddressSpace::Global}) {
    const Site& own = side_of(copy, space);
    for (const Site* other : sites_of(own.expr->name)) {
      if ((own.is_write || other->is_write) &&
          conflicts_.may_conflict(own, *other, {{}, {}, Scope::SubGroup})) {
        return false;
      }
    }
  }
  return true;
}

/// A load need not fence off the writes that a bulk store has fenced off before it.
bool CopyChannels::follows_writes(const Site& local) const {
  const SiteList& users = sites_of(local.expr->name);
  const auto is_bulk = [&](const Site* site) {
    return site->statement->transfer == Transfer::Bulk &&
           asynchronous_.contains(site->statement->name);
  };
  if (!is_bulk(&local) || !local.is_write) return is_bulk(&local);
  return std::any_of(users.begin(), users.end(), [&](const Site* write) {
    if (!write->is_write || is_bulk(write)) return false;
    const size_t depth = common_loops(*write, local).size();
    const bool is_earlier = number_of(*write) < number_of(local);
    const auto comes_between = [&](const Site* store) {
      return is_bulk(store) && !store->is_write && number_of(*write) < number_of(*store) &&
             (!is_earlier || number_of(*store) < number_of(local)) &&
             common_loops(*write, *store).size() >= depth;
    };
    return (is_earlier || depth > 0) && std::none_of(users.begin(), users.end(), comes_between);
  });
}

void CopyChannels::add_copy(const Statement& copy, bool has_warps) {
  const Site& local = side_of(copy, AddressSpace::Local);
  const SiteList& users = sites_of(local.expr->name);
  CopyChannel channel{.stages = count_stages(users)};
  if (copy.transfer == Transfer::Bulk)
    channel.kind = local.is_write ? CopyChannel::Kind::BulkLoads : CopyChannel::Kind::BulkStores;
  if (has_warps && stays_in_warps(copy)) channel.scope = Scope::SubGroup;
  if (channel.stages == 1) channel.storage = storage_of(*local.variable);
  const size_t number = std::find(channels.begin(), channels.end(), channel) - channels.begin();
  if (number == channels.size()) channels.push_back(channel);

  const auto place_of = [&](const Site& site) {
    return ChannelStage{number, channel.stages == 1 ? Affine(0) : stage_of(site)};
  };
  const Copy& added = copies[copy.name] = {place_of(local), &local, follows_writes(local)};
  for (const Site* user : users) {
    if (local.is_write || user->is_write) await(*user->statement, place_of(*user));
  }
  if (local.is_write) await_before_overwriting_source(copy, added);
}

/// An update of an array usually overwrites only what it has read, from a stage that has arrived.
void CopyChannels::await_before_overwriting_source(const Statement& copy, const Copy& added) {
  const Site& source = side_of(copy, AddressSpace::Global);
  const bool has_stages = channels[added.place.channel].stages > 1;
  for (const Site* writer : sites_of(source.expr->name)) {
    if (!writer->is_write || !may_precede(source, *writer)) continue;
    ChannelStage place{added.place.channel};
    for (const Site* reader : has_stages ? sites_of(added.local->expr->name) : SiteList{}) {
      const auto stage = reader->is_write || place.stage ? std::nullopt : stage_of(*reader);
      if (stage && !stage->mentions_any(reader->inames - writer->inames) &&
          !may_precede(source, *writer, ValuePairs{{*added.place.stage, *stage}})) {
        place.stage = stage;
      }
    }
    await(*writer->statement, has_stages ? place : added.place);
  }
}

void CopyChannels::await(const Statement& statement, const ChannelStage& place) {
  std::vector<ChannelStage>& places = awaits[statement.name];
  if (std::find(places.begin(), places.end(), place) == places.end()) places.push_back(place);
}

bool CopyChannels::overlap(const Copy& a, const Copy& b, const NameSet& same) const {
  const Site& x = *a.local;
  const Site& y = *b.local;
  const Elements& elements = conflicts_.elements();
  if (!x.is_write || !y.is_write || storage_of(*x.variable) != storage_of(*y.variable) ||
      elements.obviously_disjoint(x, y)) {
    return false;
  }
  const NameSet inner = NameSet(positions_.at(x.statement->name).loops) - same;
  if (&x == &y) {
    // A barrier would part the iterations if different lanes met in them.
    const Site moving = elements.site_of({x.statement, moving_part(x.expr, inner), true, x.inames});
    if (elements.pinned_by({&moving}, x.inames - inner).includes(inner)) return false;
  }
  const Instance first = conflicts_.instance(x, 0);
  const Instance second = conflicts_.instance(y, 1);
  std::vector<Set> sets = {{all_equal(value_pairs(first, second, same.list()))}};
  if (&x == &y) sets.push_back(precedes(value_pairs(first, second, inner.list()), false));
  return find_case(same_element(first, second), sets).has_value();
}

}  // namespace polyloom
