#include "collector/root/outside_service.hpp"

#include <cerrno>

#include "collector/root/meeting.hpp"

namespace mpitally {

OutsideService::OutsideService(EventLoop& loop, FileDescriptor command)
    : loop_(loop),
      command_(std::move(command)),
      readable_(loop.when_readable(command_.get(), [this] { read_command(); })) {}

void OutsideService::read_command() {
  const auto packet = link::receive(command_.get());
  if (!packet && errno == EAGAIN) return;
  if (const auto hello = packet ? packet->as<link::Hello>() : std::nullopt; hello && !election_) {
    start(*hello);
    return;
  }
  readable_ = {};
  // If the command was killed, its launcher may still be starting ranks.
  const auto done = packet ? packet->as<link::Done>() : std::nullopt;
  was_command_killed_ = !packet;
  expects_a_host_ = done && done->exit_code != 0;
  close_if_ended();
  if (!root_ && !election_) loop_.stop();
}

void OutsideService::start(const link::Hello& hello) {
  // The ranks may by now have written the profile, which we would take for an older job's.
  if (unix_time() - hello.started > outside_head_start_seconds) {
    stand_down();
    return;
  }
  const std::filesystem::path file = hello.settings.root_file;
  election_.emplace(
      loop_, folders_of_run(hello), file.filename(), hello.launch.key,
      Election::Handlers{[this](const RootAddress&) { stand_down(); },
                         [this, hello](bool is_known) { is_known ? serve(hello) : stand_down(); }});
  election_->start(0);
}

void OutsideService::serve(const link::Hello& hello) {
  root_.emplace(loop_, hello.launch.key, wanted_output(hello), hello.settings.wait_seconds,
                Conclusion{[this] { link::send(command_.get(), link::Progress{}); },
                           [this](const std::vector<std::string>& lines) { release(lines); },
                           [this] { loop_.stop(); }});
  // The address stays to the end, so that a script's later steps are turned away at once.
  election_->announce(root_->serve({}, {[this] { election_.reset(); }, false}));
  root_->make_up_for(unix_time() - hello.started);
  link::send_packet(command_.get(), link::MessageType::output, root_->output().string());
  // Whoever opens a host's first perf event waits 10 to 23 ms for the kernel. While the launcher
  // starts, that costs the job nothing.
  if (hello.settings.sample_rate > 0)
    first_event_ = events::CounterSet::for_thread(events::presence_plan(), 0);
  close_if_ended();
}

// A short command may end before the root is up.
void OutsideService::close_if_ended() {
  if (!root_ || !was_command_killed_) return;
  if (expects_a_host_) root_->expect_a_host();
  root_->close(*was_command_killed_);
}

void OutsideService::release(const std::vector<std::string>& lines) {
  link::send_lines(command_.get(), lines);
}

// The ranks then choose a root among themselves, and it has the last word.
void OutsideService::stand_down() {
  election_.reset();
  release({});
  loop_.stop();
}

void OutsideService::fail(const char* cause, bool /*may_allocate*/) noexcept {
  link::send_packet(command_.get(), link::MessageType::failure, cause);
}

}  // namespace mpitally
