#include "transform/regrouping.hpp"

#include <algorithm>

#include "analysis/nesting.hpp"
#include "analysis/reachability.hpp"
#include "analysis/rules.hpp"
#include "analysis/updates.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/enclosing_loops.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

class RegroupingCheck {
 public:
  explicit RegroupingCheck(const Kernel& kernel)
      : kernel_(expand_rules(kernel)),
        spaces_(kernel_),
        elements_(kernel_, spaces_),
        reachability_(kernel_),
        nesting_(kernel_) {}

  /// Through `only`, or through any variable if that is empty.
  void check(Name first, Name second, Name only) const {
    const std::vector<Site> others = sites_of(second);
    for (const Site& a : sites_of(first)) {
      for (const Site& b : others) {
        if (a.expr->name != b.expr->name || (!only.empty() && a.expr->name != only) ||
            (!a.is_write && !b.is_write) || updates_commute(kernel_, a, b)) {
          continue;
        }
        require_order(a, b);
        require_order(b, a);
      }
    }
  }

 private:
  [[nodiscard]] std::vector<Site> sites_of(Name id) const {
    std::vector<Site> sites;
    for (Access& access : accesses_of(kernel_, spaces_, kernel_.statements.at(id)))
      sites.push_back(elements_.site_of(std::move(access)));
    return sites;
  }

  void require_order(const Site& earlier, const Site& later) const {
    const Statement& s = *earlier.statement;
    const Statement& t = *later.statement;
    const Instance a(kernel_, spaces_, earlier, 0);
    const Instance b(kernel_, spaces_, later, 1);
    const Set originally = precedes(shared_order(kernel_, a, b), reachability_.leads_to(s, t));
    const Set swapped = precedes(value_pairs(b, a, nesting_.sorted(s.within & t.within)),
                                 reachability_.leads_to(t, s));
    const auto found = find_case(same_element(a, b), {originally, swapped});
    if (!found) return;
    const NameMap<int64_t> values = poly::sample(found->constraints).value_or(NameMap<int64_t>());
    throw Error(ErrorKind::Race,
                fmt::format("the transformed loops {} a dependence through '{}'",
                            found->is_exact ? "break" : "may break", later.expr->name),
                {t.span,
                 fmt::format("'{}'{} must follow '{}'{}, but would precede it", t.name,
                             describe_iteration(b, values), s.name, describe_iteration(a, values)),
                 fmt::format("keep '{}' and '{}' in {}", s.name, t.name,
                             are_distributed(s, t) ? "one loop" : "separate loops")});
  }

  Kernel kernel_;
  IterationSpaces spaces_;
  Elements elements_;
  Reachability reachability_;
  NestingOrder nesting_;
};

}  // namespace

const Origin* find_origin(const Statement& statement, Name loop) {
  const auto found = std::find_if(statement.origin.begin(), statement.origin.end(),
                                  [&](const Origin& each) { return each.iname == loop; });
  return found == statement.origin.end() ? nullptr : &*found;
}

bool are_distributed(const Statement& a, const Statement& b) {
  return std::any_of(a.origin.begin(), a.origin.end(), [&](const Origin& loop) {
    const Origin* other = find_origin(b, loop.iname);
    return other != nullptr && other->value != loop.value;
  });
}

NameSet fused_loops(const Statement& a, const Statement& b) {
  NameSet of_a;
  NameSet of_b;
  NameSet shared;
  for (const Origin& loop : a.origin)
    (find_origin(b, loop.iname) != nullptr ? shared : of_a) |= loop.value.variables();
  for (const Origin& loop : b.origin) of_b |= loop.value.variables();
  return (of_a & of_b) - shared;
}

ValuePairs shared_order(const Kernel& kernel, const Instance& first, const Instance& second) {
  // An origin may hold the loop of a reduction that the access is no part of.
  const auto is_outside = [&](const Instance& access, const Origin& loop) {
    const NameSet names = loop.value.variables() - access.site().inames;
    return std::any_of(names.begin(), names.end(),
                       [&](Name name) { return kernel.inames.contains(name); });
  };
  ValuePairs order;
  NameSet left = sequential_inames(kernel, first.site().inames & second.site().inames) -
                 fused_loops(first.statement(), second.statement());
  for (const Origin& loop : first.statement().origin) {
    const Origin* other = find_origin(second.statement(), loop.iname);
    if (other == nullptr || is_outside(first, loop) || is_outside(second, *other)) continue;
    order.emplace_back(first(loop.value), second(other->value));
    left = left - loop.value.variables();
  }
  std::vector<Name> others = left.list();
  std::sort(others.begin(), others.end(),
            [&](Name a, Name b) { return kernel.inames.position(a) < kernel.inames.position(b); });
  for (auto& pair : value_pairs(first, second, others)) order.push_back(std::move(pair));
  return order;
}

std::string describe_iteration(const Instance& instance, const NameMap<int64_t>& values) {
  std::vector<std::string> parts;
  for (const Name iname : instance.site().inames) {
    const auto found = values.find(instance.primed(iname));
    parts.push_back(fmt::format("{} = {}", iname, found == values.end() ? 0 : found->second));
  }
  return parts.empty() ? "" : " at " + join(parts, ", ");
}

void require_legal_regrouping(const Kernel& kernel, const NameSet& ids, Name array) {
  std::vector<std::vector<const Statement*>> by_origin;
  for (const Name id : ids) {
    const Statement& statement = kernel.statements.at(id);
    auto found = std::find_if(by_origin.begin(), by_origin.end(), [&](const auto& group) {
      return group[0]->origin == statement.origin;
    });
    (found == by_origin.end() ? by_origin.emplace_back() : *found).push_back(&statement);
  }
  std::optional<RegroupingCheck> check;
  for (size_t i = 0; i < by_origin.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const bool are_fused = !fused_loops(*by_origin[i][0], *by_origin[j][0]).empty();
      if (!are_fused && (array.empty() || !are_distributed(*by_origin[i][0], *by_origin[j][0])))
        continue;
      if (!check) check.emplace(kernel);
      for (const Statement* a : by_origin[i]) {
        for (const Statement* b : by_origin[j])
          check->check(a->name, b->name, are_fused ? Name() : array);
      }
    }
  }
}

}  // namespace polyloom
