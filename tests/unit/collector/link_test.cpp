// The root's port, as a node collector sees it and as anyone else does.
#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

#include "collector/link/address_file.hpp"
#include "collector/link/root_client.hpp"
#include "collector/link/root_server.hpp"
#include "libcore/system/file_descriptor.hpp"
#include "tests/unit/collector/scratch_folder.hpp"
#include "tests/unit/collector/simulated_host.hpp"

namespace mpitally {
namespace {

class RootPort : public testing::Test {
 protected:
  void run_until(const std::function<bool()>& condition) {
    const double deadline = steady_seconds() + 30;
    const Subscription check = loop.every(0.002, [&] {
      if (condition() || steady_seconds() > deadline) loop.stop();
    });
    loop.run();
    ASSERT_TRUE(condition());
  }

  FileDescriptor connect_and_send(const std::string& bytes) const {
    FileDescriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(server.address().port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    EXPECT_EQ(::send(socket.get(), bytes.data(), bytes.size(), 0), std::ssize(bytes));
    return socket;
  }

  static bool was_dropped(const FileDescriptor& socket) {
    std::array<char, 4096> ignored{};
    const ssize_t got = ::recv(socket.get(), ignored.data(), ignored.size(), MSG_DONTWAIT);
    return got == 0 || (got < 0 && errno != EAGAIN);
  }

  void expect_refusal(const std::string& bytes) {
    const FileDescriptor socket = connect_and_send(bytes);
    run_until([&] { return was_dropped(socket); });
    EXPECT_TRUE(received.all().empty());
    expect_a_true_host_to_be_heard();
  }

  void expect_a_true_host_to_be_heard() {
    host.step(true);
    bool stored = false;
    const RootClient client(loop, server.address(), SimulatedHost::job_key, host.store(),
                            {[&](const Stored&) { stored = true; }, [] {}, [] {}});
    run_until([&] { return stored; });
    EXPECT_EQ(received.all().size(), host.store().all().size());
    EXPECT_EQ(received.bytes(), host.store().bytes());
  }

  static std::string greeting(const RootAddress& root) {
    return make_frame(greet(root, "127.0.0.1", SimulatedHost::job_key));
  }

  static std::string a_page() {
    return make_frame(FrameType::pages, wire::encode(Page{{0, Section::status}, 1, "x"}));
  }

  EventLoop loop;
  SimulatedHost host{0, 4, 4, 10};
  PageStore received;
  RootServer server{loop,
                    {1},
                    SimulatedHost::job_key,
                    "job.h5",
                    {[this](const std::vector<Page>& pages) {
                       for (const Page& page : pages) received.merge(page);
                     },
                     [](wire::Digest) {}}};
};

TEST_F(RootPort, TakesPagesAfterAGreetingWithTheToken) {
  const FileDescriptor socket = connect_and_send(greeting(server.address()) + a_page());
  run_until([&] { return received.all().size() == 1; });
}

TEST_F(RootPort, RefusesPagesWithoutAGreeting) {
  expect_refusal(a_page());
}

TEST_F(RootPort, RefusesAWrongToken) {
  RootAddress guessed = server.address();
  guessed.token = random_token();
  expect_refusal(greeting(guessed) + a_page());
}

TEST_F(RootPort, RefusesAnOversizedMessageBeforeItArrives) {
  expect_refusal(greeting(server.address()) + std::string(frame_prefix_bytes, '\x7f'));
}

TEST_F(RootPort, RefusesAGarbledMessage) {
  std::string garbled = a_page();
  garbled.back() ^= 1;
  expect_refusal(greeting(server.address()) + garbled);
}

TEST_F(RootPort, RefusesAFrameThatHoldsNoPages) {
  expect_refusal(greeting(server.address()) + make_frame(FrameType::pages, "\xff\xff"));
}

TEST_F(RootPort, HearsOthersWhileClientsStallAndThenDropsTheStranger) {
  const FileDescriptor stranger = connect_and_send("\x10");
  const FileDescriptor member = connect_and_send(greeting(server.address()) + "\x10");
  expect_a_true_host_to_be_heard();
  run_until([&] { return was_dropped(stranger); });
}

TEST_F(RootPort, TellsAnotherJobStepThatItIsTaken) {
  bool refused = false;
  const RootClient client(loop, server.address(), {5}, host.store(),
                          {[](const Stored&) {}, [] {}, [&] { refused = true; }});
  run_until([&] { return refused; });
  EXPECT_TRUE(received.all().empty());
}

TEST_F(RootPort, AChannelDeliversShortAnswersThoughItIsClosedAtOnce) {
  const ChannelListener listener = listen_for_channels(loop, [](Channel channel) {
    for (int answer = 0; answer < 3; ++answer) channel.send(make_frame(Stored{}));
  });
  int heard = 0;
  bool closed = false;
  Channel channel = Channel::dial(loop, "127.0.0.1", listener.port);
  channel.listen({[&](const Frame&) { ++heard; }, [&] { closed = true; }}, max_handshake_bytes);
  run_until([&] { return closed; });
  EXPECT_EQ(heard, 3);
}

TEST(AddressFile, IsPrivateAndIsTrustedOnlyWhileItIs) {
  const ScratchFolder folder;
  const AddressPlaces places{folder / "address"};
  auto claim = AddressClaim::make(places);
  ASSERT_TRUE(claim && claim->publish({.port = 7, .token = "secret"}));
  EXPECT_FALSE(AddressClaim::make(places));
  EXPECT_EQ(std::filesystem::status(places[0]).permissions(), std::filesystem::perms{0600});
  EXPECT_EQ(read_address(places).value_or(RootAddress{}).token, "secret");
  ::chmod(places[0].c_str(), 0644);
  EXPECT_FALSE(read_address(places));
  claim.reset();
  EXPECT_FALSE(std::filesystem::exists(places[0]));
}

}  // namespace
}  // namespace mpitally
