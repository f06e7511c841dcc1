#pragma once

#include <cstdint>

namespace mpitally {

// What an MPI function does, as far as analysis cares. Journals and profiles hold these numbers.
enum class CallKind : std::uint8_t {
  other,
  init,
  finalize,
  abort,
  point_to_point,  // sends, receives, blocking probes, and starting persistent requests
  wait,
  poll,           // the Test family, Iprobe and Improbe
  collective,     // one that a rank may leave before the others have entered
  synchronising,  // a blocking collective that no rank leaves before all have entered
  one_sided,
  io,
};

// What a blocked call needs from a peer.
enum class WaitKind : std::uint8_t { receive, send };

// Peers and tags that are not plain numbers, whatever the MPI's own constants are.
inline constexpr std::int32_t any_peer = -1;
inline constexpr std::int32_t unknown_peer = -2;  // outside MPI_COMM_WORLD
inline constexpr std::int32_t any_tag = -1;

}  // namespace mpitally
