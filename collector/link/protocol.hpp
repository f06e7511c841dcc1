// What a node collector and the root say to each other, besides pages.
//
// Neither sends the token. Each proves that it has it by a keyed hash, and the node's covers the
// address that it dialled, so a stranger who answers at a wrong address learns nothing of use.
#pragma once

#include <string>
#include <vector>

#include "collector/journal/frame.hpp"

namespace mpitally {

// How to reach a job's root, as its private address file holds it.
struct RootAddress {
  std::string host;
  std::vector<std::string> addresses;
  std::uint16_t port = 0;
  std::string token;
  wire::Digest run;
  std::string output;

  static void fields(auto& self, auto& visit) {
    visit(self.host, self.addresses, self.port, self.token, self.run, self.output);
  }
};

inline constexpr std::size_t max_handshake_bytes = 256;

struct Greeting {
  static constexpr FrameType type = FrameType::greeting;
  wire::Digest job;
  std::string nonce;
  std::string proof;

  static void fields(auto& self, auto& visit) { visit(self.job, self.nonce, self.proof); }
};

struct Welcome {
  static constexpr FrameType type = FrameType::welcome;
  std::string proof;
  bool accepted = false;  // a root serves one job step, the first to greet it

  static void fields(auto& self, auto& visit) { visit(self.proof, self.accepted); }
};

// The root has this page of the host's, and all that was sent before it.
struct Stored {
  static constexpr FrameType type = FrameType::stored;
  double host_time = 0;
  bool finished = false;

  static void fields(auto& self, auto& visit) { visit(self.host_time, self.finished); }
};

// Sixteen bytes from the kernel.
std::string random_token();

Greeting greet(const RootAddress& root, const std::string& dialled, wire::Digest job);
bool is_genuine(const Greeting& greeting, const RootAddress& root, const std::string& dialled);
Welcome welcome(const RootAddress& root, const Greeting& greeting, bool accepted);
bool is_genuine(const Welcome& answer, const RootAddress& root, const Greeting& greeting);

// The addresses at which other hosts might reach this one.
std::vector<std::string> own_addresses();

}  // namespace mpitally
