#pragma once

#include <map>
#include <optional>

#include "collector/network/channel.hpp"
#include "collector/network/protocol.hpp"

namespace mpitally {

// The root's end of the links. Until a client has proved that it holds the token, it gets a few
// seconds and a few hundred bytes.
class RootServer {
 public:
  struct Handlers {
    // Returns once the pages are stored, or false if they are of another job step. `frame` holds
    // just those.
    std::function<bool(const std::vector<Page>&, std::string_view frame)> pages;
    std::function<void(wire::Digest host)> hung_up;
  };

  // With `job` 0, it serves the first job step that greets it.
  RootServer(EventLoop& loop, wire::Digest run, wire::Digest job, std::string output,
             Handlers handlers);

  const RootAddress& address() const { return address_; }
  // Tells the hosts, now and then, that a root which does not answer them is at work.
  void reassure() { reassure_others(0); }

 private:
  struct Client {
    Channel channel;
    Subscription deadline;  // for the greeting
    Challenge challenge;
    wire::Digest host;
  };

  void accept(Channel channel);
  void hear_greeting(std::uint64_t id, const Frame& frame);
  void hear_pages(std::uint64_t id, const Frame& frame);
  void reassure_others(std::uint64_t id);
  void drop(std::uint64_t id);

  EventLoop& loop_;
  wire::Digest job_;
  Handlers handlers_;
  std::map<std::uint64_t, Client> strangers_;
  std::map<std::uint64_t, Client> nodes_;
  std::map<std::uint64_t, std::uint64_t> node_of_host_;
  std::vector<Page> last_pages_;  // only for their memory
  std::uint64_t next_id_ = 0;
  double next_reassurance_ = 0;
  ChannelListener listener_;
  RootAddress address_;
};

}  // namespace mpitally
