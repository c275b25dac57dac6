#include "polyloom/name.hpp"

#include <pthread.h>
#include <algorithm>
#include <deque>
#include <iterator>
#include <mutex>

#include "support/hash.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// Large kernels number their names, and use them in that order. So ten that differ only in the
/// last digit of a long number get consecutive hashes, and share the cache lines of every table.
uint64_t hash_of_name(std::string_view text) {
  const auto is_digit = [&](size_t at) { return text[at] >= '0' && text[at] <= '9'; };
  for (size_t last = text.size(); last-- > 2;) {
    if (!is_digit(last) || !is_digit(last - 1) || !is_digit(last - 2)) continue;
    const uint64_t rest =
        hash_combine(hash_text(text.substr(0, last)), hash_text(text.substr(last + 1)));
    return rest + static_cast<uint64_t>(text[last] - '0');
  }
  return hash_text(text);
}

constinit std::mutex intern_mutex;
/// A forked child lacks the thread that held the lock.
[[maybe_unused]] const int interning_survives_fork = pthread_atfork(
    [] { intern_mutex.lock(); }, [] { intern_mutex.unlock(); }, [] { intern_mutex.unlock(); });

/// One flat array with linear probing, at most half full.
class InternTable {
 public:
  const Name::Entry* intern(std::string_view text) {
    const uint64_t hash = hash_of_name(text);
    const std::lock_guard lock(intern_mutex);
    if (2 * entries_.size() >= slots_.size()) grow();
    const Name::Entry*& slot = slot_for(hash, text);
    if (slot == nullptr)
      slot = &entries_.emplace_back(Name::Entry{hash, start_of(text), std::string(text)});
    return slot;
  }

 private:
  static uint64_t start_of(std::string_view text) {
    uint64_t start = 0;
    for (size_t index = 0; index < sizeof start; ++index) {
      start = start << 8U | (index < text.size() ? static_cast<unsigned char>(text[index]) : 0U);
    }
    return start;
  }

  const Name::Entry*& slot_for(uint64_t hash, std::string_view text) {
    for (size_t at = hash;; ++at) {
      const Name::Entry*& slot = slots_[at & (slots_.size() - 1)];
      if (slot == nullptr || (slot->hash == hash && slot->text == text)) return slot;
    }
  }

  void grow() {
    slots_.assign(2 * slots_.size(), nullptr);
    for (const Name::Entry& entry : entries_) slot_for(entry.hash, entry.text) = &entry;
  }

  std::deque<Name::Entry> entries_;
  std::vector<const Name::Entry*> slots_ = std::vector<const Name::Entry*>(2048);
};

}  // namespace

Name::Name(std::string_view text) {
  // Never destroyed: names may be used while other statics are.
  static auto& table = *new InternTable;
  if (!text.empty()) entry_ = table.intern(text);
}

const std::string& Name::no_text() {
  static const std::string none;
  return none;
}

std::strong_ordering Name::compare_texts(Name a, Name b) { return a.str() <=> b.str(); }

NameSet::NameSet(std::vector<Name> names) : names_(std::move(names)) {
  if (std::adjacent_find(begin(), end(), std::greater_equal<>()) == end()) return;
  std::sort(names_.begin(), names_.end());
  names_.erase(std::unique(names_.begin(), names_.end()), names_.end());
}

bool NameSet::contains(Name name) const {
  // Comparing pointers beats comparing text until the set is large.
  if (size() > 32) return std::binary_search(begin(), end(), name);
  for (const Name member : names_) {
    if (member == name) return true;
  }
  return false;
}

bool NameSet::includes(const NameSet& subset) const {
  return subset.size() <= size() &&
         std::all_of(subset.begin(), subset.end(), [&](Name name) { return contains(name); });
}

bool NameSet::intersects(const NameSet& other) const {
  if (other.size() < size()) return other.intersects(*this);
  return std::any_of(begin(), end(), [&](Name name) { return other.contains(name); });
}

uint64_t NameSet::hash() const {
  uint64_t result = 0;
  for (const Name name : names_) result = hash_combine(result, name.hash());
  return result;
}

bool NameSet::insert(Name name) {
  if (contains(name)) return false;
  if (names_.empty()) names_.reserve(4);
  names_.insert(std::lower_bound(begin(), end(), name), name);
  return true;
}

bool NameSet::erase(Name name) { return std::erase(names_, name) != 0; }

NameSet& NameSet::operator|=(const NameSet& other) {
  if (includes(other)) return *this;
  std::vector<Name> merged;
  merged.reserve(size() + other.size());
  std::set_union(begin(), end(), other.begin(), other.end(), std::back_inserter(merged));
  names_ = std::move(merged);
  return *this;
}

NameSet operator&(const NameSet& a, const NameSet& b) {
  if (b.size() < a.size()) return b & a;
  NameSet result = a;
  std::erase_if(result.names_, [&](Name name) { return !b.contains(name); });
  return result;
}

NameSet operator-(const NameSet& a, const NameSet& b) {
  NameSet result = a;
  std::erase_if(result.names_, [&](Name name) { return b.contains(name); });
  return result;
}

std::vector<Name> split_names(std::string_view text) {
  const std::vector<std::string> pieces = split(text, ',');
  return {pieces.begin(), pieces.end()};
}

}  // namespace polyloom
