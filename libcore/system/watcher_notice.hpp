// What the watcher that `mpitally exec` leaves beside the first rank is told: datagrams to an
// abstract socket, whose name is in that rank's environment.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstdlib>
#include <string_view>

#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

inline constexpr char watcher_variable[] = "MPITALLY_WATCHER";
// `mpitally run` has such a socket too, and is told only of causes and of profiled ranks.
inline constexpr char run_watcher_variable[] = "MPITALLY_RUN_WATCHER";

// A datagram's first byte. The path of a profile follows the last two.
enum class Notice : char {
  reached_mpi = 'm',
  cause_told = 'c',        // the user knows why MPI calls are not recorded
  profile_expected = 'e',  // the collector may be yet to choose its name
  profile_begun = 'b',
  profile_announced = 'a',  // or it will be, by the job's last rank
};

// Empty if this process has no watcher.
inline std::string_view own_watcher(const char* variable = watcher_variable) {
  const char* name = std::getenv(variable);
  return name == nullptr ? "" : name;
}

inline sockaddr_un watcher_address(std::string_view name) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

inline void notify(std::string_view watcher, Notice notice, std::string_view path = {}) {
  if (watcher.empty()) return;
  const FileDescriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address = watcher_address(watcher);
  std::array<iovec, 2> parts{{{&notice, 1}, {const_cast<char*>(path.data()), path.size()}}};
  msghdr message{};
  message.msg_name = &address;
  message.msg_namelen = sizeof address;
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  ::sendmsg(socket.get(), &message, MSG_NOSIGNAL);
}

}  // namespace mpitally
