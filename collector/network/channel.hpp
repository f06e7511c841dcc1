// TCP connections that carry frames.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "collector/journal/frame.hpp"
#include "collector/network/event_loop.hpp"

namespace mpitally {

// Destroying it, even from within a handler, closes the connection and ends the calls.
class Channel {
 public:
  struct Handlers {
    std::function<void(const Frame&)> frame;
    // The connection failed or ended, or carried something that is not a frame within the limit.
    std::function<void()> closed;
  };
  class Socket;

  // Frames sent before the connection is made wait for it.
  static Channel dial(EventLoop& loop, const std::string& address, std::uint16_t port);

  explicit Channel(std::shared_ptr<Socket> socket) : socket_(std::move(socket)) {}
  Channel(Channel&&) noexcept = default;
  Channel& operator=(Channel&&) = delete;
  ~Channel();

  // Starts reading, or changes the handlers. No frame may be larger than `limit`.
  void listen(Handlers handlers, std::size_t limit);
  void send(std::string_view frames);
  // From a signal handler, so it allocates nothing. The frame is dropped if it would have to wait.
  void send_last(std::string_view frame) noexcept;
  std::size_t unsent_bytes() const;
  // The address at which an accepted connection reached this host.
  std::string local_address() const;

 private:
  std::shared_ptr<Socket> socket_;
};

struct ChannelListener {
  std::uint16_t port = 0;
  Subscription subscription;
};

// Listens on every interface, on a port that the kernel picks. Throws if it cannot.
ChannelListener listen_for_channels(EventLoop& loop, std::function<void(Channel)> accept);

}  // namespace mpitally
