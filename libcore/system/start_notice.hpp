// How the wrappers tell `mpitally exec` that the program has reached MPI: one datagram to an
// abstract socket, whose name is in the environment.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>
#include <cstring>

#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

inline constexpr char start_notice_variable[] = "MPITALLY_START_NOTICE";

inline sockaddr_un start_notice_address(const char* name) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  std::memcpy(address.sun_path + 1, name, ::strnlen(name, sizeof address.sun_path - 1));
  return address;
}

inline void send_start_notice() {
  const char* name = std::getenv(start_notice_variable);
  if (name == nullptr) return;
  const FileDescriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_un address = start_notice_address(name);
  ::sendto(socket.get(), "", 1, MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
           sizeof address);
}

}  // namespace mpitally
