#include "collector/root/outside_root.hpp"

#include <sys/socket.h>

#include "collector/network/address_file.hpp"
#include "libcore/local_link/local_socket.hpp"
#include "libcore/local_link/parting.hpp"
#include "libcore/local_link/start_collector.hpp"
#include "libcore/settings/paths.hpp"
#include "libcore/system/words.hpp"

namespace mpitally {

OutsideRoot::OutsideRoot(Settings settings, const std::string& program)
    : settings_(std::move(settings)) {
  settings_.root_file.clear();
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0) return;
  FileDescriptor ours(ends[0]);
  const FileDescriptor theirs(ends[1]);
  if (!link::start_collector("root", theirs.get(), settings_).empty()) return;

  link::Launch launch = link::lone_launch();
  launch.key = random_id();
  settings_.root_file = starting_folder() + '/' + address_file_name(launch.key);
  link::send(ours.get(), link::Hello{.launch = launch,
                                     .settings = settings_,
                                     .started = unix_time(),
                                     .program = program,
                                     .working_folder = starting_folder()});
  socket_ = std::move(ours);
}

std::optional<std::vector<std::string>> OutsideRoot::finish(bool expects_a_host) {
  if (!socket_) return std::nullopt;
  link::send(socket_.get(), link::Done{.exit_code = expects_a_host ? 1 : 0});
  link::Parting parting;
  parting.await_release(socket_.get(), settings_.wait_seconds);
  socket_.reset();
  if (*parting.output() == '\0' && parting.state() != link::Parting::State::slow)
    return std::nullopt;
  std::vector<std::string> lines;
  for (const std::string_view line : split(parting.lines(), '\n')) {
    if (!line.empty()) lines.emplace_back(line);
  }
  return lines;
}

}  // namespace mpitally
