// A rank's regions and MPI calls.
#include <algorithm>
#include <cmath>
#include <span>

#include "collector/assembly/assembly.hpp"
#include "libcore/segment/layout.hpp"

namespace mpitally {
namespace {

auto place_of(const MpiRow& row) {
  return std::tuple(row.thread, row.region_id, row.site_id);
}

std::int64_t sum(std::int64_t first, std::int64_t second) {
  return as_count(static_cast<std::uint64_t>(first) + static_cast<std::uint64_t>(second));
}

void absorb(MpiRow& row, const MpiRow& other) {
  row.calls = sum(row.calls, other.calls);
  row.seconds += other.seconds;
  row.min_seconds = std::fmin(row.min_seconds, other.min_seconds);
  row.max_seconds = std::fmax(row.max_seconds, other.max_seconds);
  row.bytes_sent = sum(row.bytes_sent, other.bytes_sent);
  row.bytes_received = sum(row.bytes_received, other.bytes_received);
  row.failed_polls = sum(row.failed_polls, other.failed_polls);
  row.failed_poll_seconds += other.failed_poll_seconds;
}

std::int32_t thread_number(std::uint32_t thread) {
  return static_cast<std::int32_t>(thread & INT32_MAX);
}

// Returns where the rank's rows start.
std::size_t add_calls(Assembly& assembly, const RankSource& source) {
  const std::span calls = assembly.rows<pages::Call>(source.rank);
  std::vector<MpiRow> own;
  own.reserve(calls.size());
  for (const pages::Call& call : calls) {
    if (call.calls == 0 && call.time == Ticks{}) continue;
    const MpiRow row{source.rank,
                     thread_number(call.thread),
                     assembly.regions[call.region],
                     assembly.sites[call.site],
                     as_count(call.calls),
                     source.seconds(call.time),
                     call.calls > 0 ? source.seconds(call.shortest) : not_measured,
                     call.calls > 0 ? source.seconds(call.longest) : not_measured,
                     as_count(call.bytes_sent),
                     as_count(call.bytes_received),
                     as_count(call.failed_polls),
                     source.seconds(call.failed_poll_time)};
    if (row.site_id < 0 || (row.region_id < 0 && call.region.bits != 0)) {
      assembly.note_damage(source.rank);
      continue;
    }
    own.push_back(row);
    for (const pages::SizeCount& size : call.sizes) {
      if (size.bucket >= segment::size_buckets) continue;
      const auto place = std::uint64_t{static_cast<std::uint32_t>(row.region_id + 1)} << 32 |
                         static_cast<std::uint32_t>(row.site_id);
      std::int64_t& messages = assembly.message_sizes[place][size.bucket];
      messages = sum(messages, as_count(size.messages));
    }
  }
  std::sort(own.begin(), own.end(), [](const MpiRow& first, const MpiRow& second) {
    return place_of(first) < place_of(second);
  });
  auto& rows = assembly.profile.mpi.edit().rows;
  const std::size_t start = rows.size();
  for (const MpiRow& row : own) {
    if (rows.size() > start && place_of(rows.back()) == place_of(row)) {
      absorb(rows.back(), row);
    } else {
      rows.push_back(row);
    }
  }
  return start;
}

std::size_t add_regions(Assembly& assembly, const RankSource& source) {
  const std::span regions = assembly.rows<pages::Region>(source.rank);
  std::vector<std::tuple<std::int32_t, std::int32_t, const pages::Region*>> order;
  for (const pages::Region& region : regions) {
    const std::int32_t id = assembly.regions[region.region];
    if (id < 0) assembly.note_damage(source.rank);
    if (id >= 0 && region.calls > 0) order.emplace_back(thread_number(region.thread), id, &region);
  }
  std::sort(order.begin(), order.end());
  auto& table = assembly.profile.regions.edit();
  const std::size_t start = table.rows.size();
  for (const auto& [thread, id, region] : order) {
    const double seconds = source.seconds(region->time);
    table.rows.push_back(
        {source.rank, thread, id, region->open, as_count(region->calls), seconds, seconds, 0});
    source.add_events(table.events, region->events);
  }
  return start;
}

}  // namespace

void add_tree(Assembly& assembly, const RankSource& source) {
  const std::size_t first_call = add_calls(assembly, source);
  const std::size_t first_region = add_regions(assembly, source);
  const std::span calls = std::span(assembly.profile.mpi.rows()).subspan(first_call);
  const std::span regions = std::span(assembly.profile.regions.edit().rows).subspan(first_region);
  const auto find = [&](std::int32_t thread, std::int32_t id) -> RegionRow* {
    const auto found =
        std::partition_point(regions.begin(), regions.end(), [&](const RegionRow& row) {
          return std::pair(row.thread, row.region_id) < std::pair(thread, id);
        });
    return found != regions.end() && found->thread == thread && found->region_id == id ? &*found
                                                                                       : nullptr;
  };

  for (const MpiRow& call : calls) {
    if (RegionRow* region = find(call.thread, call.region_id)) region->mpi_seconds += call.seconds;
  }
  // Children have higher ids than their parents, so each is final before it is passed up.
  for (auto region = regions.rbegin(); region != regions.rend(); ++region) {
    region->self_seconds = std::max(region->self_seconds, 0.0);
    region->mpi_seconds = std::min(region->mpi_seconds, region->seconds);
    const PathRow& path = assembly.profile.paths[static_cast<std::size_t>(region->region_id)];
    if (RegionRow* parent = find(region->thread, path.parent_region_id)) {
      parent->self_seconds -= region->seconds;
      parent->mpi_seconds += region->mpi_seconds;
    }
  }
}

void add_message_sizes(Assembly& assembly) {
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
