#include "poly/choices.hpp"

#include <algorithm>

#include "poly/elimination.hpp"
#include "poly/estimates.hpp"
#include "poly/sets.hpp"
#include "polyloom/error.hpp"

namespace polyloom::poly {
namespace {

bool is_long_equality(const Constraint& constraint) {
  constexpr size_t many_terms = 14;
  return constraint.is_equality && constraint.value.terms().size() >= many_terms &&
         constraint.value.has_floor();
}

/// The digits of a long subscript often carry the proof, and the whole only slows it down.
bool is_empty_by_digits(const Conjunction& known) {
  if (std::ranges::none_of(known, is_long_equality)) return false;
  Conjunction rest = known;
  std::erase_if(rest, is_long_equality);
  return is_obviously_empty(rest);
}

/// Works once on what all choices have in common. Only a choice that this leaves open is put
/// together, and asked about alone.
class ChoiceSearch {
 public:
  ChoiceSearch(Known known, const std::vector<Set>& sets, Effort effort)
      : known_(known), sets_(sets), effort_(effort) {
    for (const Conjunction& part : known) {
      if (std::ranges::any_of(part, is_long_equality)) return;
    }
    try {
      prepare();
    } catch (const Error&) {
      common_.reset();
    }
  }

  std::optional<Conjunction> from(size_t next, size_t first_number) {
    if (next == sets_.size()) return chosen_if_inhabited();
    const Set& set = sets_[next];
    if (set.size() > 2 && (common_ ? estimate() == true : is_obviously_empty(chosen())))
      return std::nullopt;
    size_t end = first_number;
    for (const Conjunction& part : set) end += count_aside(set, part);
    for (const Conjunction& part : set) {
      const size_t before = numbers_.size();
      for (size_t at = 0; at < count_aside(set, part); ++at) numbers_.push_back(first_number++);
      parts_.push_back(&part);
      if (auto found = from(next + 1, end)) return found;
      parts_.pop_back();
      numbers_.resize(before);
    }
    return std::nullopt;
  }

 private:
  static size_t count_aside(const Set& set, const Conjunction& part) {
    return set.size() > 1 ? part.size() : 0;
  }

  void prepare() {
    common_.emplace([](const Affine::Term& /*term*/) { return true; },
                    Elimination::Rounding::Outward);
    for (const Conjunction& part : known_) {
      for (const Constraint& constraint : part) common_->add(constraint);
    }
    for (const Set& set : sets_) {
      for (const Conjunction& part : set) {
        for (const Constraint& constraint : part)
          set.size() > 1 ? common_->set_aside(constraint) : common_->add(constraint);
      }
    }
    common_->prepare();
  }

  /// Whether the parts so far have no point, if that is plain.
  std::optional<bool> estimate() {
    if (!common_) return std::nullopt;
    try {
      common_->run_with(numbers_);
    } catch (const Error&) {
      return std::nullopt;
    }
    if (!common_->found_empty() && !common_->is_exact()) return std::nullopt;
    return common_->found_empty();
  }

  [[nodiscard]] Conjunction chosen() const {
    Conjunction all = joined(known_);
    for (const Conjunction* part : parts_) all.insert(all.end(), part->begin(), part->end());
    return all;
  }

  std::optional<Conjunction> chosen_if_inhabited() {
    const std::optional<bool> is_void = estimate();
    if (is_void == true) return std::nullopt;
    Conjunction all = chosen();
    const auto test = effort_ == Effort::Exact ? is_empty : is_obviously_empty;
    if (!is_void && (is_empty_by_digits(all) || test(all))) return std::nullopt;
    return all;
  }

  Known known_;
  const std::vector<Set>& sets_;
  Effort effort_;
  std::optional<Elimination> common_;  ///< Nothing if it would be too large.
  std::vector<const Conjunction*> parts_;
  std::vector<size_t> numbers_;  ///< Of the constraints of `parts_` that are set aside.
};

}  // namespace

Conjunction joined(Known known) {
  size_t count = 0;
  for (const Conjunction& part : known) count += part.size();
  Conjunction all;
  all.reserve(count);
  for (const Conjunction& part : known) all.insert(all.end(), part.begin(), part.end());
  return all;
}

std::optional<Conjunction> first_choice(Known known, const std::vector<Set>& sets, Effort effort) {
  if (std::ranges::any_of(sets, &Set::empty)) return std::nullopt;
  return ChoiceSearch(known, sets, effort).from(0, 0);
}

}  // namespace polyloom::poly
