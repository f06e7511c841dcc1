// A rank's peers, communicators and sample of collectives.
#include <fmt/format.h>

#include <algorithm>

#include "collector/assembly/assembly.hpp"

namespace mpitally {
namespace {

// Each of a rank's threads has its own record of a peer.
void add_peers(Assembly& assembly, std::int32_t rank) {
  std::map<std::int32_t, pages::Peer> sums;
  for (const pages::Peer& peer : assembly.rows<pages::Peer>(rank)) {
    if (peer.peer < 0 || peer.peer >= assembly.profile.job.ranks || peer.messages == 0) continue;
    sums[peer.peer].messages += peer.messages;
    sums[peer.peer].bytes += peer.bytes;
  }
  for (const auto& [peer, total] : sums) {
    assembly.profile.peers.edit().rows.push_back(
        {rank, peer, as_count(total.messages), as_count(total.bytes)});
  }
}

void add_members(Assembly& assembly, std::int32_t rank) {
  for (const pages::Member& member : assembly.rows<pages::Member>(rank)) {
    const std::int32_t id = communicator_id(assembly, member.communicator);
    if (id < 0) continue;
    CommunicatorRow& communicator =
        assembly.profile.communicators.edit().rows[static_cast<std::size_t>(id)];
    communicator.size = std::max(communicator.size, member.size);
    if (communicator.name.empty()) communicator.name = member.name;
    assembly.profile.members.edit().rows.push_back(
        {rank, id, member.rank, as_count(member.collectives)});
  }
}

void add_collectives(Assembly& assembly, const RankSource& source) {
  std::vector<CollectiveRow> own;
  for (const pages::Collective& instance : assembly.rows<pages::Collective>(source.rank)) {
    const CollectiveRow row{source.rank,
                            communicator_id(assembly, instance.communicator),
                            as_count(instance.sequence),
                            assembly.regions[instance.region],
                            assembly.sites[instance.site],
                            source.seconds(instance.time)};
    if (row.communicator_id >= 0 && row.site_id >= 0) own.push_back(row);
  }
  // A sample that was read while being thinned can hold an instance twice.
  const auto instance = [](const CollectiveRow& row) {
    return std::pair(row.communicator_id, row.sequence);
  };
  std::sort(own.begin(), own.end(), [&](const auto& first, const auto& second) {
    return instance(first) < instance(second);
  });
  std::unique_copy(
      own.begin(), own.end(), std::back_inserter(assembly.profile.collectives.edit().rows),
      [&](const auto& first, const auto& second) { return instance(first) == instance(second); });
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

void add_communication(Assembly& assembly, const RankSource& source) {
  add_peers(assembly, source.rank);
  add_members(assembly, source.rank);
  add_collectives(assembly, source);
}

}  // namespace mpitally
