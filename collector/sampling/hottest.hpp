#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "collector/sampling/sample_pages.hpp"

namespace mpitally::sampling {

// Amounts for at most `capacity` things. When it is full the colder half is forgotten, so that
// what only becomes hot late in a job still finds room.
template <class Thing>
class Hottest {
 public:
  struct Entry {
    std::uint64_t key = 0;
    Thing thing;
    Amount amount;
  };

  explicit Hottest(std::size_t capacity) : capacity_(capacity) {}

  void add(std::uint64_t key, const Thing& thing, Amount amount) {
    auto entry = entries_.find(key);
    if (entry == entries_.end()) {
      if (entries_.size() >= capacity_) forget_colder_half();
      entry = entries_.emplace(key, Entry{key, thing, {}}).first;
    }
    entry->second.amount += amount;
  }

  // Hottest first.
  std::vector<const Entry*> sorted() const {
    std::vector<const Entry*> all;
    all.reserve(entries_.size());
    for (const auto& entry : entries_) all.push_back(&entry.second);
    std::sort(all.begin(), all.end(), [](const Entry* one, const Entry* other) {
      return std::pair(one->amount.weight, one->key) > std::pair(other->amount.weight, other->key);
    });
    return all;
  }

 private:
  void forget_colder_half() {
    const auto all = sorted();
    for (std::size_t index = all.size() / 2; index < all.size(); ++index) {
      entries_.erase(std::uint64_t{all[index]->key});
    }
  }

  std::size_t capacity_;
  std::unordered_map<std::uint64_t, Entry> entries_;
};

}  // namespace mpitally::sampling
