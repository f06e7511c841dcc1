#include "collector/link/root_server.hpp"

#include <sys/resource.h>

#include <utility>

#include "collector/journal/sections.hpp"
#include "libcore/system/host_name.hpp"

namespace mpitally {
namespace {

constexpr double greeting_seconds = 5;

// Strangers must leave descriptors for ranks and hosts.
std::size_t max_strangers() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<std::size_t>(limit.rlim_cur / 4, 2048);
}

}  // namespace

RootServer::RootServer(EventLoop& loop, wire::Digest run, wire::Digest job, std::string output,
                       Handlers handlers)
    : loop_(loop),
      job_(job),
      handlers_(std::move(handlers)),
      listener_(listen_for_channels(loop, [this](Channel channel) { accept(std::move(channel)); })),
      address_{host_name(), own_addresses(),  listener_.port, random_token(),
               run,         std::move(output)} {}

void RootServer::accept(Channel channel) {
  if (strangers_.size() >= max_strangers()) strangers_.erase(strangers_.begin());
  const std::uint64_t id = ++next_id_;
  const auto forget = [this, id] { strangers_.erase(id); };
  channel.listen({[this, id](const Frame& frame) { hear_greeting(id, frame); }, forget},
                 max_handshake_bytes);
  strangers_.emplace(id, Client{std::move(channel), loop_.after(greeting_seconds, forget)});
}

void RootServer::hear_greeting(std::uint64_t id, const Frame& frame) {
  Channel& channel = strangers_.at(id).channel;
  const auto greeting = frame.as<Greeting>();
  if (!greeting || !is_genuine(*greeting, address_, channel.local_address())) {
    strangers_.erase(id);
    return;
  }
  if (job_.bits == 0) job_ = greeting->job;
  channel.send(make_frame(welcome(address_, *greeting, greeting->job == job_)));
  if (greeting->job != job_) return;
  channel.listen(
      {[this, id](const Frame& next) { hear_pages(id, next); }, [this, id] { drop(id); }},
      max_frame_bytes);
  nodes_.emplace(id, Client{std::move(channel)});
  strangers_.erase(id);
}

void RootServer::hear_pages(std::uint64_t id, const Frame& frame) {
  const auto pages = unpack_pages(frame);
  Client& node = nodes_.at(id);
  // A node that reads none of our answers is not one of ours any more.
  if (!pages || node.channel.unsent_bytes() > 64 << 10) {
    drop(id);
    return;
  }
  handlers_.pages(*pages);
  for (const Page& page : *pages) {
    if (page.key.section != Section::host) continue;
    const pages::Host host = wire::decode<pages::Host>(page.bytes).value_or(pages::Host{});
    node.channel.send(make_frame(Stored{host.time, host.finished}));
    node.host = {page.key.index};
    // A host that has connected again leaves behind a connection that may never report its end.
    const std::uint64_t earlier = std::exchange(node_of_host_[page.key.index], id);
    if (earlier != id) nodes_.erase(earlier);
  }
}

void RootServer::drop(std::uint64_t id) {
  const wire::Digest host = nodes_.at(id).host;
  nodes_.erase(id);
  if (host.bits != 0) handlers_.hung_up(host);
}

}  // namespace mpitally
