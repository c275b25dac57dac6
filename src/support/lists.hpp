#pragma once

#include <algorithm>
#include <vector>

namespace polyloom {

template <class T>
void append_missing(std::vector<T>& items, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::find(items.begin(), items.end(), item) == items.end()) items.push_back(item);
  }
}

}  // namespace polyloom
