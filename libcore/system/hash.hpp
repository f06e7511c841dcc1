// Hashes that are the same on every host and in every release: journals hold them as identities.
#pragma once

#include <cstdint>
#include <string_view>

namespace mpitally {

// A bijection in which every bit of the input reaches every bit of the output.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

constexpr std::uint64_t hash_number(std::uint64_t seed, std::uint64_t value) {
  return scramble(seed * 0x9e3779b97f4a7c15 + scramble(value + 1));
}

constexpr std::uint64_t hash_text(std::uint64_t seed, std::string_view text) {
  std::uint64_t state = scramble(seed) ^ 0xcbf29ce484222325;
  for (const char letter : text) {
    state = (state ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  }
  return scramble(state);
}

}  // namespace mpitally
