// Waiting for a collector to finish with us.
#pragma once

#include "libcore/link/local_socket.hpp"

namespace mpitally::link {

// Nothing if the connection ends or the time runs out.
std::optional<Packet> await_packet(int socket, double seconds);

struct Parting {
  bool released = false;  // else the collector was lost, or did not answer in time
  std::vector<std::string> lines;
  std::string output;  // the profile's path, if the collector ever said
};

// Waits for at most about `seconds` without progress.
Parting await_release(int socket, double seconds);

std::string lost_collector_line(const std::string& output);

}  // namespace mpitally::link
