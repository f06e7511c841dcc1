#pragma once

#include <map>
#include <set>
#include <span>

#include "collector/journal/merged_pages.hpp"
#include "collector/journal/page_maker.hpp"

namespace mpitally {

// Takes out of the rows of a collector's ranks what the root needs only for the whole job, and
// sends that once for all of them. What a rank has given stays when the rank has gone.
class HostMerger {
 public:
  // What has been taken from each of one rank's rows. Rows keep their places.
  using TakenSizes = std::vector<std::vector<pages::SizeCount>>;

  void take_sizes(std::span<sent::MpiRow> rows, TakenSizes& taken);
  void take_names(std::span<sent::MemberRow> rows, std::int32_t rank);
  void put(PageMaker& pages, wire::Digest collector);

 private:
  // Entries stay in the order of their coming, so that a new one changes only the last page.
  template <class Entry>
  class List {
   public:
    using Key = std::pair<std::uint64_t, std::uint64_t>;

    const Entry* find(Key key) const;
    Entry& change(Key key);
    void put(PageMaker& pages, wire::Digest collector);

   private:
    std::vector<Entry> entries_;
    std::map<Key, std::size_t> places_;
    std::set<std::size_t> changed_pages_;
  };

  List<pages::SiteSizes> sizes_;
  List<pages::CommunicatorName> names_;
};

}  // namespace mpitally
