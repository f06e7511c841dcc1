#include "collector/root/outside_service.hpp"

#include <cerrno>

#include "collector/root/output.hpp"

namespace mpitally {

OutsideService::OutsideService(EventLoop& loop, FileDescriptor command)
    : loop_(loop),
      command_(std::move(command)),
      readable_(loop.when_readable(command_.get(), [this] { read_command(); })) {}

void OutsideService::read_command() {
  const auto packet = link::receive(command_.get());
  if (!packet && errno == EAGAIN) return;
  if (const auto hello = packet ? packet->as<link::Hello>() : std::nullopt; hello && !root_) {
    start(*hello);
    return;
  }
  readable_ = {};
  if (!root_) {
    loop_.stop();
    return;
  }
  // If the command was killed, its launcher may still be starting ranks.
  root_->close(!packet);
}

void OutsideService::start(const link::Hello& hello) {
  root_.emplace(
      loop_, wanted_output(hello.settings, hello.working_folder, hello.program, hello.launch.name),
      hello.settings.wait_seconds,
      Conclusion{[this] { link::send(command_.get(), link::Progress{}); },
                 [this](std::vector<std::string> lines) { release(std::move(lines)); },
                 [this] { loop_.stop(); }});
  if (root_->fault().empty()) {
    // The output is ours now, so whatever has this name is a dead job's.
    const std::filesystem::path place = outside_address_place(root_->output());
    ::unlink(place.c_str());
    auto claim = AddressClaim::make({place});
    if (claim && root_->serve(std::move(*claim), {})) {
      link::send(command_.get(), link::Output{root_->output().string()});
      return;
    }
  }
  // The ranks then find a root among themselves, which says what is wrong with the output.
  root_->close(false);
}

void OutsideService::release(std::vector<std::string> lines) {
  link::send(command_.get(), link::Release{std::move(lines)});
}

}  // namespace mpitally
