#include "collector/link/protocol.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/random.h>

#include <array>
#include <boost/uuid/name_generator_sha1.hpp>
#include <memory>
#include <system_error>

namespace mpitally {
namespace {

// SHA-1 of the token and then the text, cut to 122 bits, which also rules out extending it.
std::string keyed_hash(const std::string& token, const std::string& text) {
  boost::uuids::uuid key{};
  std::copy_n(token.begin(), std::min(token.size(), key.size()), key.begin());
  const boost::uuids::uuid hash = boost::uuids::name_generator_sha1(key)(text.data(), text.size());
  return {hash.begin(), hash.end()};
}

std::string greeting_proof(const Greeting& greeting, const RootAddress& root,
                           const std::string& dialled) {
  std::string text;
  wire::Encoder{text}(Greeting::type, greeting.job, greeting.nonce, dialled, root.port);
  return keyed_hash(root.token, text);
}

// Takes as long whichever byte differs.
bool same_proof(const std::string& given, const std::string& expected) {
  if (given.size() != expected.size()) return false;
  int difference = 0;
  for (std::size_t at = 0; at < given.size(); ++at) difference |= given[at] ^ expected[at];
  return difference == 0;
}

}  // namespace

std::string random_token() {
  std::string token(16, '\0');
  if (::getentropy(token.data(), token.size()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot get random bytes");
  }
  return token;
}

Greeting greet(const RootAddress& root, const std::string& dialled, wire::Digest job) {
  Greeting greeting{job, random_token()};
  greeting.proof = greeting_proof(greeting, root, dialled);
  return greeting;
}

bool is_genuine(const Greeting& greeting, const RootAddress& root, const std::string& dialled) {
  return same_proof(greeting.proof, greeting_proof(greeting, root, dialled));
}

Welcome welcome(const RootAddress& root, const Greeting& greeting, bool accepted) {
  std::string text;
  wire::Encoder{text}(Welcome::type, greeting.nonce, accepted);
  return {keyed_hash(root.token, text), accepted};
}

bool is_genuine(const Welcome& answer, const RootAddress& root, const Greeting& greeting) {
  return same_proof(answer.proof, welcome(root, greeting, answer.accepted).proof);
}

std::vector<std::string> own_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<std::string> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
      continue;
    const int family = entry->ifa_addr->sa_family;
    const void* address = nullptr;
    if (family == AF_INET)
      address = &reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr;
    if (family == AF_INET6) {
      const in6_addr* wide = &reinterpret_cast<const sockaddr_in6*>(entry->ifa_addr)->sin6_addr;
      if (!IN6_IS_ADDR_LINKLOCAL(wide)) address = wide;
    }
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (address != nullptr && ::inet_ntop(family, address, text.data(), text.size()) != nullptr) {
      addresses.emplace_back(text.data());
    }
  }
  return addresses;
}

}  // namespace mpitally
