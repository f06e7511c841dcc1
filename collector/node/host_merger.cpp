#include "collector/node/host_merger.hpp"

#include <algorithm>
#include <utility>

namespace mpitally {
namespace {

std::uint64_t& messages_in(std::vector<pages::SizeCount>& sizes, std::uint8_t bucket) {
  const auto known = std::ranges::find(sizes, bucket, &pages::SizeCount::bucket);
  return (known != sizes.end() ? *known : sizes.emplace_back(pages::SizeCount{bucket})).messages;
}

template <class Entry>
void put_merged(const std::vector<Entry>& entries, PageMaker& pages, wire::Digest collector) {
  constexpr std::size_t entries_a_page = 64;
  for (std::size_t first = 0; first < entries.size(); first += entries_a_page) {
    const auto some =
        std::span(entries).subspan(first, std::min(entries_a_page, entries.size() - first));
    pages.put(of_hosts, pages::Merged<Entry>{collector, {some.begin(), some.end()}},
              collector.bits + first / entries_a_page);
  }
}

}  // namespace

void HostMerger::take_sizes(std::span<sent::MpiRow> rows, TakenSizes& taken) {
  taken.resize(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    sent::MpiRow& row = rows[at];
    if (row.sizes != taken[at]) {
      const auto [place, is_new] =
          place_of_site_.try_emplace({row.region_id.bits, row.site_id.bits}, sizes_.size());
      if (is_new) sizes_.push_back({row.region_id, row.site_id});
      std::vector<pages::SizeCount>& sum = sizes_[place->second].sizes;
      for (const auto& [bucket, messages] : taken[at]) messages_in(sum, bucket) -= messages;
      for (const auto& [bucket, messages] : row.sizes) messages_in(sum, bucket) += messages;
      taken[at] = row.sizes;
      has_news_ = true;
    }
    row.sizes.clear();
  }
}

void HostMerger::take_communicators(std::span<sent::MemberRow> rows, std::int32_t rank) {
  for (sent::MemberRow& row : rows) {
    const auto [place, is_new] =
        place_of_communicator_.try_emplace(row.communicator_id.bits, communicators_.size());
    if (is_new) communicators_.push_back({row.communicator_id});
    communicators_[place->second].merge(
        {row.communicator_id, std::exchange(row.size, 0), std::exchange(row.name, {}), rank});
    has_news_ = true;
  }
}

void HostMerger::put(PageMaker& pages, wire::Digest collector) {
  if (!std::exchange(has_news_, false)) return;
  put_merged(sizes_, pages, collector);
  put_merged(communicators_, pages, collector);
}

}  // namespace mpitally
