#include "collector/node/host_merger.hpp"

#include <algorithm>
#include <utility>

namespace mpitally {
namespace {

constexpr std::size_t merged_entries_a_page = 64;

std::uint64_t& messages_in(std::vector<pages::SizeCount>& sizes, std::uint8_t bucket) {
  const auto known = std::ranges::find(sizes, bucket, &pages::SizeCount::bucket);
  return (known != sizes.end() ? *known : sizes.emplace_back(pages::SizeCount{bucket})).messages;
}

}  // namespace

template <class Entry>
const Entry* HostMerger::List<Entry>::find(Key key) const {
  const auto place = places_.find(key);
  return place != places_.end() ? &entries_[place->second] : nullptr;
}

template <class Entry>
Entry& HostMerger::List<Entry>::change(Key key) {
  const std::size_t place = places_.try_emplace(key, places_.size()).first->second;
  entries_.resize(places_.size());
  changed_pages_.insert(place / merged_entries_a_page);
  return entries_[place];
}

template <class Entry>
void HostMerger::List<Entry>::put(PageMaker& pages, wire::Digest collector) {
  for (const std::size_t page : std::exchange(changed_pages_, {})) {
    const auto rest = std::span(entries_).subspan(page * merged_entries_a_page);
    const auto own = rest.first(std::min(merged_entries_a_page, rest.size()));
    pages.put(of_hosts, pages::Merged<Entry>{collector, {own.begin(), own.end()}},
              collector.bits + page);
  }
}

void HostMerger::take_sizes(std::span<sent::MpiRow> rows, TakenSizes& taken) {
  taken.resize(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    sent::MpiRow& row = rows[at];
    if (row.sizes != taken[at]) {
      pages::SiteSizes& sum = sizes_.change({row.region_id.bits, row.site_id.bits});
      sum.region = row.region_id;
      sum.site = row.site_id;
      for (const auto& [bucket, messages] : taken[at]) messages_in(sum.sizes, bucket) -= messages;
      for (const auto& [bucket, messages] : row.sizes) messages_in(sum.sizes, bucket) += messages;
      taken[at] = row.sizes;
    }
    row.sizes.clear();
  }
}

void HostMerger::take_names(std::span<sent::MemberRow> rows, std::int32_t rank) {
  for (sent::MemberRow& row : rows) {
    const std::string name = std::exchange(row.name, {});
    const std::pair key(row.communicator_id.bits, std::uint64_t{0});
    const pages::CommunicatorName* held = names_.find(key);
    const bool is_renamed = held != nullptr && held->rank == rank && held->name != name;
    if (is_renamed || (!name.empty() && (held == nullptr || rank < held->rank)))
      names_.change(key) = {row.communicator_id, name, name.empty() ? INT32_MAX : rank};
  }
}

void HostMerger::put(PageMaker& pages, wire::Digest collector) {
  sizes_.put(pages, collector);
  names_.put(pages, collector);
}

}  // namespace mpitally
