// What the profile holds only for the whole job, so that a node collector can merge it over its
// ranks. These pages are under `of_hosts`. Earlier journals have the same in each rank's rows.
#pragma once

#include <algorithm>

#include "collector/journal/table_pages.hpp"

namespace mpitally::pages {

struct SiteSizes {
  static constexpr Section section = Section::message_sizes;
  Digest region;
  Digest site;
  std::vector<SizeCount> sizes;

  static void fields(auto& self, auto& visit) { visit(self.region, self.site, self.sizes); }
};

struct Communicator {
  static constexpr Section section = Section::communicators;
  Digest key;
  std::int32_t size = 0;
  std::string name;
  std::int32_t named_by = 0;  // the lowest rank that has a name for it

  // Members may differ in both.
  void merge(const Communicator& other) {
    size = std::max(size, other.size);
    const bool is_better = !other.name.empty() && (name.empty() || other.named_by < named_by);
    if (!is_better && other.named_by != named_by) return;
    name = other.name;
    named_by = other.named_by;
  }

  static void fields(auto& self, auto& visit) {
    visit(self.key, self.size, self.name, self.named_by);
  }
};

// Its index is the collector's id plus a page number.
template <class Entry>
struct Merged {
  static constexpr Section section = Entry::section;
  Digest collector;
  std::vector<Entry> entries;

  static void fields(auto& self, auto& visit) { visit(self.collector, self.entries); }
};

}  // namespace mpitally::pages
