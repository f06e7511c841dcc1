#pragma once

#include <map>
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
  void take_communicators(std::span<sent::MemberRow> rows, std::int32_t rank);
  void put(PageMaker& pages, wire::Digest collector);

 private:
  // Entries stay in the order of their coming, so that a new one changes only the last page.
  std::vector<pages::SiteSizes> sizes_;
  std::vector<pages::Communicator> communicators_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> place_of_site_;
  std::map<std::uint64_t, std::size_t> place_of_communicator_;
  bool has_news_ = false;
};

}  // namespace mpitally
