#include "verify/meetings.hpp"

#include <algorithm>

#include "analysis/differences.hpp"
#include "poly/sets.hpp"
#include "support/hash.hpp"

namespace polyloom {
namespace {

/// Whether the two have the same executions, and the same subscripts in each.
bool are_spelled_alike(const Site& a, const Site& b) {
  return &a == &b ||
         (a.subscripts == b.subscripts && a.inames == b.inames && a.condition == b.condition);
}

uint64_t hash_of_spelling(const Site& site) {
  uint64_t hash = site.inames.hash();
  for (const Subscript& index : site.subscripts) hash = hash_combine(hash, index.digits[0].hash());
  return hash;
}

bool has_quotient(const Site& site) {
  return std::ranges::any_of(site.subscripts,
                             [](const Subscript& index) { return index.digits[0].has_floor(); });
}

/// True of equal subscripts, and of the shifted ones of a plain stencil.
bool are_likely_to_meet(const Site& a, const Site& b) {
  const auto is_shifted = [](const Subscript& x, const Subscript& y) {
    return x.digits[0].terms() == y.digits[0].terms();
  };
  if (a.condition != b.condition) return false;
  const bool always_runs = a.condition.size() == 1 && a.condition[0].empty();
  return a.subscripts == b.subscripts ||
         (always_runs && !has_quotient(a) &&
          std::ranges::equal(a.subscripts, b.subscripts, is_shifted));
}

}  // namespace

bool Meetings::are_ruled_out(const Site& a, const Site& b) const {
  if (touch_different_members(a, b)) return true;
  if (!are_comparable(a, b) || !a.opaque_terms.empty() || !b.opaque_terms.empty() ||
      are_likely_to_meet(a, b)) {
    return false;
  }
  if (!verdicts_) verdicts_.emplace();
  Verdict& known = verdicts_->at(hash_of_spelling(a) + hash_of_spelling(b));
  const auto is_about = [&](const Site& first, const Site& second) {
    return are_spelled_alike(*known.a, first) && are_spelled_alike(*known.b, second);
  };
  if (known.a == nullptr || !(is_about(a, b) || is_about(b, a))) {
    const Instance first = conflicts_.instance(a, 0);
    const Instance second = conflicts_.instance(b, 1);
    known = {&a, &b, !may_have_case(same_element(first, second), {})};
  }
  return known.is_ruled_out;
}

const NameSet& Meetings::told_by(const Site& site) const {
  if (!told_) told_.emplace();
  Told& known = told_->at(hash_of_spelling(site));
  if (known.site != nullptr && are_spelled_alike(*known.site, site)) return known.inames;
  const Elements& elements = conflicts_.elements();
  const NameSet pinned = elements.pinned_by({&site}, {});
  NameSet shown;
  for (const Subscript& index : site.subscripts) shown |= index.digits[0].variables() & site.inames;
  const NameSet open = shown - pinned;
  const bool are_told =
      !open.empty() && element_determines(kernel_, spaces_, elements, site, pinned, open);
  known = {&site, are_told ? open : NameSet()};
  return known.inames;
}

NameSet Meetings::equal_inames(const Site& a, const Site& b) const {
  const bool may_tell = has_quotient(a) && a.opaque_terms.empty() && b.opaque_terms.empty() &&
                        are_comparable(a, b) && are_spelled_alike(a, b);
  return may_tell ? told_by(a) : NameSet();
}

}  // namespace polyloom
