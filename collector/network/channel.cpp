#include "collector/network/channel.hpp"

#include <utility>  // Boost 1.74's Asio needs it first

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

namespace mpitally {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

class Channel::Socket : public std::enable_shared_from_this<Socket> {
 public:
  explicit Socket(tcp::socket socket) : socket_(std::move(socket)) {}

  void connect(const tcp::endpoint& peer) {
    socket_.async_connect(peer, [self = shared_from_this()](const error_code& error) {
      error ? self->fail() : self->start();
    });
  }

  void start() {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    socket_.non_blocking(true, ignored);
    connected_ = true;
    await_bytes();
    write_next();
  }

  void listen(Handlers handlers, std::size_t limit) {
    handlers_ = std::make_shared<Handlers>(std::move(handlers));
    limit_ = limit;
  }

  void send(std::string_view frames) {
    queued_ += frames;
    write_next();
  }

  void send_last(std::string_view frame) noexcept {
    if (unsent_bytes() == 0)
      ::send(socket_.native_handle(), frame.data(), frame.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  void close() {
    closed_ = true;
    error_code ignored;
    socket_.close(ignored);
  }

  std::size_t unsent_bytes() const { return queued_.size() + writing_.size(); }

  std::string local_address() const {
    error_code ignored;
    const asio::ip::address address = socket_.local_endpoint(ignored).address();
    const bool is_mapped = address.is_v6() && address.to_v6().is_v4_mapped();
    return is_mapped ? asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string()
                     : address.to_string();
  }

 private:
  void fail() {
    if (closed_) return;
    close();
    if (const auto handlers = handlers_) handlers->closed();
  }

  // Waiting first, and reading then, lets a thousand idle connections do without buffers.
  void await_bytes() {
    socket_.async_wait(tcp::socket::wait_read,
                       [self = shared_from_this()](const error_code& error) {
                         if (self->closed_) return;
                         error || !self->read_some() ? self->fail() : self->await_bytes();
                       });
  }

  bool read_some() {
    thread_local std::vector<char> room;
    const std::size_t most = std::min<std::size_t>(limit_ + frame_prefix_bytes, 512 << 10);
    if (room.size() < most) room.resize(most);
    error_code error;
    std::string_view rest(room.data(), socket_.read_some(asio::buffer(room, most), error));
    if (error && error != asio::error::would_block) return false;

    const bool continues_frame = !incoming_.empty();
    if (continues_frame) rest = incoming_ += rest;
    while (!closed_) {
      const FrameScan scan = scan_frame(rest, limit_);
      if (scan.result == FrameScan::Result::unfinished) break;
      if (scan.result != FrameScan::Result::whole) return false;
      const auto handlers = handlers_;  // a handler may replace itself
      handlers->frame(scan.frame);
      rest.remove_prefix(scan.bytes);
    }
    if (!continues_frame || rest.size() != incoming_.size()) std::string(rest).swap(incoming_);
    return !closed_;
  }

  void write_next() {
    if (!connected_ || closed_ || !writing_.empty() || queued_.empty()) return;
    // At once if possible, since the root may close the connection right after its last answer.
    error_code retried;
    queued_.erase(0, socket_.write_some(asio::buffer(queued_), retried));
    if (queued_.empty()) return;
    writing_.swap(queued_);
    asio::async_write(socket_, asio::buffer(writing_),
                      [self = shared_from_this()](const error_code& error, std::size_t) {
                        self->writing_.clear();
                        error ? self->fail() : self->write_next();
                      });
  }

  tcp::socket socket_;
  std::shared_ptr<Handlers> handlers_;
  std::size_t limit_ = 0;
  std::string incoming_;
  std::string queued_;
  std::string writing_;
  bool connected_ = false;
  bool closed_ = false;
};

Channel Channel::dial(EventLoop& loop, const std::string& address, std::uint16_t port) {
  auto socket = std::make_shared<Socket>(tcp::socket(loop.context()));
  socket->connect({asio::ip::make_address(address), port});
  return Channel(std::move(socket));
}

Channel::~Channel() {
  if (socket_) socket_->close();
}

void Channel::listen(Handlers handlers, std::size_t limit) {
  socket_->listen(std::move(handlers), limit);
}

void Channel::send(std::string_view frames) {
  socket_->send(frames);
}

void Channel::send_last(std::string_view frame) noexcept {
  socket_->send_last(frame);
}

std::size_t Channel::unsent_bytes() const {
  return socket_->unsent_bytes();
}

std::string Channel::local_address() const {
  return socket_->local_address();
}

namespace {

struct Acceptor : std::enable_shared_from_this<Acceptor> {
  explicit Acceptor(asio::io_context& context) : socket(context), pause(context) {}

  void accept_next() {
    socket.async_accept([self = shared_from_this()](const error_code& error, tcp::socket accepted) {
      if (!self->socket.is_open()) return;
      if (error) {
        // Out of descriptors, most likely; trying again at once would spin.
        self->pause.expires_after(std::chrono::milliseconds(100));
        self->pause.async_wait([self](const error_code&) { self->accept_next(); });
        return;
      }
      auto channel = std::make_shared<Channel::Socket>(std::move(accepted));
      channel->start();
      self->accept(Channel(std::move(channel)));
      self->accept_next();
    });
  }

  tcp::acceptor socket;
  asio::steady_timer pause;
  std::function<void(Channel)> accept;
};

}  // namespace

ChannelListener listen_for_channels(EventLoop& loop, std::function<void(Channel)> accept) {
  auto acceptor = std::make_shared<Acceptor>(loop.context());
  acceptor->accept = std::move(accept);
  tcp::acceptor& socket = acceptor->socket;
  error_code error;
  socket.open(tcp::v6(), error);
  if (!error) socket.set_option(asio::ip::v6_only(false), error);
  if (!error) socket.bind({tcp::v6(), 0}, error);
  if (error) {
    socket.close(error);
    socket.open(tcp::v4());
    socket.bind({tcp::v4(), 0});
  }
  socket.listen();
  acceptor->accept_next();
  return {socket.local_endpoint().port(), Subscription([acceptor] {
            error_code ignored;
            acceptor->socket.close(ignored);
          })};
}

}  // namespace mpitally
