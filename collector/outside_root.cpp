#include "collector/outside_root.hpp"

#include <sys/socket.h>

#include <filesystem>

#include "collector/link/address_file.hpp"
#include "libcore/link/parting.hpp"
#include "libcore/link/start_collector.hpp"

namespace mpitally {

OutsideRoot::OutsideRoot(const Settings& settings, const std::string& program)
    : wait_seconds_(settings.wait_seconds) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0) return;
  FileDescriptor ours(ends[0]);
  if (const FileDescriptor theirs(ends[1]); !link::start_collector("root", theirs.get()).empty())
    return;

  std::error_code error;
  link::send(ours.get(), link::Hello{.launch = link::lone_launch(),
                                     .settings = settings,
                                     .program = program,
                                     .working_folder = std::filesystem::current_path(error)});
  const auto answer = link::await_packet(ours.get(), std::max(wait_seconds_, 10.0));
  if (const auto output = answer ? answer->as<link::Output>() : std::nullopt) {
    output_ = output->path;
    socket_ = std::move(ours);
  }
}

std::vector<std::pair<std::string, std::string>> OutsideRoot::variables() const {
  if (!socket_) return {};
  return {{"MPITALLY_COLLECTOR_FILE", outside_address_place(output_)}};
}

std::vector<std::string> OutsideRoot::finish() {
  if (!socket_) return {};
  link::send(socket_.get(), link::Done{});
  link::Parting parting = link::await_release(socket_.get(), wait_seconds_);
  socket_.reset();
  return parting.released ? std::move(parting.lines)
                          : std::vector{link::lost_collector_line(output_)};
}

}  // namespace mpitally
