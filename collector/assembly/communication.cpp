// The communicators, and the sizes of messages.
#include <fmt/format.h>

#include <algorithm>

#include "collector/assembly/assembly.hpp"
#include "collector/journal/merged_pages.hpp"
#include "collector/store/counts.hpp"
#include "libcore/segment/layout.hpp"

namespace mpitally {
namespace {

// A collector whose ranks were refused, as another job step's, may still have left such pages.
template <class Entry>
void for_each_merged(Assembly& assembly, const std::function<void(const Entry&)>& visit) {
  for (const auto& [key, version] : assembly.pages.range(of_hosts, Entry::section)) {
    assembly.step();
    const auto page = wire::decode<pages::Merged<Entry>>(version.bytes);
    if (!page) assembly.note_damage(-1);
    if (page && assembly.collectors.contains(page->collector.bits))
      std::ranges::for_each(page->entries, visit);
  }
}

void add_merged_names(Assembly& assembly) {
  auto& rows = assembly.profile.communicators.edit().rows;
  std::vector<std::int32_t> named_by(rows.size(), INT32_MAX);
  for_each_merged<pages::CommunicatorName>(assembly, [&](const pages::CommunicatorName& entry) {
    const std::int32_t id = assembly.communicators[entry.key];
    if (id < 0 || entry.rank >= named_by[id]) return;
    named_by[id] = entry.rank;
    rows[id].name = entry.name;
  });
}

}  // namespace

std::int32_t communicator_id(Assembly& assembly, wire::Digest key) {
  if (key.bits != 0 && assembly.communicators[key] < 0) {
    auto& rows = assembly.profile.communicators.edit().rows;
    assembly.communicators.define(key, rows.size());
    rows.push_back({assembly.communicators[key], fmt::format("{:016x}", key.bits)});
  }
  return assembly.communicators[key];
}

// Each member has its own name for a communicator, and the lowest rank's is kept.
void describe_communicators(Assembly& assembly) {
  add_merged_names(assembly);
  Table<MemberRow>& members = assembly.profile.members;
  const Column* name = members.find("name");
  const Column* size = members.find("size");
  if (!name || !size || name->type != ColumnType::text || size->type != ColumnType::int32) return;
  const ColumnValues names = members.cells(*name);
  const ColumnValues sizes = members.cells(*size);
  auto& communicators = assembly.profile.communicators.edit().rows;
  for (std::size_t row = 0; row < members.size(); ++row) {
    CommunicatorRow& communicator = communicators[members[row].communicator_id];
    communicator.size = std::max(communicator.size, sizes.at<std::int32_t>(row));
    if (communicator.name.empty()) communicator.name = names.at<std::string>(row);
  }
  members.remove_column("name");
  members.remove_column("size");
}

void count_message_sizes(Assembly& assembly, std::int32_t region_id, std::int32_t site_id,
                         std::span<const pages::SizeCount> sizes) {
  const auto place = std::uint64_t{static_cast<std::uint32_t>(region_id + 1)} << 32 |
                     static_cast<std::uint32_t>(site_id);
  for (const pages::SizeCount& size : sizes) {
    if (site_id >= 0 && size.bucket < segment::size_buckets)
      add_count(assembly.message_sizes[place][size.bucket], as_count(size.messages));
  }
}

void add_message_sizes(Assembly& assembly) {
  for_each_merged<pages::SiteSizes>(assembly, [&](const pages::SiteSizes& entry) {
    const std::int32_t region_id = assembly.regions[entry.region];
    if (region_id >= 0 || entry.region.bits == 0)
      count_message_sizes(assembly, region_id, assembly.sites[entry.site], entry.sizes);
  });
  const std::map ordered(assembly.message_sizes.begin(), assembly.message_sizes.end());
  for (const auto& [place, buckets] : ordered) {
    for (const auto& [bucket, messages] : buckets) {
      assembly.profile.message_sizes.edit().rows.push_back(
          {static_cast<std::int32_t>(place >> 32) - 1, static_cast<std::int32_t>(place & INT32_MAX),
           bucket == 0 ? 0 : std::int64_t{1} << (bucket - 1), messages});
    }
  }
}

}  // namespace mpitally
