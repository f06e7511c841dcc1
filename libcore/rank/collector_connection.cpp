#include "libcore/rank/collector_connection.hpp"

#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "libcore/link/local_socket.hpp"
#include "libcore/link/start_collector.hpp"
#include "libcore/system/high_descriptor.hpp"

namespace mpitally::rank {
namespace {

using Steady = std::chrono::steady_clock;

// For a collector that is starting, or busy with the host's other ranks.
constexpr std::chrono::seconds patience{3};

void pause_briefly() {
  std::this_thread::sleep_for(std::chrono::microseconds(500));
}

std::string with_reason(const char* what) {
  return std::string(what) + ": " + std::strerror(errno);
}

}  // namespace

std::string CollectorConnection::connect(const std::string& name) {
  for (const auto deadline = Steady::now() + patience; Steady::now() < deadline; pause_briefly()) {
    // Binding the name elects one rank. The kernel queues connections and messages from then on,
    // so no rank waits for the collector to load.
    if (const FileDescriptor listener = link::bind_local(name)) {
      if (::listen(listener.get(), SOMAXCONN) != 0) return with_reason("cannot listen on a socket");
      std::string failure = link::start_collector("node", listener.get());
      if (!failure.empty()) return failure;
    }
    socket_ = link::connect_local(name);
    if (socket_) {
      renumber_high(socket_);
      return link::trusted_peer(socket_.get()) ? "" : "another user holds the collector's socket";
    }
    if (errno != ECONNREFUSED && errno != EAGAIN) return with_reason("cannot reach the collector");
  }
  return "the collector does not answer";
}

std::string CollectorConnection::open(link::Hello& hello, int segment) {
  // The collector keeps this socket, and so the name, for as long as it lives.
  const auto claim_rank = [&] {
    return link::bind_local(link::collector_socket_name(hello.launch.key) + '-' +
                            std::to_string(hello.launch.rank));
  };
  FileDescriptor claim = claim_rank();
  if (!claim && errno == EADDRINUSE) {
    hello.launch = link::lone_launch();
    claim = claim_rank();
  }
  if (!claim) return with_reason("cannot make a socket");

  std::string failure = connect(link::collector_socket_name(hello.launch.key));
  struct stat status {};
  if (failure.empty() && ::fstat(socket_.get(), &status) == 0) inode_ = status.st_ino;
  if (failure.empty() && !send_patiently(hello, std::array{segment, claim.get()})) {
    failure = with_reason("cannot talk to the collector");
  }
  if (!failure.empty()) socket_.reset();
  return failure;
}

// A program may close every descriptor, and open files of its own under the same numbers.
bool CollectorConnection::is_still_ours() const {
  struct stat status {};
  return ::fstat(socket_.get(), &status) == 0 && S_ISSOCK(status.st_mode) &&
         status.st_ino == inode_;
}

template <class Message>
bool CollectorConnection::send_patiently(const Message& message, std::span<const int> descriptors) {
  if (!is_still_ours()) return false;
  const auto deadline = Steady::now() + patience;
  while (!link::send(socket_.get(), message, descriptors)) {
    // The second means that too many of this user's descriptors are in flight.
    if (errno != EAGAIN && errno != ETOOMANYREFS) return false;
    stalled_ = stalled_ || Steady::now() > deadline;
    if (stalled_) return false;
    pause_briefly();
  }
  return true;
}

bool CollectorConnection::send(const link::Counters& counters, std::span<const int> descriptors) {
  return send_patiently(counters, descriptors);
}

void CollectorConnection::announce_abort() {
  constexpr double wait_seconds = 2;
  if (!is_still_ours() || !link::send(socket_.get(), link::Aborting{})) return;
  while (const auto packet = link::await_packet(socket_.get(), wait_seconds)) {
    if (packet->as<link::Progress>()) return;
  }
}

link::Parting CollectorConnection::leave(const link::Done& done, double wait_seconds) {
  // Without the socket, the collector still sees the process end.
  if (!is_still_ours()) return {.released = true};
  send_patiently(done, {});
  return link::await_release(socket_.get(), wait_seconds);
}

void CollectorConnection::drop() {
  if (is_still_ours()) socket_.reset();
  socket_.release();
}

}  // namespace mpitally::rank
