#include "libcore/link/parting.hpp"

#include <poll.h>

#include <cerrno>
#include <chrono>

namespace mpitally::link {

std::optional<Packet> await_packet(int socket, double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (true) {
    if (auto packet = receive(socket)) return packet;
    if (errno != EAGAIN || std::chrono::steady_clock::now() >= deadline) return std::nullopt;
    pollfd readable{socket, POLLIN, 0};
    ::poll(&readable, 1, 100);
  }
}

Parting await_release(int socket, double seconds) {
  // The collector keeps to the same limit and then explains itself, so give it time to.
  constexpr double grace_seconds = 2;
  Parting parting;
  while (const auto packet = await_packet(socket, seconds + grace_seconds)) {
    if (const auto output = packet->as<Output>()) parting.output = output->path;
    if (auto release = packet->as<Release>())
      return {true, std::move(release->lines), parting.output};
  }
  return parting;
}

std::string lost_collector_line(const std::string& output) {
  if (output.empty())
    return "the collector was lost before it stored anything, so there is no profile";
  return "the collector was lost; what it stored is kept, and 'mpitally recover " + output +
         "' makes the profile";
}

}  // namespace mpitally::link
