// What the constant bounds of loops tell about subscripts.

#include <algorithm>
#include <cstdlib>

#include "analysis/elements.hpp"
#include "poly/integers.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

/// Adds `factor` times a value from `part` to `sum`. False if that overflows.
bool add_scaled(Elements::Interval& sum, Elements::Interval part, int64_t factor) {
  if (factor < 0) std::swap(part.low, part.high);
  return !__builtin_mul_overflow(part.low, factor, &part.low) &&
         !__builtin_mul_overflow(part.high, factor, &part.high) &&
         !__builtin_add_overflow(sum.low, part.low, &sum.low) &&
         !__builtin_add_overflow(sum.high, part.high, &sum.high);
}

/// The term that is all of the subscript on `axis`, if it tells its arguments and all have it.
const OpaqueTerm* common_injection(const std::vector<const Site*>& sites, size_t axis) {
  const Site& first = *sites.front();
  const std::vector<Affine::Term>& terms = first.subscripts[axis].digits[0].terms();
  for (size_t at = 0; at < first.opaque_terms.size() && terms.size() == 1; ++at) {
    const OpaqueTerm& term = first.opaque_terms[at];
    const auto has_it = [&](const Site* site) {
      if (at >= site->opaque_terms.size()) return false;
      const OpaqueTerm& own = site->opaque_terms[at];
      return own.is_injective && own.function == term.function && own.arguments == term.arguments;
    };
    if (term.variable == terms[0].variable && term.function && std::ranges::all_of(sites, has_it))
      return &term;
  }
  return nullptr;
}

}  // namespace

std::optional<Elements::Interval> Elements::interval(Name iname) const {
  const auto [entry, is_new] = intervals_.try_emplace(iname);
  if (!is_new) return entry->second;
  const auto [low, high] = spaces_.stated_extremes(Affine(iname));
  if (low && high) entry->second = Interval{*low, *high};
  return entry->second;
}

std::optional<Elements::Interval> Elements::interval(const Floor& floor) const {
  auto values = interval(&floor.numerator);
  if (!values) {
    const auto [low, high] = spaces_.stated_extremes(floor.numerator);
    if (!low || !high) return std::nullopt;
    values = Interval{*low, *high};
  }
  return Interval{poly::divide_down(values->low, floor.denominator),
                  poly::divide_down(values->high, floor.denominator)};
}

std::optional<Elements::Interval> Elements::interval(const Affine* index) const {
  if (index == nullptr) return std::nullopt;
  // The terms of a remainder nearly cancel.
  for (const Affine::Term& term : index->terms()) {
    if (!term.floor || term.coefficient % term.floor->denominator != 0) continue;
    const int64_t factor = -term.coefficient / term.floor->denominator;
    Affine rest = *index - Affine(term);
    rest.add(term.floor->numerator, -factor);
    if (rest.terms().size() + 1 >= index->terms().size()) continue;
    auto values = interval(&rest);
    if (!values || !add_scaled(*values, {0, term.floor->denominator - 1}, factor))
      return std::nullopt;
    return values;
  }
  Interval sum{index->constant(), index->constant()};
  for (const Affine::Term& term : index->terms()) {
    const auto values = term.floor ? interval(*term.floor) : interval(term.variable);
    if (!values || !add_scaled(sum, *values, term.coefficient)) return std::nullopt;
  }
  return sum;
}

std::optional<int64_t> Elements::width(Name iname) const {
  const auto values = interval(iname);
  if (!values) return std::nullopt;
  return std::max<int64_t>(poly::checked_add(values->high, poly::checked_multiply(values->low, -1)),
                           0);
}

bool Elements::obviously_disjoint(const Site& a, const Site& b) const {
  if (&a == &b || !are_comparable(a, b)) return false;
  for (size_t axis = 0; axis < a.subscripts.size(); ++axis) {
    if (a.is_privatized(axis) || a.subscripts[axis] == b.subscripts[axis]) continue;
    const auto first = interval(a.affine_index(axis));
    const auto second = first ? interval(b.affine_index(axis)) : std::nullopt;
    if (second && (first->high < second->low || second->high < first->low)) return true;
  }
  return touch_different_members(a, b);
}

std::vector<Name> Elements::leading_inames(const Affine& value, const NameSet& fixed) const {
  const auto is_open = [&](Name name) {
    return !fixed.contains(name) && kernel_.inames.contains(name);
  };
  std::vector<Name> inames;
  for (const Affine::Term& term : value.terms()) {
    if (term.floor) {
      bool moves = false;
      poly::for_each_variable(term.floor->numerator, [&](Name name) { moves |= is_open(name); });
      if (moves) return {};
    } else if (is_open(term.variable)) {
      if (inames.empty()) inames.reserve(value.terms().size());
      inames.push_back(term.variable);
    }
  }
  if (inames.size() < 2) return inames;
  const auto weight = [&](Name iname) { return std::abs(value.coefficient(iname)); };
  std::sort(inames.begin(), inames.end(),
            [&](Name a, Name b) { return std::pair(weight(a), a) > std::pair(weight(b), b); });
  for (size_t top = 0; top < inames.size(); ++top) {
    int64_t room = weight(inames[top]) - 1;
    for (size_t lower = top + 1; lower < inames.size(); ++lower) {
      const auto reach = width(inames[lower]);
      if (!reach || *reach > room / weight(inames[lower])) {
        inames.resize(top);
        return inames;
      }
      room -= *reach * weight(inames[lower]);
    }
  }
  return inames;
}

NameSet Elements::pinned_by(const std::vector<const Site*>& sites, NameSet same,
                            Copies copies) const {
  const Site& first = *sites.front();
  std::vector<const Affine*, PoolAllocator<const Affine*>> common;
  common.reserve(first.subscripts.size());
  for (size_t axis = 0; axis < first.subscripts.size(); ++axis) {
    const auto agrees = [&](const Site* site) {
      return site == &first ||
             (are_comparable(first, *site) && site->subscripts[axis] == first.subscripts[axis]);
    };
    if (copies == Copies::Merged && first.is_privatized(axis)) continue;
    if (!std::all_of(sites.begin(), sites.end(), agrees)) continue;
    if (!first.subscripts[axis].radices.empty() || first.affine_index(axis) != nullptr) {
      for (const Affine& digit : first.subscripts[axis].digits) common.push_back(&digit);
    } else if (const OpaqueTerm* term = common_injection(sites, axis)) {
      for (const Affine& argument : term->arguments) common.push_back(&argument);
    }
  }
  for (const Affine* index : common) {
    if (index->terms().size() < 2) continue;
    poly::for_each_variable(*index, [&](Name name) {
      if (width(name) == 0) same.insert(name);
    });
  }
  const auto has_open_iname = [&](const Affine* index) {
    return std::any_of(index->terms().begin(), index->terms().end(), [&](const Affine::Term& term) {
      return !term.floor && !same.contains(term.variable);
    });
  };
  for (bool grew = true; grew;) {
    grew = false;
    for (const Affine* index : common) {
      for (const Name iname : leading_inames(*index, same)) grew = same.insert(iname) || grew;
    }
    grew = grew && std::any_of(common.begin(), common.end(), has_open_iname);
  }
  return same;
}

}  // namespace polyloom
