#include "polyloom/name.hpp"

#include <algorithm>
#include <deque>
#include <iterator>
#include <mutex>

#include "support/hash.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

struct InternTable {
  std::mutex mutex;
  std::deque<Name::Entry> entries;
  std::unordered_map<std::string_view, const Name::Entry*> by_text;
};

}  // namespace

Name::Name(std::string_view text) {
  if (text.empty()) return;
  // Never destroyed: names may be used while other statics are.
  static auto& table = *new InternTable;
  const std::lock_guard lock(table.mutex);
  if (const auto found = table.by_text.find(text); found != table.by_text.end()) {
    entry_ = found->second;
    return;
  }
  entry_ = &table.entries.emplace_back(Entry{std::string(text), hash_text(text)});
  table.by_text.emplace(entry_->text, entry_);
}

const std::string& Name::str() const {
  static const std::string none;
  return empty() ? none : entry_->text;
}

NameSet::NameSet(std::vector<Name> names) : names_(std::move(names)) {
  std::sort(names_.begin(), names_.end());
  names_.erase(std::unique(names_.begin(), names_.end()), names_.end());
}

bool NameSet::contains(Name name) const {
  // Comparing pointers beats comparing text until the set is large.
  if (size() <= 32) return std::find(begin(), end(), name) != end();
  return std::binary_search(begin(), end(), name);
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
