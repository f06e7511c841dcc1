#include "collector/node/rank_connection.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>

#include "libcore/system/watcher_notice.hpp"

namespace mpitally {
namespace {

// From Linux 6.15 a pidfd keeps the status of a process that has been reaped.
std::optional<int> reaped_status(int pidfd) {
  constexpr std::uint64_t wants_exit = 1 << 3;
  struct PidfdInfo {
    std::uint64_t mask = wants_exit;
    std::uint64_t cgroup = 0;
    std::uint32_t ids[11] = {};
    std::int32_t exit_code = 0;
  } info;
  if (::ioctl(pidfd, _IOWR(0xff, 11, PidfdInfo), &info) != 0 || (info.mask & wants_exit) == 0)
    return std::nullopt;
  return info.exit_code;
}

// A rank is the launcher's child, not ours, so on older kernels this is a race with the launcher.
RankEnd find_cause(pid_t pid, int pidfd, Ticks time) {
  constexpr int exit_code_field = 52;
  // A zombie's field is also 0 for one who may not see it, so 0 proves nothing.
  const auto of_zombie = read_stat_field(pid, exit_code_field);
  std::optional<int> status = reaped_status(pidfd);
  if (!status && of_zombie.value_or(0) != 0) status = static_cast<int>(*of_zombie);
  if (!status) return {time};
  if (WIFSIGNALED(*status)) return {time, Ending::signaled, -1, WTERMSIG(*status)};
  return {time, Ending::exited, WEXITSTATUS(*status)};
}

}  // namespace

RankConnection::RankConnection(EventLoop& loop, FileDescriptor socket, pid_t pid,
                               const Handlers& handlers)
    : loop_(loop),
      handlers_(handlers),
      pid_(pid),
      socket_(std::move(socket)),
      process_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))) {
  constexpr double hello_seconds = 30;
  readable_ = loop.when_readable(socket_.get(), [this] { read_socket(); });
  if (process_) death_ = loop.when_readable(process_.get(), [this] { on_death(); });
  timer_ = loop.after(hello_seconds, [this] { hang_up(); });
}

void RankConnection::read_socket() {
  // A bounded number, so that one chatty process cannot keep us from the others.
  for (int turn = 0; turn < 256 && socket_; ++turn) {
    if (auto packet = link::receive(socket_.get())) {
      hear(std::move(*packet));
      continue;
    }
    if (errno == EAGAIN) return;
    hang_up();
    // A program may close all its descriptors and run on, so a pidfd has the last word.
    if (!process_) on_death();
  }
}

void RankConnection::hear(link::Packet packet) {
  if (!has_joined_) {
    auto hello = packet.as<link::Hello>();
    const bool awaits_answer = packet.descriptors.size() == 1;
    if (hello) monitor_ = handlers_.hello(std::move(*hello), std::move(packet.descriptors), pid_);
    if (!monitor_) {
      hang_up();
      return;
    }
    has_joined_ = true;
    is_spokesman_ = monitor_->hello().launch.rank == 0;
    timer_ = {};
    if (awaits_answer) send(link::Progress{});
    handlers_.joined(*this);
  } else if (const auto counters = packet.as<link::Counters>(); counters && monitor_) {
    monitor_->counters().adopt(*counters, std::move(packet.descriptors));
  } else if (packet.as<link::Memory>() && packet.descriptors.size() == 1 && monitor_) {
    monitor_->take_memory(std::move(packet.descriptors[0]));
  } else if (packet.type == link::MessageType::last_words && packet.descriptors.size() == 1 &&
             packet.body.size() == sizeof(link::LastWords) && monitor_) {
    link::LastWords words;
    std::memcpy(static_cast<void*>(&words), packet.body.data(), sizeof words);
    monitor_->hear(words, std::move(packet.descriptors[0]));
  } else if (packet.as<link::Aborting>() && monitor_) {
    handlers_.aborting(*this);
  } else if (packet.as<link::Finalising>() && monitor_) {
    handlers_.finalising();
  } else if (packet.as<link::Withdrawal>() && monitor_) {
    handlers_.withdrew(std::exchange(monitor_, nullptr)->hello().launch.rank);
    send(link::Progress{});
    hang_up();
  } else if (const auto done = packet.as<link::Done>(); done && monitor_) {
    is_waiting_ = true;
    end({done->ended, Ending::exited, done->exit_code});
  }
}

void RankConnection::on_death() {
  death_ = {};
  read_socket();
  hang_up();
  if (!monitor_) return;
  const RankEnd how = find_cause(pid_, process_.get(), read_clock(monitor_->hello().clock));
  // Slurm kills us as soon as the host's last rank has gone.
  if (how.ending != Ending::vanished && handlers_.is_last()) {
    end(how);
    return;
  }
  // When many die together, each death is timed before any is read, so that their order is right.
  // The moment also lets the launcher reap a process whose status we could not yet tell.
  timer_ = loop_.after(how.ending == Ending::vanished ? 0.02 : 0.002, [this, how] {
    end(how.ending == Ending::vanished ? find_cause(pid_, process_.get(), how.time) : how);
  });
}

void RankConnection::end(const RankEnd& how) {
  monitor_->finish(how);
  const auto finished = std::move(monitor_);
  if (!is_waiting_) left_watcher_ = finished->hello().watcher;
  handlers_.ended(*finished, *this, how);
}

void RankConnection::tell_output(const std::string& path) {
  if (!monitor_) return notify(left_watcher_, Notice::profile_begun, path);
  link::send_packet(socket_.get(), link::MessageType::output, path);
  notify(monitor_->hello().watcher, Notice::profile_begun, path);
}

void RankConnection::tell_failure(const char* cause) noexcept {
  link::send_packet(socket_.get(), link::MessageType::failure, cause);
}

void RankConnection::release(const std::vector<std::string>& lines) {
  if (!is_waiting_) return;
  link::send_lines(socket_.get(), lines);
  hang_up();
}

void RankConnection::hand_word_to(RankConnection& other) {
  const bool can_speak = other.socket_ && (other.monitor_ || other.is_waiting_);
  if (!is_spokesman_ || &other == this || !can_speak) return;
  link::send_packet(other.socket_.get(), link::MessageType::spokesman, "");
  std::swap(is_spokesman_, other.is_spokesman_);
}

void RankConnection::dismiss() {
  monitor_.reset();
  timer_ = {};
  is_waiting_ = true;
  release({});
}

void RankConnection::hang_up() {
  is_waiting_ = false;
  readable_ = {};
  socket_.reset();
}

}  // namespace mpitally
