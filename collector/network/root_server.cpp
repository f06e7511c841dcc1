#include "collector/network/root_server.hpp"

#include <sys/resource.h>

#include <utility>

#include "collector/journal/sections.hpp"
#include "collector/network/job_clock.hpp"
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
  const Challenge challenge{random_token()};
  channel.send(make_frame(challenge));
  strangers_.emplace(id,
                     Client{std::move(channel), loop_.after(greeting_seconds, forget), challenge});
}

void RootServer::hear_greeting(std::uint64_t id, const Frame& frame) {
  Channel& channel = strangers_.at(id).channel;
  const auto greeting = frame.as<Greeting>();
  if (!greeting ||
      !is_genuine(*greeting, address_, channel.local_address(), strangers_.at(id).challenge)) {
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
  const auto question = frame.as<ClockQuestion>();
  auto pages = question ? std::vector<Page>() : unpack_pages(frame, std::exchange(last_pages_, {}));
  Client& node = nodes_.at(id);
  // A node that reads none of our answers is not one of ours any more.
  if (!pages || node.channel.unsent_bytes() > 64 << 10) {
    drop(id);
    return;
  }
  if (question) {
    node.channel.send(make_frame(ClockAnswer::to(*question)));
    return;
  }
  reassure_others(id);
  if (!handlers_.pages(*pages, frame.whole)) {
    // It hangs up by itself. Closing now, with its pages unread, could lose the answer.
    node.channel.send(make_frame(Refusal{}));
    node.channel.listen({[](const Frame&) {}, [this, id] { drop(id); }}, max_frame_bytes);
    return;
  }
  for (const Page& page : *pages) {
    if (page.key.section != Section::host) continue;
    const pages::Host host = wire::decode<pages::Host>(page.bytes).value_or(pages::Host{});
    node.channel.send(make_frame(Stored{host.time, host.finished}));
    node.host = {page.key.index};
    // A host that has connected again leaves behind a connection that may never report its end.
    const std::uint64_t earlier = std::exchange(node_of_host_[page.key.index], id);
    if (earlier != id) nodes_.erase(earlier);
  }
  last_pages_ = std::move(*pages);
}

// When a thousand hosts end at once, the last of them waits long for its answer.
void RootServer::reassure_others(std::uint64_t id) {
  constexpr double pause_seconds = 3;
  if (steady_seconds() < next_reassurance_) return;
  next_reassurance_ = steady_seconds() + pause_seconds;
  for (auto& [other, node] : nodes_) {
    if (other != id && node.channel.unsent_bytes() == 0) node.channel.send(make_frame(Busy{}));
  }
}

void RootServer::drop(std::uint64_t id) {
  const wire::Digest host = nodes_.at(id).host;
  nodes_.erase(id);
  if (host.bits != 0) handlers_.hung_up(host);
}

}  // namespace mpitally
