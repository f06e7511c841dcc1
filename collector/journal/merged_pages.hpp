// What the profile holds only for the whole job, so that a node collector can merge it over its
// ranks. These pages are under `of_hosts`. A journal without them has the same in the ranks' rows.
#pragma once

#include "collector/journal/table_pages.hpp"

namespace mpitally::pages {

struct SiteSizes {
  static constexpr Section section = Section::message_sizes;
  Digest region;
  Digest site;
  std::vector<SizeCount> sizes;

  static void fields(auto& self, auto& visit) { visit(self.region, self.site, self.sizes); }
};

struct CommunicatorName {
  static constexpr Section section = Section::communicator_names;
  Digest key;
  std::string name;
  std::int32_t rank = INT32_MAX;  // the lowest that has a name for it

  static void fields(auto& self, auto& visit) { visit(self.key, self.name, self.rank); }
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
